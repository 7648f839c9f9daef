"""The turns that this process is looking after, and the requests that are about to become turns."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator, Mapping
from typing import Any

from tabwire.contract.errors import Refusal
from tabwire.contract.ids import UserId
from tabwire.core.turn.turn import Turn
from tabwire.store.rows import RunRow, SessionRow


class RunningTurns(Mapping[RunRow, Turn]):
    def __init__(self) -> None:
        self._turns: dict[RunRow, tuple[Turn, asyncio.Task[None]]] = {}
        self._arriving: dict[asyncio.Task[Any], UserId] = {}

    def __getitem__(self, run: RunRow) -> Turn:
        return self._turns[run][0]

    def __iter__(self) -> Iterator[RunRow]:
        return iter(self._turns)

    def __len__(self) -> int:
        return len(self._turns)

    def arrive[T](self, user_id: UserId, admission: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(admission)
        self._arriving[task] = user_id
        task.add_done_callback(self._arriving.pop)
        return task

    async def arrived(self, user_id: UserId | None) -> None:
        """Wait until that user's sends which came before are stored, so that a later request sees them."""
        if earlier := [task for task, whose in self._arriving.items() if user_id in (None, whose)]:
            await asyncio.wait(earlier)

    def sessions(self) -> set[SessionRow]:
        return {turn.run.session_ref for turn in self.values()}

    def start(self, turn: Turn, steps: Coroutine[Any, Any, None]) -> None:
        self._turns[turn.run.id] = turn, asyncio.create_task(steps)

    def remove(self, turn: Turn) -> None:
        del self._turns[turn.run.id]

    async def end(
        self, chosen: Callable[[Turn], bool], why: Refusal | None, seconds: float | None = None
    ) -> list[Turn]:
        """Wait for the chosen turns, cancelling them first if there is a reason."""
        tasks = {turn: task for turn, task in self._turns.values() if chosen(turn)}
        if why:
            for turn in tasks:
                turn.cancel(why)
        if tasks:
            await asyncio.wait(tasks.values(), timeout=seconds)
        return list(tasks)
