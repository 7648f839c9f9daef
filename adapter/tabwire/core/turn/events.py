"""A turn's events, for any number of readers. A slow or vanished reader holds nobody up."""

import asyncio
from collections.abc import AsyncIterator

from tabwire.contract.events import Event, SendResult, TextDelta, TextReplaced, Waiting


class TurnEvents:
    def __init__(self) -> None:
        self._events: list[Event | None] = []
        self._since_replacement = 0
        self._grown = asyncio.Event()

    def put(self, event: Event) -> None:
        if isinstance(event, TextReplaced):
            # Each replacement holds the whole answer: keeping them all would be quadratic.
            for position in range(self._since_replacement, len(self._events)):
                if isinstance(self._events[position], TextDelta | TextReplaced):
                    self._events[position] = None
            self._since_replacement = len(self._events)
        self._events.append(event)
        self._grown.set()

    def of_kind[E: Event](self, *kinds: type[E]) -> list[E]:
        return [event for event in self._events if isinstance(event, kinds)]

    def follow(self) -> AsyncIterator[Event]:
        """From the beginning, to the result. Waits that were announced before now are left out."""
        return self._follow(len(self._events))

    async def _follow(self, joined_at: int) -> AsyncIterator[Event]:
        position = 0
        while True:
            while position == len(self._events):
                self._grown.clear()
                await self._grown.wait()
            event = self._events[position]
            position += 1
            if event and (position > joined_at or not isinstance(event, Waiting)):
                yield event
            if isinstance(event, SendResult):
                return
