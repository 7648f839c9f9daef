"""`tabwire chat`: a conversation in the terminal."""

import asyncio
import secrets
import shlex
import signal
import sys
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.key_binding import KeyBindings

from tabwire.api import Tabwire, TabwireError
from tabwire.cli.chat_screen import Screen
from tabwire.cli.terminal import Parser, complain, tell
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Finish, Status
from tabwire.core.service import Profiles
from tabwire.home import find_home

_KEYS = "Enter sends, Alt-Enter adds a line, Ctrl-C stops an answer. /new starts afresh; /exit or Ctrl-D leaves."


def chat(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("profile", help="doubao, deepseek, gemini, or a profile of your own")
    parser.add_argument("--session", help="the session to resume, or a name for a new one")
    parser.add_argument("--mode", help="one of those that tabwire models lists")
    parser.add_argument("--user", default="local", help="whose session this is (default: local)")
    parser.add_argument("--workspace", help="the session's workspace")
    options = parser.parse_args(arguments)
    try:
        Profiles(Path(find_home(), "profiles")).get(options.profile)
        return asyncio.run(_Chat(options).run())
    except Refusal as refusal:
        return complain(refusal.message, 2)
    except TabwireError as error:
        return complain(str(error), 2 if error.reason is Reason.INVALID_REQUEST else 1)


def _new_session() -> str:
    return f"chat-{secrets.token_hex(4)}"


class _Chat:
    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._tabwire = Tabwire(user=options.user, workspace=options.workspace)
        self._screen = Screen()
        self._session: str = _new_session() if options.session is None else options.session
        self._begun = False

    async def run(self) -> int:
        """From a pipe, each line is a message, and the first without a whole answer ends the chat."""
        typed = sys.stdin.isatty()
        async with self._tabwire:
            try:
                if self._options.session is not None:
                    await self._resume(showing=typed)
                if typed:
                    self._screen.note(_KEYS)
                async for text in _typed_messages() if typed else _piped_messages():
                    if text.strip() == "/exit":
                        break
                    if text.strip() == "/new":
                        self._leave()
                        self._session, self._begun = _new_session(), False
                    elif text.strip() and not await self._turn(text) and not typed:
                        return 1
            finally:
                self._leave()
        return 0

    async def _resume(self, *, showing: bool) -> None:
        self._begun = any(row.session_id == self._session for row in await self._tabwire.sessions())
        if self._begun and showing:
            with self._screen.waiting("Reading the conversation"):
                history = await self._tabwire.history(self._session)
            self._screen.recap(history)

    async def _turn(self, text: str) -> bool:
        options, key, loop = self._options, secrets.token_hex(16), asyncio.get_running_loop()
        stopping: list[asyncio.Task[bool]] = []

        def stop() -> None:
            # A second Ctrl-C leaves at once.
            loop.remove_signal_handler(signal.SIGINT)
            stopping.append(asyncio.create_task(self._tabwire.cancel(key)))

        loop.add_signal_handler(signal.SIGINT, stop)
        # Whoever leaves in mid-turn needs the session's name too.
        begun_before, self._begun = self._begun, True
        events = self._tabwire.stream(options.profile, text, session=self._session, request_id=key, mode=options.mode)
        try:
            result = await self._screen.answer(events)
        finally:
            loop.remove_signal_handler(signal.SIGINT)
            await asyncio.gather(*stopping, return_exceptions=True)
        self._begun = begun_before or result.status is not Status.REJECTED_BEFORE_SEND
        return result.finish is Finish.COMPLETE

    def _leave(self) -> None:
        if self._begun:
            options = self._options
            words = ["tabwire", "chat", options.profile, "--session", self._session]
            words += ["--user", options.user] if options.user != "local" else []
            words += [] if options.workspace is None else ["--workspace", options.workspace]
            tell(f"To resume, run: {shlex.join(words)}")


async def _typed_messages() -> AsyncIterator[str]:
    """A pasted block is one message. What was typed is remembered only in memory."""
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.newline(copy_margin=False))
    prompt: PromptSession[str] = PromptSession("> ", key_bindings=keys)
    with suppress(EOFError):
        while True:
            with suppress(KeyboardInterrupt):
                yield await prompt.prompt_async()


async def _piped_messages() -> AsyncIterator[str]:
    for line in sys.stdin.buffer:
        try:
            yield line.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeError:
            raise Refusal(Reason.INVALID_REQUEST, "A line is not UTF-8 text, so it was not sent.") from None
