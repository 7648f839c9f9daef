"""`tabwire ask`: one turn."""

import json
import os
import signal
import stat
import sys

from tabwire.cli.ask_screen import MarkdownScreen, PlainScreen
from tabwire.cli.progress import Progress
from tabwire.cli.terminal import Parser, complain, scope_of, show_json, tell, write_json
from tabwire.contract.text import decode_text
from tabwire.ipc.client import Connection, DaemonUnavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from typing import Any

_LONGEST_INPUT = 12 * 2**20
_EXIT_CODES = {"rejected_before_send": 3, "delivery_unknown": 4}


def ask(parser: Parser, arguments: list[str]) -> int:
    parser.usage = "%(prog)s [OPTIONS] PROFILE [TEXT]\n       %(prog)s [OPTIONS] -c [PROFILE] [TEXT]"
    parser.add_argument("profile", nargs="?", help="doubao, deepseek, gemini, or your own; PROFILE:MODE picks a mode")
    parser.add_argument("text", nargs="?", help="the message; piped input is added to it, and - is that input alone")
    parser.add_session_options()
    parser.add_argument("--request-id", help="repeating a request with this id never sends it twice")
    parser.add_argument("--conversation", metavar="ID", help="the conversation, or its URL, that the session must have")
    parser.add_argument("--reply-to", metavar="MSG", help="quote this message of the conversation")
    parser.add_argument("--attach", metavar="FILE", action="append", default=[], help="send a file; repeatable")
    parser.add_argument("--max-wait", metavar="SECONDS", type=float, help="refuse at once if pacing would take longer")
    parser.add_argument("--raw", action="store_true", help="do not render Markdown, even on a terminal")
    parser.add_scope()
    options = _parsed(parser, arguments)
    try:
        if options.latest:
            _continue_latest(options)
        data = _input() if _takes_input(options) else b""
        if len(data) > _LONGEST_INPUT:
            return _refuse(options, "prompt_too_long", f"The prompt is too long: over {_LONGEST_INPUT:,} bytes.", 3)
        piped = decode_text(data)
        # An argument that was not UTF-8 cannot be encoded again.
        f"{options.text}{options.system}".encode()
    except UnicodeError:
        return _refuse(options, "invalid_request", "The prompt is not Unicode text. Save it as UTF-8.", 2)
    except DaemonUnavailable as error:
        return _refuse(options, "storage_error", str(error), 3)
    if options.text is None and not piped.strip():
        parser.error("the following arguments are required: text")
    try:
        return _converse(options, _message(options.text, piped))
    except DaemonUnavailable as error:
        return _refuse(options, "storage_error", str(error), 3)


def _parsed(parser: Parser, arguments: list[str]) -> Namespace:
    """Options can stand between the two words. argparse's own way of allowing that loses a leading --."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_intermixed_args(arguments[:end])
    words = [word for word in (options.profile, options.text) if word is not None] + arguments[end + 1 :]
    if len(words) > 2:
        parser.error(f"unrecognized arguments: {' '.join(words[2:])}")
    if not words and not options.latest:
        parser.error("the following arguments are required: profile, text")
    options.profile, options.text = [*words, None, None][:2]
    return options


def _continue_latest(options: Namespace) -> None:
    from tabwire.cli.latest import latest_session, plain_name, providers_by_profile

    if options.profile and options.text is None and plain_name(options.profile) not in providers_by_profile():
        options.profile, options.text = None, options.profile
    options.session, options.profile = latest_session(scope_of(options), options.profile)
    tell(f"Continuing {options.session} on {options.profile}.")


def _takes_input(options: Namespace) -> bool:
    """Programs leave their standard input open, and Node gives its children a socket: neither would ever end."""
    if sys.stdin is None or options.text == "-":
        return sys.stdin is not None
    kind = os.fstat(0).st_mode
    return not options.json and (stat.S_ISFIFO(kind) or stat.S_ISREG(kind))


def _input() -> bytes:
    if os.isatty(0):
        return sys.stdin.buffer.read(_LONGEST_INPUT + 1)
    progress = Progress("Reading standard input")
    try:
        return sys.stdin.buffer.read(_LONGEST_INPUT + 1)
    finally:
        progress.end()


def _message(given: str | None, piped: str) -> str:
    if given in (None, "-"):
        return piped
    assert given is not None
    if not piped.strip():
        return given
    tell(f"Sending the prompt with {len(piped):,} characters from standard input.")
    # The input comes second: a page trims a message's edges, which would cost code its first indent.
    return f"{given}\n\n{piped}"


def _refuse(options: Namespace, reason: str, cause: str, code: int) -> int:
    """For what never reaches the daemon. A program still gets its closing event."""
    message = f"{cause} Nothing was sent."
    if options.json:
        from tabwire.contract.errors import Reason, Refusal
        from tabwire.contract.events import SendResult

        result = SendResult.refused(options.request_id, Refusal(Reason(reason), message))
        show_json({"id": "1", "event": result.event, "data": result.model_dump(mode="json")})
    return complain(message, code)


def _converse(options: Namespace, text: str) -> int:
    request_id = os.urandom(16).hex() if options.request_id is None else options.request_id
    # Made from the request's id, so that a repeat names the same session.
    session = f"ask-{options.request_id or request_id[:8]}" if options.session is None else options.session
    conversation = options.conversation
    params = {
        "profile": options.profile,
        "sessionId": session,
        "sendRequestId": request_id,
        "firstAttempt": options.request_id is None,
        "client": "ask",
        "maxWaitSeconds": options.max_wait,
        "text": text,
        "system": options.system,
        "temporary": options.temporary,
        "providerConversation": None if conversation is None else {"remoteConversationId": conversation},
        "replyToMessageId": options.reply_to,
        "attachments": options.attach,
        "mode": options.mode,
    }
    if options.session is None:
        tell(f"Session: {session}")
    daemon = Connection.open("stdio")
    daemon.send({"id": "1", "method": "send", "params": scope_of(options) | params})

    def cancel(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        daemon.send({"id": "cancel", "method": "cancel", "params": scope_of(options) | {"sendRequestId": request_id}})

    signal.signal(signal.SIGINT, cancel)
    if not (result := _show_the_turn(daemon, options)):
        return complain(f"The daemon stopped. To find out what happened, repeat this with --request-id {request_id}", 4)
    if result["message"]:
        complain(result["message"])
    if result.get("finish") == "complete":
        return 0
    return _EXIT_CODES.get(result.get("status", ""), 5 if "text" in result else 3)


def _show_the_turn(daemon: Connection, options: Namespace) -> dict[str, Any] | None:
    """Returns its closing event. The renderer is loaded only now, while the site is at work."""
    rendered = os.isatty(1) and not options.raw
    screen = None if options.json else MarkdownScreen() if rendered else PlainScreen()
    try:
        for line in daemon:
            message = json.loads(line)
            if message["id"] == "cancel":
                continue
            if screen:
                screen.show(message["event"], message["data"])
            else:
                write_json(line.decode())
            if message["event"] in ("send.result", "error"):
                return dict(message["data"])
        return None
    finally:
        if screen:
            screen.close()
