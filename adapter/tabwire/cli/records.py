"""The commands that are one method each: a table for people, a JSON array for programs."""

from __future__ import annotations

from tabwire.cli.methods import call
from tabwire.cli.terminal import Parser, scope_of, show_json, show_table, tell, write_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from typing import Any


def _show(options: Namespace, rows: list[dict[str, Any]], columns: dict[str, str], if_none: str) -> int:
    if options.json:
        show_json(rows)
    elif rows:
        show_table(list(columns), ([row[key] for key in columns.values()] for row in rows))
    else:
        tell(if_none)
    return 0


def _show_sessions(options: Namespace, method: str, if_none: str = "No sessions.", **params: object) -> int:
    rows = call(method, scope_of(options) | params)["sessions"]
    for row in () if options.json else rows:
        row["status"] += " (superseded)" if "supersededAt" in row else ""
    columns = {
        "SESSION": "sessionId",
        "PROVIDER": "provider",
        "STATUS": "status",
        "CONVERSATION": "remoteUrl",
    }
    _show(options, rows, columns, if_none)
    for row in rows:
        if "message" in row:
            tell(f"{row['sessionId']}: the remote delete failed, and is retried while that can help. {row['message']}")
    return 0


def sessions(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("--all", action="store_true", help="include deleted sessions and superseded conversations")
    parser.add_scope()
    options = parser.parse_args(arguments)
    return _show_sessions(options, "sessions", all=options.all)


def history(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("session")
    parser.add_scope()
    options = parser.parse_args(arguments)
    result = call("history", scope_of(options) | {"sessionId": options.session})
    if "notice" in result:
        tell(result["notice"])
    if options.json:
        show_json(result["messages"])
        return 0
    for message in result["messages"]:
        about = ", ".join(filter(None, (message["id"], message.get("status"))))
        write_text(f"{message['role']} ({about}):\n{message['text']}\n\n")
    return 0


def rebind(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("session")
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--new", action="store_true", help="the next message starts a fresh conversation")
    target.add_argument("--to", metavar="ID", help="adopt this conversation (needs allow_adopt in the profile)")
    parser.add_scope()
    options = parser.parse_args(arguments)
    return _show_sessions(options, "rebind", sessionId=options.session, remoteConversationId=options.to)


def delete(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("session")
    parser.add_argument("--delete-adopted", action="store_true", help="also delete chats that the session adopted")
    parser.add_scope()
    options = parser.parse_args(arguments)
    return _show_sessions(options, "deleteSession", sessionId=options.session, deleteAdopted=options.delete_adopted)


def retry_deletes(parser: Parser, arguments: list[str]) -> int:
    parser.add_scope()
    return _show_sessions(parser.parse_args(arguments), "retryDeletes", "No deletes are pending.")


def audit(parser: Parser, arguments: list[str]) -> int:
    parser.add_scope()
    options = parser.parse_args(arguments)
    columns = {
        "TIME": "time",
        "ACTION": "action",
        "SESSION": "sessionId",
        "PROVIDER": "provider",
        "CONVERSATION": "remoteConversationId",
        "DETAIL": "detail",
    }
    return _show(options, call("audit", scope_of(options))["entries"], columns, "The audit log is empty.")


def models(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("profile")
    parser.add_json()
    options = parser.parse_args(arguments)
    rows = call("models", {"profile": options.profile})["models"]
    return _show(options, rows, {"MODE": "id", "TITLE": "title"}, "The account lists no modes.")
