"""A large transcript waits on disk. It is needed again only if its conversation turns out to be unusable."""

import asyncio
import pickle
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from tabwire.contract.transcripts import Message

_LARGE = 2**20


class Parked:
    def __init__(self, messages: list[Message], folder: Path, closing: AsyncExitStack) -> None:
        self._messages = messages
        self._folder = folder
        self._closing = closing
        self._file: IO[bytes] | None = None

    async def park(self) -> None:
        """Empties the list, so that it does not matter who else holds it."""
        files = [len(file.data or "") for message in self._messages for file in message.files]
        if not self._file and sum(files) + sum([len(message.text) for message in self._messages]) > _LARGE:
            # It has no name, so not even a crash leaves it behind.
            self._file = self._closing.enter_context(TemporaryFile(dir=self._folder))  # noqa: SIM115
            await asyncio.to_thread(pickle.dump, self._messages, self._file)
        if self._file:
            self._messages.clear()

    async def fetch(self) -> None:
        if self._file:
            self._file.seek(0)
            self._messages[:] = await asyncio.to_thread(pickle.load, self._file)
