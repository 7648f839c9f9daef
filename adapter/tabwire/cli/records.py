"""The commands that read what tabwire has: sessions, their turns, the audit log and an account's modes."""

from tabwire.cli.methods import call
from tabwire.cli.tables import SESSION_COLUMNS, add_limit, limit_of, local_time, short_title, show_rows
from tabwire.cli.terminal import Parser, scope_of, show_json, tell, write_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tabwire.cli.tables import Columns


def sessions(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument(
        "--all", action="store_true", help="include deleted and never sent sessions, and old conversations"
    )
    add_limit(parser)
    parser.add_scope()
    options = parser.parse_args(arguments)
    result = call("sessions", scope_of(options) | {"all": options.all, "limit": limit_of(options)})
    show_rows(options, result["sessions"], SESSION_COLUMNS, "No sessions.", result.get("more"))
    for row in result["sessions"]:
        if "message" in row:
            tell(f"{row['sessionId']}: the remote delete failed. {row['message']}")
    return 0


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
    on_several_sites = len({message["provider"] for message in result["messages"]}) > 1
    for message in result["messages"]:
        about = filter(None, (message["provider"] * on_several_sites, message["id"], message.get("status")))
        files = [
            *(f"Attached: {path}" for path in message["attachments"]),
            *(f"Image: {path}" for path in message["images"]),
        ]
        write_text("\n".join([f"{message['role']} ({', '.join(about)}):", message["text"], *files]) + "\n\n")
    return 0


def search(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("text", nargs="+", help="words that a turn must all hold, in its message or its answer")
    add_limit(parser)
    parser.add_scope()
    options = parser.parse_args(arguments)
    result = call("search", scope_of(options) | {"text": " ".join(options.text), "limit": limit_of(options)})
    columns: Columns = {
        "SESSION": "sessionId",
        "TIME": lambda row: local_time(row["time"]),
        "TITLE": short_title,
        "FROM": "role",
        "TEXT": "excerpt",
    }
    show_rows(options, result["matches"], columns, "No stored turn holds that.")
    if result["hasMore"]:
        tell("There are more. To see them, raise --limit.")
    return 0


def rebind(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("session")
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--new", action="store_true", help="the next message starts a fresh conversation")
    target.add_argument("--to", metavar="ID", help="adopt this conversation (needs allow_adopt in the profile)")
    parser.add_scope()
    options = parser.parse_args(arguments)
    result = call("rebind", scope_of(options) | {"sessionId": options.session, "remoteConversationId": options.to})
    return show_rows(options, result["sessions"], SESSION_COLUMNS, "No sessions.")


def audit(parser: Parser, arguments: list[str]) -> int:
    add_limit(parser)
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
    result = call("audit", scope_of(options) | {"limit": limit_of(options)})
    return show_rows(options, result["entries"], columns, "The audit log is empty.", result.get("more"))


def models(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("profile")
    parser.add_json()
    options = parser.parse_args(arguments)
    rows = call("models", {"profile": options.profile})["models"]
    return show_rows(options, rows, {"MODE": "id", "TITLE": "title"}, "The account lists no modes.")
