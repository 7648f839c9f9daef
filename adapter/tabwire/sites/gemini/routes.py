"""Gemini's page sends through the WebChannel, one channel per turn, or through StreamGenerate.

The channel's URLs hold credentials, so nothing here keeps or reports one.
"""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import parse_qsl, quote, urlencode

from playwright.async_api import Response

from tabwire.browser.uploads import UploadProtocol, upload_refused
from tabwire.browser.wire import Request
from tabwire.contract.errors import Reason, Refusal, changed
from tabwire.sites.gemini import facts
from tabwire.sites.gemini.decoder import GeminiStream
from tabwire.sites.gemini.driver import GeminiDriver, Model
from tabwire.sites.gemini.fields import Array, Fields, Protobuf
from tabwire.sites.gemini.rows import result_of, rows_in
from tabwire.sites.model import Claim, Verdict
from tabwire.sites.protocol import ComposerRoute, Outgoing
from tabwire.sites.reply import Reply
from tabwire.sites.shapes import load, number_at, text_at


def _form(request: Request) -> dict[str, str]:
    return dict(parse_qsl(request.body.decode(errors="replace")))


def _is_legacy(request: Request) -> bool:
    return request.url.path.endswith(facts.STREAM_GENERATE)


def _channel_messages(request: Request) -> Iterator[tuple[int, Fields]]:
    """Each message of a POST, with its position in the channel."""
    form = _form(request)
    for key, data in form.items():
        if position := re.fullmatch(r"req(\d{1,4})___data__", key):
            message = Array(load(data, "send")) if data.startswith("[") else Protobuf.from_base64(data, "send")
            yield (number_at(form, "ofs") or 0) + int(position[1]), message


def harmless(request: Request) -> bool:
    """Between turns the page may still listen to, finish and close the last turn's channel."""
    if _is_legacy(request) or "SID=" not in request.url.query:
        return False
    return all(message.at(facts.END_OF_TURN) for _, message in _channel_messages(request))


class PageRoute(ComposerRoute[GeminiDriver]):
    def __init__(self, driver: GeminiDriver, outgoing: Outgoing) -> None:
        super().__init__(driver, outgoing)
        self._model: Model | None = None
        self._opened = False
        self._setups: dict[str, Fields] = {}
        self._prompt: tuple[str, int] | None = None
        self._legacy = False

    async def choose_mode(self, mode: str) -> None:
        self._model = await self.driver.model(mode)
        labels = await self.driver.labels()
        await self.driver.mode_control.choose(labels, self._model.id, insist=self.outgoing.insist == "mode")

    def upload_protocol(self) -> UploadProtocol:
        return UploadProtocol((facts.UPLOAD_HOST,), _upload_accepted)

    def judge(self, request: Request) -> Claim | Verdict:
        if _is_legacy(request):
            self._legacy = True
            inner = Array(load(text_at(load(_form(request).get("f.req", ""), "send"), 1), "send"))
            model = text_at(load(request.headers.get(facts.MODEL_HEADER, "[]"), "send"), 4)
            return self._claim(inner.text(facts.REQUEST_TEXT), inner, model)
        query = dict(parse_qsl(request.url.query))
        if not (channel := query.get("SID")):
            return self._judge_open(request)
        if request.method == "GET":
            # A listen that precedes this turn's open belongs to the last turn.
            return Verdict.TAP if self._opened else Verdict.PASS
        verdicts = [self._judge_message(channel, *numbered) for numbered in _channel_messages(request)]
        sends = [verdict for verdict in verdicts if verdict is not Verdict.PASS]
        return Verdict.BLOCK if len(sends) > 1 else next(iter(sends), Verdict.PASS)

    async def amended_url(self, request: Request) -> str | None:
        """Sources disagree on whether cookies alone open a channel as the account. With `Authorization` none does."""
        query = dict(parse_qsl(request.url.query))
        if _is_legacy(request) or "SID" in query:
            return None
        lines = query.get("$httpHeaders", "").splitlines()
        told = [*lines, *_form(request).get("headers", "").splitlines(), *map(":".join, request.headers.items())]
        given = {name.lower() for name, _, value in (line.partition(":") for line in told) if value.strip()}
        if "authorization" in given:
            return None
        headers = await self.driver.authorization()
        lines += (f"{name}:{value}" for name, value in headers.items() if name.lower() not in given)
        query["$httpHeaders"] = "".join(f"{line}\r\n" for line in lines)
        return request.url._replace(query=urlencode(query, quote_via=quote)).geturl()

    def answers(self, request: Request) -> bool:
        return _is_legacy(request)

    def decoder(self, reply: Reply, status: int, headers: Mapping[str, str]) -> GeminiStream:
        return GeminiStream(reply)

    def redirected(self, location: str) -> Refusal | None:
        if facts.HUMAN_CHECK in location:
            return Refusal(Reason.VERIFICATION_REQUIRED, "The site asks for a human check.", code=302)
        return None

    def patience(self, reply: Reply) -> float:
        return 0 if self._legacy else facts.RELISTEN_SECONDS

    def _judge_open(self, request: Request) -> Verdict:
        if any(_channel_messages(request)):
            raise changed("send", "the page put a message into the channel's opening")
        self._opened = True
        return Verdict.PASS

    def _judge_message(self, channel: str, position: int, message: Fields) -> Claim | Verdict:
        if message.at(facts.SETUP_REQUEST):
            self._setups[channel] = message
            return Verdict.PASS
        if message.at(facts.END_OF_TURN):
            return Verdict.PASS
        if (channel, position) == self._prompt:
            return Verdict.RETRY
        if not (setup := self._setups.get(channel)) or not message.at(facts.PROMPT):
            raise changed("send", "the page sent a message on the channel that cannot be checked")
        self._prompt = self._prompt or (channel, position)
        return self._claim(
            message.text(facts.PROMPT_TEXT), setup.at(facts.SETUP_REQUEST), setup.text(facts.SETUP_MODEL)
        )

    def _claim(self, text: str, inner: Fields, model_id: str) -> Claim:
        wanted = self._model
        right_model = not wanted or (
            model_id == wanted.id if model_id else inner.number(facts.REQUEST_MODE) == wanted.mode
        )
        return Claim(
            text=text,
            conversation_id=inner.id(facts.CHANNEL_CONVERSATION) or inner.id(facts.LEGACY_CONVERSATION),
            # A temporary chat could be neither continued nor deleted.
            right_mode=right_model and not inner.number(facts.TEMPORARY),
            files=len(inner.each(facts.REQUEST_FILES)),
            parent_id=inner.id(facts.PARENT_CANDIDATE),
        )


async def _upload_accepted(response: Response) -> bool:
    processed = facts.PROCESS_FILE in response.url
    if (processed or facts.UPLOAD_HOST in response.url) and not response.ok:
        raise upload_refused(f"HTTP {response.status}")
    if not processed:
        return False
    try:
        lines = (await response.body()).split(b"\n")
        results = [result_of(row, "upload") for line in lines for row in rows_in(line, "upload")]
    except Refusal as refusal:
        raise upload_refused(f"code {refusal.code}") from None
    return any(result is not None for result in results)
