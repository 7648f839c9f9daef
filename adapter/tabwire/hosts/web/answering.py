"""From a question to the pieces of its answer, for either API."""

import json
import mimetypes
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple
from uuid import uuid4

from starlette.requests import Request

from tabwire.contract.append_only import AppendOnly
from tabwire.contract.events import Citation, Finish, Media, SendResult, Status, TextDelta, TextReplaced, ThinkingDelta
from tabwire.contract.profile import Profile
from tabwire.contract.requests import Scope, Send, SessionRef, parse
from tabwire.contract.transcripts import ASIDE, Asking, Message, Place, Started, ToolCall
from tabwire.core.service import Core
from tabwire.hosts.web import openclaw, side_calls, wording
from tabwire.hosts.web.calls import CallSplitter
from tabwire.hosts.web.failures import NOT_RETRIED, Failure, bad_request, outcome
from tabwire.hosts.web.question import Question
from tabwire.hosts.web.reading import Unfit, calls_in, json_in
from tabwire.hosts.web.records import profile_and_mode
from tabwire.sites.catalog import SITES

_SESSION_HEADERS = ("x-session-id", "x-session-affinity", "session_id")
_CUT_SHORT = (Finish.TRUNCATED, Finish.CANCELLED)


class Delta(NamedTuple):
    kind: Literal["text", "thinking"]
    text: str


class Image(NamedTuple):
    media_type: str
    data: str


@dataclass(frozen=True)
class Answer:
    """The last piece. `text` is the authority, whatever was streamed."""

    text: str
    thinking: str = ""
    finish: Finish = Finish.COMPLETE
    calls: list[ToolCall] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    citations: list[Citation] = field(default_factory=list)
    outcome: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Answering:
    """`pieces` ends with an `Answer`, or raises a `Failure`."""

    id: str
    session_id: str | None
    pieces: AsyncIterator[Delta | Answer]


async def ask(core: Core, scope: Scope, request: Request, question: Question) -> Answering:
    profile, mode = profile_and_mode(core, question.model)
    if title := side_calls.title_for(question):
        return Answering(uuid4().hex, None, _at_once(title))
    question, aside = openclaw.without_additions(question, profile), side_calls.is_aside(question)
    if not _has_content(question.messages[-1]):
        raise bad_request("The last message is empty (or only white space), so there is nothing to send.")
    settings = [mode, question.reply_to, wording.briefings(question), list(wording.demands(question))]
    asking = Asking(
        scope=scope,
        profile=profile.name,
        messages=question.messages,
        system=question.system,
        settings=json.dumps(settings),
        hint=ASIDE if aside else _hint(request, question),
        previous=question.previous,
        idempotency_key=request.headers.get("idempotency-key") or None,
        says_it_retries=request.headers.get("x-stainless-retry-count", "0") != "0",
    )
    started = await core.transcripts.start(asking, partial(_compose, scope, profile, mode, question, aside))
    send = started.send
    return Answering(send.send_request_id or "", send.session_id, _attended(core, request, question, started))


def saved_images(media: list[Media]) -> list[Image]:
    """A network caller gets the bytes, never the path."""
    images = []
    for path in (Path(item.path) for item in media if item.path):
        # The session may have been deleted meanwhile.
        with suppress(OSError):
            images.append(Image(mimetypes.guess_type(path)[0] or "image/png", b64encode(path.read_bytes()).decode()))
    return images


def _has_content(message: Message) -> bool:
    return bool(message.role == "tool" or message.files or message.text.strip())


def _hint(request: Request, question: Question) -> str | None:
    given = next(filter(None, map(request.headers.get, _SESSION_HEADERS)), None)
    return (
        parse(SessionRef, {"sessionId": _header_text(given)}).session_id if given else openclaw.session_hint(question)
    )


def _header_text(value: str) -> str:
    return value.encode("latin-1").decode(errors="replace")


def _compose(
    scope: Scope, profile: Profile, mode: str | None, question: Question, aside: bool, place: Place
) -> tuple[Send, dict[str, str]]:
    text, told = wording.message_for(question, place)
    fields = {
        "profile": profile.name,
        "sessionId": place.session_id,
        "sendRequestId": place.send_request_id,
        "text": place.text or text,
        "system": question.system or None,
        "mode": mode,
        "client": "http",
        "sideCall": aside,
        "replyToMessageId": question.reply_to,
        "attachments": wording.files_for(question.messages[place.known :], SITES[profile.provider].max_files),
    }
    return parse(Send, scope.model_dump() | fields), told


async def _at_once(text: str) -> AsyncIterator[Delta | Answer]:
    yield Delta("text", text)
    yield Answer(text)


async def _attended(
    core: Core, request: Request, question: Question, started: Started
) -> AsyncIterator[Delta | Answer]:
    async with started.attendance:
        async for piece in _pieces(core, request, question, started):
            yield piece


async def _pieces(core: Core, request: Request, question: Question, started: Started) -> AsyncIterator[Delta | Answer]:
    shown, splitter = AppendOnly(), CallSplitter()
    # Text that may yet prove unfit is not shown.
    live = not (question.json or question.must_call)
    citations: list[Citation] = []
    media: list[Media] = []
    async for event in started.events:
        if isinstance(event, ThinkingDelta):
            yield Delta("thinking", event.text)
        elif isinstance(event, TextDelta | TextReplaced) and live:
            show = shown.delta
            if isinstance(event, TextReplaced):
                show, splitter = shown.replaced, CallSplitter()
            if text := show(splitter.feed(event.text) if question.allowed else event.text):
                yield Delta("text", text)
        elif isinstance(event, Citation):
            citations.append(event)
        elif isinstance(event, Media):
            media.append(event)
        elif isinstance(event, SendResult):
            answer = None
            try:
                answer = _answer(question, started.send.session_id, event)
            finally:
                if event.status is Status.CONFIRMED_SENT and not await request.is_disconnected():
                    said = Message("assistant", answer.text, calls=answer.calls) if answer else None
                    calls = {call.id: call.name for call in answer.calls} if answer else {}
                    await core.transcripts.delivered(started, said, {"calls": json.dumps(calls)})
            if text := shown.final(answer.text):
                yield Delta("text", text)
            facts = answer.outcome | {"unsavedImages": [item.url for item in media if item.url]}
            yield replace(answer, images=saved_images(media), citations=citations, outcome=facts)


def _answer(question: Question, session_id: str, result: SendResult) -> Answer:
    finish, text, calls = result.finish, result.text, []
    if result.status is not Status.CONFIRMED_SENT or not finish or (finish in _CUT_SHORT and not text):
        raise Failure.of_result(session_id, result)
    splitter = CallSplitter()
    if question.allowed:
        text = splitter.feed(text) + splitter.close()
    if finish is Finish.COMPLETE:
        try:
            calls = calls_in(splitter.calls, question, result.send_request_id or "")
            text = json_in(text, question) if question.json and not calls else text
        except Unfit as unfit:
            message = f"{unfit.problem}. The message was sent. To have the model try again, add a message that says so."
            facts = outcome(session_id, result) | {"text": result.text}
            raise Failure(NOT_RETRIED, unfit.code, message, tabwire=facts) from None
    return Answer(text, result.thinking, finish, calls, outcome=outcome(session_id, result))
