"""`tabwire chat`: a conversation in the terminal."""

import asyncio
import os
import secrets
import shlex
import signal
import sys
from argparse import Namespace
from contextlib import ExitStack, suppress
from pathlib import Path

from tabwire.api import Tabwire, TabwireError
from tabwire.cli.chat_input import COMMANDS, Command, piped_entries, read_entry, typed_entries
from tabwire.cli.chat_screen import Screen
from tabwire.cli.latest import latest_session
from tabwire.cli.terminal import Parser, complain, scope_of, tell
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Finish, Status
from tabwire.contract.results import BindingStatus
from tabwire.contract.validation import nearest
from tabwire.core.service import Profiles
from tabwire.home import find_home
from tabwire.sites.catalog import SITES
from tabwire.system.signals import on_signals

_KEYS = "Enter sends, Alt-Enter adds a line, Ctrl-C stops an answer, Ctrl-D leaves. /help lists the commands."
_SLASH = "To send a message that starts with a slash, start it with two."
_STILL_ON_THE_SITE = 5


def chat(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("profile", nargs="?", help="doubao, deepseek, gemini, or your own; PROFILE:MODE picks a mode")
    parser.add_session_options()
    parser.add_argument("--user", default="local", help="whose session this is (default: local)")
    parser.add_argument("--workspace", help="the session's workspace")
    options = parser.parse_args(arguments)
    if options.latest:
        options.session, options.profile = latest_session(scope_of(options), options.profile)
    if options.profile is None:
        parser.error("the following arguments are required: profile")
    options.profile, _, named = options.profile.partition(":")
    if named and options.mode not in (None, named):
        parser.error(f"two modes are given, {named} and {options.mode}")
    options.mode = named or options.mode
    try:
        return asyncio.run(_Chat(options).run())
    except (Refusal, TabwireError) as error:
        return complain(str(error), 2 if error.reason is Reason.INVALID_REQUEST else 1)


def _new_session() -> str:
    return f"chat-{secrets.token_hex(4)}"


class _Chat:
    """Each of its steps returns an exit code, which matters only when the input is a pipe."""

    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._site = SITES[Profiles(Path(find_home(), "profiles")).get(options.profile).provider]
        self._tabwire = Tabwire(user=options.user, workspace=options.workspace, client="chat")
        self._screen = Screen()
        self._typed = sys.stdin.isatty()
        self._session: str = _new_session() if options.session is None else options.session
        self._begun = False
        self._files: list[str] = []

    async def run(self) -> int:
        """From a pipe, each line is an entry, and the first that fails ends the chat."""
        async with self._tabwire:
            try:
                await self._start()
                async for entry in typed_entries() if self._typed else piped_entries():
                    said = read_entry(entry)
                    if isinstance(said, Command) and said.name == "/exit":
                        break
                    code = await (self._obey(said) if isinstance(said, Command) else self._send(said))
                    if code and not self._typed:
                        return code
            finally:
                self._say_how_to_resume()
        return 0

    async def _start(self) -> None:
        if self._options.session is not None:
            self._begun = any(row.session_id == self._session for row in await self._tabwire.sessions())
        if not self._typed:
            return
        # The page loads while the person types.
        await self._tabwire.warm(self._options.profile, self._session)
        if self._begun:
            with self._screen.waiting("Reading the conversation"):
                history = await self._tabwire.history(self._session)
            self._screen.recap(history)
        self._screen.note(_KEYS)

    async def _send(self, text: str) -> int:
        if not text.strip():
            return 0
        options, key = self._options, secrets.token_hex(16)
        files, self._files = self._files, []
        # Whoever leaves in mid-turn needs the session's name too.
        begun_before, self._begun = self._begun, True
        settings = {"mode": options.mode, "system": options.system, "temporary": options.temporary}
        events = self._tabwire.stream(
            options.profile, text, session=self._session, request_id=key, attachments=files, **settings
        )
        stopping: list[asyncio.Task[bool]] = []

        def stop() -> None:
            # A second Ctrl-C leaves at once.
            listening.close()
            stopping.append(asyncio.create_task(self._tabwire.cancel(key)))

        with ExitStack() as listening:
            listening.enter_context(on_signals(stop, signal.SIGINT))
            result = await self._screen.answer(events)
        await asyncio.gather(*stopping, return_exceptions=True)
        if result.status is Status.REJECTED_BEFORE_SEND:
            self._begun = begun_before
            if files:
                self._screen.note("Its files are no longer attached.", "yellow")
        return 0 if result.finish is Finish.COMPLETE else 1

    async def _obey(self, command: Command) -> int:
        try:
            match command:
                case ("/help", _):
                    self._screen.note("\n".join([*(f"{name:<9}{does}" for name, does in COMMANDS.items()), _SLASH]))
                case ("/mode", name):
                    await self._choose_mode(name)
                case ("/attach", path) if path:
                    self._files.append(_file_at(path))
                    self._screen.note(f"The next message takes: {', '.join(map(os.path.basename, self._files))}")
                case ("/new", ""):
                    self._say_how_to_resume()
                    self._session, self._begun = _new_session(), False
                case ("/delete", ""):
                    return await self._delete()
                case (name, _) if name in COMMANDS:
                    raise _mistake(f"{name} {'needs a path' if name == '/attach' else 'takes nothing after it'}.")
                case (name, _):
                    raise _mistake(f"There is no command {name[:40]}: {nearest(name, COMMANDS)} {_SLASH}")
        except (Refusal, TabwireError) as error:
            if not self._typed:
                raise
            self._screen.note(str(error), "yellow")
        return 0

    async def _choose_mode(self, name: str) -> None:
        modes = self._site.modes
        if modes is None:
            with self._screen.waiting("Asking the site for its modes"):
                modes = [mode.id for mode in await self._tabwire.models(self._options.profile)]
        if name and name not in modes:
            raise _mistake(f"There is no mode '{name}': {nearest(name, modes)}")
        self._options.mode = name or self._options.mode
        chosen = self._options.mode or "the profile's own"
        self._screen.note(f"The mode is {chosen}." + ("" if name else f" There are: {', '.join(modes)}"))

    async def _delete(self) -> int:
        if not self._begun:
            self._screen.note("Nothing has been sent, so there is nothing to delete.")
            return 0
        with self._screen.waiting("Deleting"):
            rows = await self._tabwire.delete(self._session)
        self._session, self._begun = _new_session(), False
        if failed := next((row for row in rows if row.status is BindingStatus.REMOTE_DELETE_FAILED), None):
            self._screen.note(f"Deleted here, but not yet on the site, which is retried. {failed.message}", "yellow")
            return _STILL_ON_THE_SITE
        on_the_site = any(row.status is BindingStatus.REMOTE_DELETED for row in rows)
        self._screen.note(f"Deleted{', also on the site' * on_the_site}. The next message starts a new session.")
        return 0

    def _say_how_to_resume(self) -> None:
        if self._begun:
            options = self._options
            words = ["tabwire", "chat", options.profile + f":{options.mode}" * bool(options.mode)]
            words += ["--session", self._session]
            words += ["--user", options.user] if options.user != "local" else []
            words += [] if options.workspace is None else ["--workspace", options.workspace]
            tell(f"To resume, run: {shlex.join(words)}")


def _file_at(typed: str) -> str:
    """As it is, or quoted as a terminal does for a file that is dropped on it."""
    readings = [typed, typed.strip('"')]
    with suppress(ValueError):
        readings.append(" ".join(shlex.split(typed)))
    if found := next(filter(os.path.isfile, map(os.path.expanduser, readings)), None):
        return found
    raise _mistake(f"There is no file {typed}.")


def _mistake(message: str) -> Refusal:
    return Refusal(Reason.INVALID_REQUEST, message)
