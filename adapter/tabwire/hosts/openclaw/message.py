"""The person's own words and files, out of the prompt that OpenClaw has wrapped around them."""

import mimetypes
import os
import re
from base64 import b64encode
from pathlib import Path
from typing import NamedTuple

from tabwire.contract.requests import Attachment
from tabwire.hosts.clients.openclaw import split_preamble

_MEDIA_NOTE = re.compile(r"^\[media attached(?: \d+/\d+)?: ([^]\n]{1,1500})]$\n?", re.MULTILINE)
_NOTE_PARTS = re.compile(r'(?P<place>.+?)(?: \((?P<kind>\w+(?:/[^()]+)?)\))?(?: \| \S+)?(?: "(?P<name>.{1,300})")?')
_COUNT = re.compile(r"\d+ files")
_IMAGE_NOTE = re.compile(r"^\[Image attachment (?:not|could not be) analyzed[^]\n]{0,200}]$\n?", re.MULTILINE)
_STORED = "media://inbound/"
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_RENAMED_BYTES = 20 * 2**20


class Message(NamedTuple):
    text: str
    attachments: list[Attachment]


def unwrap(prompt: str, images: list[str], workspace: str, state_dir: str | None) -> Message:
    _, text = split_preamble(prompt)
    inboxes = [Path(os.path.realpath(root), "media", "inbound") for root in (workspace, state_dir) if root]
    # Keyed by the random part of the name, which OpenClaw's copies of a file share.
    files: dict[str, Attachment] = {}
    known: set[str] = set()

    def take(note: re.Match[str]) -> str:
        parts = _NOTE_PARTS.fullmatch(note[1])
        if not parts or not (path := _received(parts["place"], inboxes)):
            return note[0]
        # The note for an image over 2 MB names no type.
        key, kind = _key(path.name), parts["kind"] or mimetypes.guess_type(path.name)[0] or ""
        # OpenClaw passes images on the command line too, converted and scaled.
        if key not in known and not (images and kind.startswith("image")):
            files[key] = _attachment(path, parts["name"])
        known.update(filter(None, (key, parts["name"])))
        return ""

    text = _MEDIA_NOTE.sub(take, text)
    if not (known or images):
        return Message(text, [])
    text = _MEDIA_NOTE.sub(lambda note: "" if _COUNT.fullmatch(note[1]) else note[0], text)
    text = _IMAGE_NOTE.sub("", _without_extracts(text, known))
    text = "\n".join(line for line in text.split("\n") if line not in images).strip()
    # An image is named by its hash, and OpenClaw can pass the same one several times.
    shown = [Attachment(path=os.path.join(workspace, image)) for image in dict.fromkeys(images)]
    return Message(text or "(attached)", [*files.values(), *shown])


def _received(place: str, inboxes: list[Path]) -> Path | None:
    """Anyone in the chat can type a media note. So it counts only for a file that OpenClaw has received, whose
    name cannot be guessed."""
    if "\0" in place or not _key(place):
        return None
    named = inboxes[-1] / place.removeprefix(_STORED) if place.startswith(_STORED) else inboxes[0].parents[1] / place
    path = Path(os.path.realpath(named))
    return path if any(map(path.is_relative_to, inboxes)) and _key(path.name) and os.path.isfile(path) else None


def _attachment(path: Path, name: str | None) -> Attachment:
    """Under the name that the person gave it, which takes a copy in memory."""
    if path.stat().st_size > _RENAMED_BYTES:
        return Attachment(path=str(path))
    name = name or path.name.removeprefix("input-").replace(f"---{_key(path.name)}", "")
    return Attachment(name=name.strip()[-256:], data=b64encode(path.read_bytes()).decode())


def _key(name: str) -> str:
    return "".join(_UUID.findall(name)[-1:])


def _without_extracts(text: str, known: set[str]) -> str:
    """OpenClaw appends what it could read of each file, or its path. The site gets the file itself."""
    first, *blocks = f"\n{text}".split('\n<file name="')
    kept = [first]
    for block in blocks:
        _, closed, after = block.partition("\n</file>")
        name = block.partition('"')[0]
        kept.append(after if closed and known & {name, _key(name)} else f'\n<file name="{block}')
    return "".join(kept)
