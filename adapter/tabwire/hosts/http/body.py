"""Reading a request's body, so that no body holds up another request or stays in memory."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated, Any, TypeVar

import ijson  # type: ignore[import-untyped]
from pydantic import BaseModel, ConfigDict, Discriminator, Tag, ValidationError
from pydantic_core import from_json
from starlette.requests import Request

from tabwire.contract.validation import invalid
from tabwire.hosts.http.completion.failures import Failure, bad_request

MAX_BODY_BYTES = 64 * 2**20
MAX_JSON_ITEMS = 1_000_000
_SMALL = 2 * 2**20
_MAX_DEPTH = 200

_Item = TypeVar("_Item")
_Shape = TypeVar("_Shape", bound=BaseModel)
TextOr = Annotated[
    Annotated[str | None, Tag("~text")] | Annotated[_Item, Tag("~list")],
    Discriminator(lambda value: "~list" if type(value) is list else "~text"),
]


class Lenient(BaseModel):
    """Clients send many fields that a web chat has no use for, such as `temperature`."""

    model_config = ConfigDict(strict=True, extra="ignore")


class Bodies:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._one_large = asyncio.Lock()

    @asynccontextmanager
    async def read(self, request: Request) -> AsyncIterator[IO[bytes]]:
        """A large body arrives on disk, and only one at a time is within the block, where it may be in memory."""
        declared = int(request.headers.get("content-length", 0))
        with SpooledTemporaryFile(_SMALL, dir=str(self._folder)) as file:
            async for chunk in request.stream():
                if max(declared, file.tell() + len(chunk)) > MAX_BODY_BYTES:
                    raise _too_large(f"{MAX_BODY_BYTES:,} bytes. Send fewer or smaller files")
                file.write(chunk)
            async with self._one_large if file.tell() > _SMALL else nullcontext():
                yield file


def parsed(file: IO[bytes], shape: type[_Shape]) -> _Shape:
    """`file` stands at its end."""
    size = file.tell()
    file.seek(0)
    try:
        return shape.model_validate(_piecemeal(file) if size > _SMALL else from_json(file.read(), allow_inf_nan=False))
    except ValidationError as error:
        raise bad_request(re.sub(r"\.~\w+", "", invalid(error, shape).message)) from None
    except (ValueError, ijson.JSONError) as error:
        raise bad_request(f"The body is not JSON in UTF-8: {str(error).splitlines()[0]}.") from None


def _piecemeal(file: IO[bytes]) -> Any:
    """Parsing it at once would take twice its size, and keep every other thread waiting."""
    builder = ijson.ObjectBuilder()
    for count, (event, value) in enumerate(ijson.basic_parse(file, buf_size=_SMALL // 2, use_float=True)):
        if count > MAX_JSON_ITEMS or len(builder.containers) > _MAX_DEPTH:
            raise _too_large(f"{MAX_JSON_ITEMS:,} JSON keys and values, {_MAX_DEPTH} deep. Join small parts")
        builder.event(event, value)
    # The builder is a cycle, which would hold the value until the next collection.
    builder.containers.clear()
    return vars(builder).pop("value")


def _too_large(limit: str) -> Failure:
    return Failure(413, "request_too_large", f"A request can have at most {limit}.")
