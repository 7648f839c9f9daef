"""What is typed or piped into `tabwire chat`, and which of it is a command."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import NamedTuple

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import NestedCompleter, PathCompleter
from prompt_toolkit.key_binding import KeyBindings

from tabwire.cli.pipe import input_as_it_comes
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.requests import MAX_REQUEST_BYTES
from tabwire.contract.text import require_text

COMMANDS = {
    "/help": "shows this",
    "/mode": "lists the modes; with a name, uses that one from the next message",
    "/attach": "with a file's path, sends that file with the next message",
    "/new": "goes on in a new session; this one stays",
    "/delete": "deletes this session, and its chat on the site",
    "/exit": "leaves, as does Ctrl-D",
}
_ALIASES = {"/model": "/mode", "/quit": "/exit", "/?": "/help"}


class Command(NamedTuple):
    name: str
    argument: str


def read_entry(entry: str) -> str | Command:
    """Several lines are always a message, so that pasted code which starts with a comment goes as it is."""
    line = entry.strip()
    if "\n" in line or not line.startswith("/"):
        return entry
    if line.startswith("//"):
        return line[1:]
    name, *argument = line.split(maxsplit=1)
    return Command(_ALIASES.get(name.lower(), name.lower()), "".join(argument))


async def typed_entries() -> AsyncIterator[str]:
    """A pasted block is one entry. What was typed is remembered only in memory."""
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.newline(copy_margin=False))
    completer = NestedCompleter({**dict.fromkeys(COMMANDS), "/attach": PathCompleter(expanduser=True)})
    prompt: PromptSession[str] = PromptSession(
        "> ", key_bindings=keys, completer=completer, complete_while_typing=False, reserve_space_for_menu=0
    )
    with suppress(EOFError):
        while True:
            with suppress(KeyboardInterrupt):
                yield await prompt.prompt_async()


async def piped_entries() -> AsyncIterator[str]:
    for line in _lines():
        try:
            yield require_text(line)
        except UnicodeError:
            raise Refusal(Reason.INVALID_REQUEST, "A line is not UTF-8 text, so it was not sent.") from None


def _lines() -> Iterator[str]:
    line = ""
    for text in input_as_it_comes():
        *ended, rest = re.split(r"[\r\n]", text)
        for piece in ended:
            yield line + piece
            line = ""
        if len(line := line + rest) > MAX_REQUEST_BYTES:
            raise Refusal(Reason.INVALID_REQUEST, f"A line has over {MAX_REQUEST_BYTES:,} bytes, so it was not sent.")
    yield line
