"""The tabs of one account: a few, the least recently used closed first."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Protocol

from tabwire.browser.tab import Tab


class Seated(Protocol):
    tab: Tab


class Pool[S: Seated]:
    """Keyed by the conversation that a tab was loaded at or began; None is a blank chat. A tab is loaded only once."""

    def __init__(self) -> None:
        self._open: dict[str | None, asyncio.Task[S]] = {}
        self._closing: set[asyncio.Task[bool]] = set()
        self.in_use: S | None = None

    def has(self, key: str | None) -> bool:
        self._forget_dead()
        return key in self._open

    def keys(self) -> list[str | None]:
        """The most recently used first."""
        self._forget_dead()
        return list(reversed(self._open))

    def get(self, key: str | None, load: Callable[[], Coroutine[Any, Any, S]], size: int) -> asyncio.Future[S]:
        """Starts loading at once. A caller that gives up leaves the load running for the next."""
        self._forget_dead()
        self._open[key] = loading = self._open.pop(key, None) or asyncio.create_task(load())
        idle = [seat for task in self._open.values() if (seat := _loaded(task)) and task is not loading]
        for seat in [seat for seat in idle if seat is not self.in_use][: max(0, len(self._open) - size)]:
            self.drop(seat)
        waiting = asyncio.shield(loading)
        waiting.add_done_callback(lambda done: done.cancelled() or done.exception())
        return waiting

    def rename(self, seat: S, key: str) -> None:
        """A blank chat has become a conversation."""
        for old, task in list(self._open.items()):
            if _loaded(task) is seat and key not in self._open:
                self._open[key] = self._open.pop(old)

    def drop(self, seat: S) -> asyncio.Task[bool]:
        self._open = {key: task for key, task in self._open.items() if _loaded(task) is not seat}
        closing = asyncio.create_task(seat.tab.close())
        self._closing.add(closing)
        closing.add_done_callback(self._closing.discard)
        return closing

    def drop_key(self, key: str | None) -> None:
        if (task := self._open.get(key)) and (seat := _loaded(task)) and seat is not self.in_use:
            self.drop(seat)

    def drop_idle(self) -> None:
        for key in list(self._open):
            self.drop_key(key)

    def _forget_dead(self) -> None:
        for key, task in list(self._open.items()):
            seat = _loaded(task)
            if seat and seat.tab.lost:
                self.drop(seat)
            elif task.done() and not seat:
                del self._open[key]


def _loaded[S: Seated](task: asyncio.Task[S]) -> S | None:
    return task.result() if task.done() and not task.cancelled() and not task.exception() else None
