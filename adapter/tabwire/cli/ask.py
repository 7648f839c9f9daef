"""`tabwire ask`: one turn."""

from __future__ import annotations

import json
import os
import signal
import sys

from tabwire.cli.progress import Progress
from tabwire.cli.terminal import Parser, complain, scope_of, show_json, tell, write_json, write_text
from tabwire.contract.answer import Answer
from tabwire.contract.text import decode_text
from tabwire.ipc.client import Connection, DaemonUnavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from typing import Any

_LONGEST_INPUT = 12 * 2**20
_EXIT_CODES = {"rejected_before_send": 3, "delivery_unknown": 4}


def ask(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("profile", help="doubao, deepseek, gemini, or a profile of your own")
    parser.add_argument("text", help="the message; - reads it from standard input")
    parser.add_argument("--session", help="the session to continue (default: a new one)")
    parser.add_argument("--request-id", help="repeating a request with this id never sends it twice")
    parser.add_argument("--conversation", metavar="ID", help="the conversation that the session must be bound to")
    parser.add_argument("--reply-to", metavar="MSG", help="quote this message of the conversation")
    parser.add_argument("--attach", metavar="FILE", action="append", default=[], help="send a file; repeatable")
    parser.add_argument("--mode", help="one of those that tabwire models lists")
    parser.add_argument("--max-wait", metavar="SECONDS", type=float, help="refuse at once if pacing would take longer")
    parser.add_scope()
    options = parser.parse_args(arguments)
    data = sys.stdin.buffer.read(_LONGEST_INPUT + 1) if options.text == "-" else None
    if data and len(data) > _LONGEST_INPUT:
        return _refuse(options, "prompt_too_long", f"The prompt is too long: over {_LONGEST_INPUT:,} bytes.", 3)
    try:
        text = options.text.encode().decode() if data is None else decode_text(data)
    except UnicodeError:
        return _refuse(options, "invalid_request", "The prompt is not Unicode text. Save it as UTF-8.", 2)
    try:
        return _converse(options, text)
    except DaemonUnavailable as error:
        return _refuse(options, "storage_error", str(error), 3)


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
        "providerConversation": None if conversation is None else {"remoteConversationId": conversation},
        "replyToMessageId": options.reply_to,
        "attachments": options.attach,
        "mode": options.mode,
    }
    if options.session is None:
        tell(f"Session: {session}")
    daemon = Connection.open("stdio")
    screen = None if options.json else _Screen()
    daemon.send({"id": "1", "method": "send", "params": scope_of(options) | params})

    def cancel(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        daemon.send({"id": "cancel", "method": "cancel", "params": scope_of(options) | {"sendRequestId": request_id}})

    signal.signal(signal.SIGINT, cancel)
    for line in daemon:
        message = json.loads(line)
        if message["id"] == "cancel":
            continue
        event, data = message["event"], message["data"]
        if screen:
            screen.show(event, data)
        else:
            write_json(line.decode())
        if event in ("send.result", "error"):
            if data["message"]:
                complain(data["message"])
            return (
                0
                if data.get("finish") == "complete"
                else _EXIT_CODES.get(data.get("status"), 5 if "text" in data else 3)
            )
    return complain(f"The daemon stopped. To find out what happened, repeat this with --request-id {request_id}", 4)


class _Screen:
    """The answer goes to standard output; everything else to standard error."""

    def __init__(self) -> None:
        self._progress = Progress("Waiting for the answer")
        self._answer = Answer()
        self._mid_line = False

    def show(self, event: str, data: dict[str, Any]) -> None:
        self._write(self._answer.take_json(event, data))
        if event == "run.waiting":
            self._progress.waiting(data)
        elif event == "thinking.delta":
            self._progress.now("Thinking")
        elif event in ("send.result", "error"):
            self._progress.end()
            self._write("\n" * self._mid_line)
            for source in self._answer.distinct_sources:
                tell(f"Source: {source.title} <{source.url}>")
            for image in self._answer.images:
                tell(f"Image: {image.path or image.url}")

    def _write(self, text: str) -> None:
        if text:
            self._progress.end()
            write_text(text)
            self._mid_line = not text.endswith("\n")
