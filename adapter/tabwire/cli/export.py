"""`tabwire export`: a whole session, as Markdown or JSON, with its attachments and images."""

import json
import mimetypes
import re
import shutil
from base64 import b64encode
from pathlib import Path
from urllib.parse import quote

from tabwire.cli.methods import call
from tabwire.cli.terminal import Parser, complain, scope_of, tell, write_json, write_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_MARKS = re.compile(r"[\\`*_\[\]<>#&!|~]")


def export(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("session")
    parser.add_argument("--out", metavar="DIR", type=Path, help="write a new folder, with the files beside the text")
    parser.add_scope()
    options = parser.parse_args(arguments)
    history = call("history", scope_of(options) | {"sessionId": options.session, "all": True})
    if notice := history.pop("notice", None):
        tell(notice)
    try:
        if options.out:
            _make_empty(options.out)
        for number, message in enumerate(history["messages"], 1):
            for kind in ("attachments", "images"):
                places = (f"files/{number}-{position}" for position in range(1, len(message[kind]) + 1))
                message[kind] = [_taken(Path(path), options.out, next(places)) for path in message[kind]]
        session = {"sessionId": options.session} | history
        text = (
            json.dumps(session, ensure_ascii=False) + "\n" if options.json else "\n\n".join(_markdown(session)) + "\n"
        )
        if not options.out:
            (write_json if options.json else write_text)(text)
            return 0
        (path := options.out / f"session.{'json' if options.json else 'md'}").write_bytes(text.encode())
    except BrokenPipeError:
        raise
    except OSError as error:
        return complain(f"The export failed: {error}.")
    tell(f"Wrote {path}")
    return 0


def _make_empty(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty. Name a new folder")


def _taken(path: Path, folder: Path | None, place: str) -> dict[str, str]:
    """An export outlives the session, so it holds each file itself: as a copy in its folder, or else in base64."""
    about = {"name": path.name, "mediaType": mimetypes.guess_type(path.name)[0] or "application/octet-stream"}
    if not folder:
        return about | {"data": b64encode(path.read_bytes()).decode()}
    (folder / place).mkdir(parents=True)
    shutil.copyfile(path, folder / place / path.name)
    return about | {"path": f"{place}/{path.name}"}


def _markdown(session: dict[str, Any]) -> Iterator[str]:
    yield f"# {_plain(session['title'] or session['sessionId'])}"
    definitions: list[str] = []
    for message in session["messages"]:
        who = "You" if message["role"] == "user" else message["provider"].removesuffix("-web").title()
        yield f"## {who}" + " (perhaps not delivered)" * ("status" in message)
        yield message["text"]
        for file in (*message["attachments"], *message["images"]):
            label = f"file-{len(definitions) + 1}"
            target = quote(file["path"]) if "path" in file else f"data:{file['mediaType']};base64,{file['data']}"
            definitions.append(f"[{label}]: {target}")
            yield "!" * file["mediaType"].startswith("image/") + f"[{_plain(file['name'])}][{label}]"
    yield from definitions


def _plain(text: str) -> str:
    return _MARKS.sub(r"\\\g<0>", text)
