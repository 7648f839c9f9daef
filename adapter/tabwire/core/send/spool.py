"""A request's attachments are copied to disk when it arrives: the wait then costs no memory, and changes no bytes."""

import asyncio
import hashlib
import mimetypes
import os
import shutil
from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from pathvalidate import sanitize_filename

from tabwire.browser.uploads import Upload
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.requests import Attachment
from tabwire.home import private_directory
from tabwire.sites.protocol import Site

BUDGET_BYTES = 2 * 2**30
# A multiple of four, so that base64 can be decoded piece by piece.
_PIECE = 2**20
_STEM_BYTES = 190


@dataclass(eq=False)
class Spooled:
    folder: Path
    size: int
    uploads: list[Upload] = field(default_factory=list)
    digests: list[bytes] = field(default_factory=list)
    holders: int = 1


class Spool:
    def __init__(self, directory: Path, budget: int = BUDGET_BYTES) -> None:
        self._directory = directory
        self._budget = budget
        self._used = 0

    def clear(self) -> None:
        """What an earlier process left has no turn any more."""
        shutil.rmtree(self._directory, ignore_errors=True)

    async def take(self, attachments: Sequence[Attachment], site: Site) -> Spooled:
        """The caller must `release` what it gets."""
        if len(attachments) > site.max_files:
            raise Refusal(Reason.INVALID_REQUEST, f"A message can have at most {site.max_files} attachments.")
        sizes = [_size_of(attachment, site.max_file_bytes) for attachment in attachments]
        if self._used + sum(sizes) > self._budget:
            message = f"The attachments that wait can have at most {self._budget:,} bytes in all. Try again later."
            raise Refusal(Reason.QUEUE_FULL, message)
        files = Spooled(self._directory / uuid4().hex, sum(sizes))
        self._used += files.size
        try:
            if attachments:
                await asyncio.to_thread(self._copy, attachments, files)
        except BaseException:
            self.release(files)
            raise
        return files

    def release(self, files: Spooled) -> None:
        files.holders -= 1
        if files.size and not files.holders:
            self._used -= files.size
            shutil.rmtree(files.folder, ignore_errors=True)

    def _copy(self, attachments: Sequence[Attachment], files: Spooled) -> None:
        try:
            private_directory(self._directory)
            for number, attachment in enumerate(attachments):
                name, kind = _name_and_type(attachment)
                # A folder each, since two can have the same.
                path, digest = files.folder / f"{number:02}" / name, hashlib.sha256()
                path.parent.mkdir(parents=True)
                with path.open("wb") as copy:
                    for piece in _pieces(attachment):
                        digest.update(piece)
                        copy.write(piece)
                files.uploads.append(Upload(name, kind, path))
                files.digests.append(digest.digest())
        except OSError as error:
            message = f"An attachment cannot be copied to {self._directory}: {error.strerror}. Free some disk space."
            raise Refusal(Reason.STORAGE_ERROR, message) from None


@contextmanager
def _reading(attachment: Attachment) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        label = attachment.path or attachment.name
        raise Refusal(Reason.INVALID_REQUEST, f"The attachment '{label}' cannot be sent: {error}.") from None


def _size_of(attachment: Attachment, limit: int) -> int:
    path, data = attachment.path, attachment.data or ""
    with _reading(attachment):
        if path and not (os.path.isfile(path) and os.access(path, os.R_OK)):
            raise ValueError("it is not a file that can be read")
        size = os.path.getsize(path) if path else len(data) * 3 // 4 - data[-2:].count("=")
        if not 0 < size <= limit:
            raise ValueError(f"it has {max(0, size):,} bytes, and must have from 1 to {limit:,}")
    return size


def _pieces(attachment: Attachment) -> Iterator[bytes]:
    with _reading(attachment):
        if attachment.path:
            with open(attachment.path, "rb") as file:
                # A file that is still being written is taken as it is now.
                left = os.fstat(file.fileno()).st_size
                while piece := file.read(min(left, _PIECE)):
                    left -= len(piece)
                    yield piece
        elif data := attachment.data:
            for start in range(0, len(data), _PIECE):
                yield b64decode(data[start : start + _PIECE], validate=True)


def _name_and_type(attachment: Attachment) -> tuple[str, str]:
    given = attachment.name or os.path.basename(attachment.path or "")
    stem, extension = os.path.splitext(os.path.basename(given))
    # Pages accept or refuse a file by its extension.
    extension = extension[:16] or mimetypes.guess_extension(attachment.media_type or "") or ""
    stem = sanitize_filename(stem.rstrip("."), "_", platform="auto", max_len=_STEM_BYTES) or "file"
    name = sanitize_filename(stem + extension, "_", platform="auto")
    return name, attachment.media_type or mimetypes.guess_type(name)[0] or "application/octet-stream"
