"""Reading a request's body, so that no body holds up another request or stays in memory."""

import asyncio
import hashlib
import mimetypes
import re
import shutil
from base64 import b64decode
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated, Any
from uuid import uuid4

import ijson  # type: ignore[import-untyped]
from pydantic import BaseModel, ConfigDict, Discriminator, InstanceOf, Tag, ValidationError
from pydantic_core import from_json
from starlette.requests import Request

from tabwire.contract.requests import Attachment, parse
from tabwire.contract.transcripts import StoredFile
from tabwire.contract.validation import invalid
from tabwire.home import private_directory
from tabwire.hosts.http.completion.failures import Failure, bad_request

MAX_BODY_BYTES = 64 * 2**20
MAX_JSON_ITEMS = 1_000_000
_SMALL = 2 * 2**20
# A multiple of four, so that base64 can be decoded in such pieces.
_SMALL_FILE = 2**16
_MAX_PATH = 1000
_FILE_PLACES = re.compile(
    r"(messages|input)\.item(\.(content|output)\.item){1,2}\.(image_url(\.url)?|(file\.)?file_data|source\.data)"
    r"|images\.item\.image_url"
)
DATA_URL = re.compile(r"data:(?P<type>[\w.+-]{1,100}/[\w.+-]{1,100})?(?:;[\w.=-]{1,100}){0,4};base64,")
BYTES_ONLY = "tabwire opens no URL, path or file id. Send the bytes"

type TextOr[Item] = Annotated[
    Annotated[str | None, Tag("~text")] | Annotated[Item, Tag("~list")],
    Discriminator(lambda value: "~list" if type(value) is list else "~text"),
]


class Lenient(BaseModel):
    """Clients send many fields that a web chat has no use for, such as `temperature`."""

    model_config = ConfigDict(strict=True, extra="ignore")


@dataclass(frozen=True)
class OnDisk:
    """Stands in a large body for a file's base64. No JSON can make one, so no caller can name a path."""

    path: Path
    digest: str
    media_type: str | None


FileData = str | InstanceOf[OnDisk]


@dataclass(frozen=True)
class RawBody:
    """`file` stands at its end. The files within a large one are moved to `folder`."""

    file: IO[bytes]
    folder: Path


class Bodies:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._one_large = asyncio.Lock()
        # An allocator keeps for each thread what that has freed.
        self._thread = ThreadPoolExecutor(1)

    @asynccontextmanager
    async def read[Item](
        self, request: Request, translate: Callable[[RawBody, Mapping[str, str]], Item], closing: AsyncExitStack
    ) -> AsyncIterator[Item]:
        """A large body arrives on disk, and only one at a time is within the block. Its files last until `closing`."""
        declared = int(request.headers.get("content-length", 0))
        with SpooledTemporaryFile(_SMALL, dir=str(self._home)) as file:
            async for chunk in request.stream():
                if max(declared, file.tell() + len(chunk)) > MAX_BODY_BYTES:
                    raise _too_large(f"{MAX_BODY_BYTES:,} bytes. Send fewer or smaller files")
                file.write(chunk)
            # The daemon clears the spool when it starts, so a crash leaves nothing for long.
            body, large = RawBody(file, self._home / "spool" / uuid4().hex), file.tell() > _SMALL
            if large:
                closing.callback(shutil.rmtree, body.folder, ignore_errors=True)
            async with self._one_large if large else nullcontext():
                # Compiling schemas, or parsing much, would hold up the other turns.
                run = asyncio.get_running_loop().run_in_executor
                yield await run(self._thread if large else None, translate, body, request.headers)


def parsed[Shape: BaseModel](body: RawBody, shape: type[Shape]) -> Shape:
    large = body.file.tell() > _SMALL
    body.file.seek(0)
    try:
        return shape.model_validate(_piecemeal(body) if large else from_json(body.file.read(), allow_inf_nan=False))
    except ValidationError as error:
        raise bad_request(re.sub(r"\.~\w+", "", invalid(error, shape).message)) from None
    except (ValueError, ijson.JSONError) as error:
        raise bad_request(f"The body is not JSON in UTF-8: {str(error).splitlines()[0]}.") from None


def attachment(data: str | OnDisk, media_type: str | None, name: str | None, number: int) -> Attachment:
    """`data` is base64, or a `data:` URL."""
    if isinstance(data, OnDisk):
        source, media_type = {"path": str(data.path), "digest": data.digest}, media_type or data.media_type
    else:
        header = DATA_URL.match(data)
        source, media_type = {"data": data[header.end() if header else 0 :]}, header["type"] if header else media_type
    name = name or f"file-{number}{mimetypes.guess_extension(media_type or '') or ''}"
    return parse(StoredFile if "path" in source else Attachment, source | {"name": name, "mediaType": media_type})


def _piecemeal(body: RawBody) -> Any:
    """Parsing it at once would take twice its size, and keep every other thread waiting."""
    builder = ijson.ObjectBuilder()
    for count, (where, event, value) in enumerate(ijson.parse(body.file, buf_size=_SMALL // 2, use_float=True)):
        if count > MAX_JSON_ITEMS or len(where) > _MAX_PATH:
            raise _too_large(f"{MAX_JSON_ITEMS:,} JSON keys and values, at a modest depth. Join small parts")
        if event == "string" and len(value) > _SMALL_FILE and _FILE_PLACES.fullmatch(where):
            value = _moved(value, body.folder)
        builder.event(event, value)
    # The builder is a cycle, which would hold the value until the next collection.
    builder.containers.clear()
    return vars(builder).pop("value")


def _moved(text: str, folder: Path) -> str | OnDisk:
    """What is not base64 stays, to be refused by whoever knows what it should be."""
    header, digest, path = DATA_URL.match(text), hashlib.sha256(), folder / uuid4().hex
    private_directory(folder.parent)
    private_directory(folder)
    with suppress(ValueError), path.open("wb") as file:
        for start in range(header.end() if header else 0, len(text), _SMALL_FILE):
            digest.update(piece := text[start : start + _SMALL_FILE].encode())
            file.write(b64decode(piece, validate=True))
        return OnDisk(path, digest.hexdigest(), header["type"] if header else None)
    return text


def _too_large(limit: str) -> Failure:
    return Failure(413, "request_too_large", f"A request can have at most {limit}.")
