"""Gemini's direct calls, all through batchexecute."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from tabwire.browser.tab import script
from tabwire.contract.errors import Reason, Refusal, changed
from tabwire.contract.results import Mode
from tabwire.contract.validation import nearest
from tabwire.sites.gemini import facts
from tabwire.sites.gemini.fields import Array, Fields
from tabwire.sites.gemini.markup import GrowingText
from tabwire.sites.gemini.payload import read_candidate
from tabwire.sites.gemini.rows import result_of, rows_in
from tabwire.sites.model import RECENT, Identity, Message, Transcript, coded_refusal, http_refusal, signed_out
from tabwire.sites.protocol import Driver
from tabwire.sites.reply import Image, Reply
from tabwire.sites.shapes import encodable, id_at

_CALL = script(__file__, "call.js")
_AUTHORIZATION = script(__file__, "authorization.js")
_FINE, _SIGNED_OUT = (None, 1000), 1016


@dataclass(frozen=True)
class Model:
    id: str
    mode: int | None
    # The short name, the title and the subtitle: the site has swapped them about.
    labels: tuple[str, ...]


class GeminiDriver(Driver):
    _models: list[Model] | None = None
    _account: str | None = None

    async def identity(self) -> Identity:
        status = await self._rpc("identity", facts.STATUS, [])
        code = status.number((14,))
        if code == _SIGNED_OUT:
            raise signed_out()
        self._models = [
            Model(
                row.text((0,)),
                row.number((17,)),
                tuple(filter(None, (row.text((at,)) for at in (1, 11, 12)))),
            )
            for row in status.each((15,))
        ]
        # The page's token is tied to its account, so a call that succeeds confirms the page's id.
        account = self._account or (await self._rpc("identity", facts.PROFILE, facts.PROFILE_QUERY)).id((0, 0, 2, 0))
        if not account:
            raise signed_out()
        return Identity(account, None if code in _FINE else coded_refusal(code, facts.ERRORS))

    async def history(self, conversation_id: str, last: int | None) -> Transcript | None:
        count = -(-last // 2) if last else facts.TURNS_PER_PAGE
        turns: list[Fields] = []
        cursor = None
        while True:
            try:
                page = await self._rpc("history", facts.READ, [conversation_id, count, cursor, 1, [1], [4], None, 1])
            except Refusal as refusal:
                if refusal.code == facts.NOT_FOUND:
                    return None
                raise
            turns += page.each((0,))
            cursor, previous = page.text((1,)), cursor
            if last or not cursor or cursor == previous:
                return Transcript([message for turn in turns[::-1] for message in _messages(turn)], not cursor)

    async def recent(self) -> list[str]:
        listing = await self._rpc("list", facts.LIST, [RECENT, None, [0, None, 1]])
        return list(filter(None, (row.id((0,)) for row in listing.each((2,)))))

    async def delete(self, conversation_id: str) -> None:
        try:
            await self._rpc("delete", facts.DELETE, [conversation_id])
        except Refusal as refusal:
            if refusal.code != facts.NOT_FOUND:
                raise

    async def ask_to_stop(self, conversation_id: str, reply: Reply) -> None:
        assert reply.ack
        # The channel's finish message comes first, and only the page can send it.
        await self.composer.stop()
        if reply.stop_token:
            await self._rpc("stop", facts.STOP, [[conversation_id, reply.ack.message_id], [reply.stop_token]])

    async def image_urls(self, image: Image, reply: Reply) -> list[str]:
        urls = [re.sub(r"=s\d+-rj$", "", image.url) + facts.LARGEST_PREVIEW, image.url]
        if reply.ack and image.id:
            wanted = [[None, None, None, [*[None] * 5, ""]], [image.id, 0], None, [19, ""], *[None] * 5, ""]
            turn = [reply.ack.message_id, reply.reply_id, reply.ack.conversation_id, None, ""]
            with suppress(Refusal):
                original = await self._rpc("image", facts.ORIGINAL_IMAGE, [wanted, turn, 1, 0, 1])
                urls.insert(0, original.text((0,)) + facts.ORIGINAL_SIZE)
        return urls

    async def authorization(self) -> dict[str, str]:
        """The headers by which the channel knows the page's account."""
        if headers := await self.tab.run(_AUTHORIZATION, None):
            return dict(headers)
        raise Refusal(Reason.LOGIN_REQUIRED, "The page would have sent the message as a guest.")

    async def modes(self) -> list[Mode]:
        models = await self.models()
        named = [(name, _by_mode(models, name)) for name in facts.MODE_NUMBERS]
        listed = [*named, *((model.id, model) for model in models)]
        return [Mode(id=name, title=", ".join(dict.fromkeys(model.labels))) for name, model in listed if model]

    async def rehearse_modes(self) -> None:
        await self.mode_control.offered(await self.labels())

    async def labels(self) -> dict[str, tuple[str, ...]]:
        """The site gives them in the account's language."""
        return {model.id: model.labels for model in await self.models()}

    def path_of(self, conversation_id: str | None) -> str:
        # The site moves a page whose account index is dead to another one.
        index = re.match(rf"{re.escape(facts.ORIGIN)}/u/(\d+)", self.tab.page.url)
        return urlsplit(self.site.url(conversation_id, int(index[1]) if index else 0)).path

    async def models(self) -> list[Model]:
        if self._models is None:
            await self.identity()
        return self._models or []

    async def model(self, mode: str) -> Model:
        """By id, by any of its labels, or by one of the general names."""
        models, wanted = await self.models(), mode.casefold()
        exact = (model for model in models if wanted in (name.casefold() for name in (model.id, *model.labels)))
        if found := next(exact, None) or _by_mode(models, wanted):
            return found
        hint = nearest(mode, (offered.id for offered in await self.modes()))
        raise Refusal(Reason.INVALID_REQUEST, f"This Gemini account offers no mode '{mode}': {hint}")

    async def _rpc(self, step: str, rpc: str, arguments: object) -> Fields:
        request = {"origin": facts.ORIGIN, "rpc": rpc, "args": json.dumps(arguments, separators=(",", ":"))}
        response = await self.tab.run(_CALL, request)
        if response.get("elsewhere") == "sorry":
            raise Refusal(Reason.VERIFICATION_REQUIRED, "The site asks for a human check.")
        # A redirect has status 0. Loading the page afresh shows whether it is to a sign-in or a human check.
        if response.get("status", 0) in (0, 403, 405):
            raise signed_out()
        self._account = id_at(response, "account")
        for line in response["text"].split("\n"):
            for row in rows_in(line, step):
                if (result := result_of(row, step)) is not None:
                    return Array(result)
        if response["status"] != 200:
            raise http_refusal(response["status"])
        raise changed(step, "the site's answer holds no result")


def _by_mode(models: list[Model], name: str) -> Model | None:
    return next((model for mode in facts.MODE_NUMBERS.get(name, ()) for model in models if model.mode == mode), None)


def _messages(turn: Fields) -> list[Message]:
    if not (turn_id := turn.id((0, 1))):
        raise changed("history", "a turn has no id")
    question = Message(turn_id, "user", encodable(turn.text((2, 0, 0))), time=turn.number((4, 0)))
    candidates = turn.each((3, 0))
    if not candidates:
        return [question]
    chosen = next((one for one in candidates if one.id(facts.CANDIDATE_ID) == turn.id((3, 3))), candidates[0])
    reply = Reply()
    # A stored answer can lack its state.
    read_candidate(chosen, reply, GrowingText() if chosen.number(facts.STATE) == facts.GENERATING else None)
    answer = Message(
        id=reply.reply_id or turn_id,
        role="assistant",
        text=reply.text,
        thinking=reply.thinking,
        finish=reply.finish,
        images=reply.images,
        citations=reply.citations,
    )
    return [question, answer]
