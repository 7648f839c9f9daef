"""Runs of the marker flow as one HTML file that needs no other."""

import json
import platform
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tabwire.version import VERSION
from tabwire_smoke.flow import READ, READ_BACK, SEND_A
from tabwire_smoke.record import Record

_CAPTIONS = {SEND_A: "After A", READ: "After B", READ_BACK: "After the delete"}
_LONGEST_VALUE = 2000


def as_html(records: Sequence[Record]) -> str:
    templates = Environment(
        loader=PackageLoader("tabwire_smoke", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(
        records=records, captions=_CAPTIONS, event_lines=_event_lines, version=VERSION, system=platform.system()
    )


def _event_lines(events: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    """A run of deltas is shown as one line."""
    for name, run in groupby(events, lambda event: str(event["event"])):
        data = [event["data"] for event in run]
        if name.endswith(".delta") and len(data) > 1:
            name, data = f"{name} × {len(data)}", [{"text": "".join(piece["text"] for piece in data)}]
        for fields in data:
            yield name, json.dumps({key: _shortened(value) for key, value in fields.items()}, ensure_ascii=False)


def _shortened(value: object) -> object:
    if isinstance(value, str) and len(value) > _LONGEST_VALUE:
        return f"{value[:_LONGEST_VALUE]}… ({len(value):,} characters)"
    return value
