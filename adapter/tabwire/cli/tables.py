"""Rows for people as a table, and for programs as a JSON array."""

from datetime import datetime

from tabwire.cli.terminal import Parser, show_json, show_table, tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Callable, Mapping
    from typing import Any

    type Row = dict[str, Any]
    type Columns = Mapping[str, str | Callable[[Row], object]]

_PAGE = 50
_TITLE_WIDTH = 40


def add_limit(parser: Parser) -> None:
    parser.add_argument("--limit", metavar="N", type=int, help=f"only the latest N (a table shows {_PAGE} without it)")


def limit_of(options: Namespace) -> int | None:
    return _PAGE if options.limit is None and not options.json else options.limit


def local_time(timestamp: str, form: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromisoformat(timestamp).astimezone().strftime(form)


def short_title(row: Row) -> str | None:
    title: str | None = row["title"]
    return title if not title or len(title) <= _TITLE_WIDTH else f"{title[: _TITLE_WIDTH - 1]}…"


def show_rows(options: Namespace, rows: list[Row], columns: Columns, if_none: str, more: int | None = None) -> int:
    if options.json:
        show_json(rows)
    elif rows:
        cells = ([row[key] if isinstance(key, str) else key(row) for key in columns.values()] for row in rows)
        show_table(list(columns), cells)
    else:
        tell(if_none)
    if more:
        tell(f"There are {more:,} more. To see them, raise --limit.")
    return 0


SESSION_COLUMNS: Columns = {
    "SESSION": "sessionId",
    "LAST USED": lambda row: local_time(row["updatedAt"]),
    "TURNS": "turns",
    "CLIENT": "client",
    "TITLE": short_title,
    "STATUS": lambda row: row["status"] + " (superseded)" * ("supersededAt" in row) + " (temporary)" * row["temporary"],
    "CONVERSATION": lambda row: row["remoteUrl"] or row["provider"],
}
