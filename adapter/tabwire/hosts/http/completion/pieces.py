"""What a completion gives: notices that it waits, deltas, and at last the answer."""

import mimetypes
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tabwire.contract.events import Citation, Finish, Media, Waiting
from tabwire.contract.transcripts import ToolCall


class Delta(NamedTuple):
    kind: Literal["text", "thinking"]
    text: str


class Image(NamedTuple):
    media_type: str
    data: str
    # Only for a caller on this machine.
    path: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


class Usage(NamedTuple):
    """Estimated tokens."""

    input: int = 0
    output: int = 0
    thinking: int = 0


@dataclass(frozen=True)
class Answer:
    """`text` is the authority, whatever was streamed. `stop` is the stop sequence at which it ends."""

    text: str
    thinking: str = ""
    finish: Finish = Finish.COMPLETE
    calls: list[ToolCall] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    citations: list[Citation] = field(default_factory=list)
    stop: str | None = None
    usage: Usage = field(default_factory=Usage)
    outcome: dict[str, Any] = field(default_factory=dict)

    def sources(self) -> list[dict[str, Any]]:
        """Each with the part of the text that it backs. One that has no place has an empty span at the end."""
        end = len(self.text)
        return [
            {
                "url": source.url,
                "title": source.title,
                "start_index": end if source.start is None else min(source.start, end),
                "end_index": end if source.end is None else min(source.end, end),
            }
            for source in self.citations
        ]


Piece = Waiting | Delta | Answer


def saved_images(media: list[Media]) -> list[Image]:
    images = []
    for path in (Path(item.path) for item in media if item.path):
        # The session may have been deleted meanwhile.
        with suppress(OSError):
            data = b64encode(path.read_bytes()).decode()
            images.append(Image(mimetypes.guess_type(path)[0] or "image/png", data, str(path)))
    return images
