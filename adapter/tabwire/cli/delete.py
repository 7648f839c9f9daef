"""`tabwire delete` and `tabwire retry-deletes`."""

import re
import sys
from argparse import ArgumentTypeError
from itertools import count

from tabwire.cli.methods import call
from tabwire.cli.tables import SESSION_COLUMNS, show_rows
from tabwire.cli.terminal import Parser, complain, scope_of, tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Mapping
    from typing import Any

    from tabwire.cli.tables import Row

_STILL_ON_THE_SITE = 5
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}


def delete(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("session", nargs="*", help="one or more sessions")
    parser.add_argument("--older-than", metavar="AGE", type=_seconds, help="all that were last used before, as in 7d")
    parser.add_argument("--all", action="store_true", help="all of this user's sessions")
    parser.add_argument("--yes", action="store_true", help="do not ask first")
    parser.add_argument("--dry-run", action="store_true", help="only list what would be deleted")
    parser.add_argument("--delete-adopted", action="store_true", help="also delete chats that a session adopted")
    parser.add_scope()
    options = parser.parse_args(arguments)
    if bool(options.session) == (options.all or options.older_than is not None):
        parser.error("name the sessions, or else give --older-than or --all")
    which = scope_of(options) | {"unusedForSeconds": options.older_than}
    names = options.session
    if options.dry_run or not names:
        rows = _listed(which, names)
        names = list(dict.fromkeys(row["sessionId"] for row in rows))
        if options.dry_run or not rows:
            return show_rows(options, rows, SESSION_COLUMNS, "There is nothing to delete.")
        if not (options.yes or _agreed(options, rows, len(names))):
            return complain("Nothing was deleted. To delete without being asked, add --yes")
    try:
        return _run(options, "deleteSessions", which | {"sessionIds": names, "deleteAdopted": options.delete_adopted})
    except KeyboardInterrupt:
        return complain("The delete goes on in the background. To see what is left, run: tabwire status", 130)


def retry_deletes(parser: Parser, arguments: list[str]) -> int:
    parser.add_scope()
    options = parser.parse_args(arguments)
    return _run(options, "retryDeletes", scope_of(options))


def _seconds(age: str) -> float:
    if not (parts := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", age.strip().lower())):
        raise ArgumentTypeError(f"{age!r} is not a number with s, m, h, d or w after it, as in 7d")
    return float(parts[1]) * _UNITS[parts[2]]


def _listed(which: Mapping[str, object], names: list[str]) -> list[Row]:
    """With the conversations that the sessions have moved on from, since those go too."""
    rows: list[Row] = call("sessions", {**which, "sessionIds": names or None, "superseded": True})["sessions"]
    return rows


def _agreed(options: Namespace, rows: list[Row], sessions: int) -> bool:
    if not options.json:
        show_rows(options, rows, SESSION_COLUMNS, "")
    if not sys.stdin.isatty():
        return False
    print(f"Delete {sessions:,} session(s), with their chats on the sites? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _run(options: Namespace, method: str, params: Mapping[str, object]) -> int:
    done = count(1)

    def progress(event: str, data: dict[str, Any]) -> str | None:
        return f"Deleted on the site: {next(done):,}" if event == "provider.conversation.deleted" else None

    rows = call(method, params, describe=progress)["sessions"]
    columns = {name: SESSION_COLUMNS[name] for name in ("SESSION", "STATUS", "CONVERSATION")}
    show_rows(options, rows, columns, "There was nothing to delete.")
    failed = [row for row in rows if row["status"] == "remote_delete_failed"]
    for row in failed:
        tell(f"{row['sessionId']}: the remote delete failed, and is retried while that can help. {row['message']}")
    return _STILL_ON_THE_SITE if failed else 0
