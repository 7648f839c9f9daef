"""A prompt's content blocks as one text and its files."""

import mimetypes
import os
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from acp import schema

from tabwire.contract.errors import Reason, Refusal


def flatten(blocks: Sequence[object]) -> tuple[str, list[dict[str, str | None]]]:
    """The client is a program of this user on this machine, so the files that it links to are its to send."""
    texts: list[str] = []
    files: list[dict[str, str | None]] = []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                texts.append(block.text)
            case schema.ImageContentBlock():
                files.append(_inline(block.data, block.uri, block.mime_type, len(files)))
            case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as blob):
                files.append(_inline(blob.blob, blob.uri, blob.mime_type, len(files)))
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as excerpt):
                texts.append(_fenced(_name(excerpt.uri), excerpt.text))
            case schema.ResourceContentBlock() if block.uri.startswith(("file:///", "file://localhost/")):
                path = unquote(urlsplit(block.uri).path)
                if os.path.isdir(path):
                    texts.append(block.name)
                else:
                    files.append({"path": path, "mediaType": block.mime_type})
            case schema.ResourceContentBlock():
                texts.append(f"[{block.name}]({block.uri})")
            case _:
                raise Refusal(Reason.SEND_NOT_SUPPORTED, "A prompt can hold text, images and files, but no audio.")
    text = "\n\n".join(texts)
    return "(attached)" if files and not text.strip() else text, files


def _name(uri: str) -> str:
    """The site is told a file's name, never where it lies."""
    return PurePosixPath(unquote(re.split(r"[?#]", uri)[0])).name


def _inline(data: str, uri: str | None, kind: str | None, position: int) -> dict[str, str | None]:
    name = _name(uri or "")
    if "." not in name:
        name = f"attachment-{position + 1}{mimetypes.guess_extension(kind or '') or ''}"
    return {"data": data, "name": name, "mediaType": kind}


def _fenced(name: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return "\n".join((name, fence, text.removesuffix("\n"), fence))
