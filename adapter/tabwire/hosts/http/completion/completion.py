"""From a question to its answer: the turn, a fresh conversation if that proves unusable, and repairs."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack
from typing import Any, Self
from uuid import uuid4

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Finish, SendResult, Status
from tabwire.contract.requests import Send, parse
from tabwire.contract.transcripts import Asking, Message, Place, Started, ToolCall, tokens_in
from tabwire.core.service import Core, as_refusal
from tabwire.hosts.clients.titles import title_for
from tabwire.hosts.http.completion import models, wording
from tabwire.hosts.http.completion.failures import NOT_RETRIED, Failure, bad_request, outcome
from tabwire.hosts.http.completion.judging import Judged, judge
from tabwire.hosts.http.completion.parking import Parked
from tabwire.hosts.http.completion.pieces import Answer, Delta, Piece, Usage, saved_images
from tabwire.hosts.http.completion.question import Question
from tabwire.hosts.http.completion.showing import Showing
from tabwire.sites.catalog import SITES

_UNUSABLE = (Reason.CONVERSATION_MISSING, Reason.CONVERSATION_FULL, Reason.BINDING_CONFLICT)
_NO_SUCH_MODE = (Reason.INVALID_REQUEST, Reason.SEND_NOT_SUPPORTED)


class Completion:
    """Entering admits the turn. Leaving says that the caller has gone, which drops what is not yet released.

    Entering and `pieces` raise only `Failure`.
    """

    def __init__(self, core: Core, question: Question) -> None:
        self._core = core
        self._question = question
        self._profile = models.profile_of(core, question.model)
        self._site = SITES[self._profile.provider]
        self._closing = AsyncExitStack()
        self._parked = Parked(question.messages, core.home, self._closing)
        self._title: str | None = None
        self.input_tokens = question.tokens()
        self.id, self.session_id = uuid4().hex, ""

    async def __aenter__(self) -> Self:
        question = self._question
        try:
            first, last = question.messages[0], question.messages[-1]
            if not (last.role == "tool" or last.files or last.text.strip()):
                raise bad_request("The last message is empty (or only white space), so there is nothing to send.")
            if len(question.system) > self._site.prompt_limit:
                limit = f"{self._site.prompt_limit:,} {self._site.prompt_unit}"
                raise Refusal(Reason.PROMPT_TOO_LONG, f"The system text alone is over the site's limit of {limit}.")
            self._title = (
                None if question.tools else title_for(question.system, first.text, last.text, question.json_name)
            )
            del first, last
            if not self._title:
                self._mode = await models.mode_for(self._core, question, self._profile)
                await self._start(None)
        except BaseException as error:
            await self._closing.aclose()
            raise self._failure(error) if isinstance(error, Exception) else error from None
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._closing.aclose()

    async def pieces(self) -> AsyncIterator[Piece]:
        """They end with an `Answer`."""
        if self._title:
            yield Delta("text", self._title)
            yield Answer(self._title, usage=Usage(self.input_tokens, tokens_in(self._title)))
            return
        showing, repairs, renewed, written = Showing(self._question), 0, False, ""
        try:
            while True:
                async for event in self._turn.events:
                    if piece := showing.piece_of(event):
                        yield piece
                assert isinstance(event, SendResult)
                result = event
                if result.reason in _UNUSABLE and self._may_renew(result) and not renewed:
                    await self._start(self._turn)
                    repairs, renewed = 0, True
                    continue
                if result.reason in _NO_SUCH_MODE and self._mode_is_our_choice(result) and not repairs:
                    self._mode = None
                    await self._start(None)
                    continue
                judged, written = await self._judged(result, repairs), written + result.text
                if not judged.problem:
                    break
                showing.set_aside(judged.text)
                await self._repair(judged, result, repairs := repairs + 1, written)
            answer = self._answer(judged, result, showing)
            said = Message("assistant", answer.text, calls=answer.calls)
            await self._core.transcripts.delivered(self._turn, said, cut=judged.cut, written=written)
        except Exception as error:
            raise self._failure(error) from None
        if rest := showing.rest(result, answer.text):
            yield rest
        yield answer

    async def _start(self, instead_of: Started | None) -> None:
        question = self._question
        mode = [question.model.partition(":")[2], question.thinking, question.search]
        settings = [mode, question.reply_to, wording.briefing(question), *wording.demands(question)]
        await self._parked.fetch()
        asking = Asking(
            question.caller,
            self._profile.name,
            question.messages,
            question.system,
            json.dumps(settings),
            self.input_tokens,
        )
        self._attend(await self._core.transcripts.start(asking, self._compose, instead_of))
        await self._parked.park()

    def _attend(self, turn: Started) -> None:
        self._closing.push_async_exit(turn.attendance)
        self._turn, self.id, self.session_id = turn, turn.id, turn.send.session_id

    def _compose(self, place: Place) -> tuple[Send, Mapping[str, Any]]:
        question, caller = self._question, self._question.caller
        text, briefing = wording.message_for(question, place)
        fields = {
            "profile": self._profile.name,
            "sessionId": place.session_id,
            "sendRequestId": place.send_request_id,
            "text": place.text or text,
            "system": question.system or None,
            "mode": self._mode,
            "replyToMessageId": question.reply_to,
            "attachments": wording.files_for(question.messages[place.known :], self._site.max_files),
            "maxWaitSeconds": question.max_wait_seconds,
            "temporary": question.temporary,
            "sideCall": caller.side_call,
            "title": next((one.text[:200] for one in question.messages if one.role == "user" and one.text), None),
            "client": question.client,
        }
        return parse(Send, caller.scope.model_dump() | fields), briefing

    def _may_renew(self, result: SendResult) -> bool:
        """A full conversation can take a message and leave it unanswered."""
        unanswered = result.reason is Reason.CONVERSATION_FULL and result.status is Status.CONFIRMED_SENT
        return self._turn.renewable and (
            result.status is Status.REJECTED_BEFORE_SEND or (unanswered and not result.text)
        )

    def _mode_is_our_choice(self, result: SendResult) -> bool:
        """Agents ask for thinking by default, so an account whose menu lacks it answers in its usual mode."""
        return bool(self._mode) and ":" not in self._question.model and result.status is Status.REJECTED_BEFORE_SEND

    async def _judged(self, result: SendResult, repairs: int) -> Judged:
        sent = result.status is Status.CONFIRMED_SENT
        answered = result.finish in (Finish.COMPLETE, Finish.FILTERED) or (result.finish and result.text)
        only_thought = self._question.tools and result.thinking and result.finish is not Finish.CANCELLED
        if sent and (answered or (only_thought and not result.text)):
            # Checking a long reply against a schema would hold up the other turns.
            checked = self._question.tools or self._question.json
            return await asyncio.to_thread(judge, self._question, result) if checked else judge(self._question, result)
        if sent:
            await self._core.transcripts.delivered(self._turn, None, cut=False, written=result.text)
        failure = Failure.of_result(self.session_id, result)
        if repairs and not failure.sent:
            failure.sent = True
            failure.message = f"The model's answer was unfit, and it could not be asked again. {failure.message}"
        raise failure

    async def _repair(self, judged: Judged, result: SendResult, number: int, written: str) -> None:
        assert judged.problem
        note = wording.repair_for(self._question, judged.problem, of_json=judged.of_json)
        if number <= self._profile.repair_tries and (
            turn := await self._core.transcripts.repair(self._turn, number, note)
        ):
            return self._attend(turn)
        await self._core.transcripts.delivered(self._turn, None, cut=False, written=written)
        code, what = ("invalid_json", "answer") if judged.of_json else ("invalid_tool_call", "call")
        message = (
            f"The model's {what} cannot be used after {number} tries: {judged.problem}. The message was sent. "
            "To have the model try again, add a message that says so."
        )
        failure = Failure(NOT_RETRIED, code, message, outcome(self.session_id, result) | {"text": result.text})
        failure.sent = True
        raise failure

    def _answer(self, judged: Judged, result: SendResult, showing: Showing) -> Answer:
        """The calls' ids follow from the turn's, so that a retry gets the same ones."""
        calls = [ToolCall(f"call_{self.id[:20]}{number}", *call) for number, call in enumerate(judged.calls)]
        text, thought = showing.whole_text(judged), tokens_in(result.thinking)
        return Answer(
            text=text,
            thinking=result.thinking,
            finish=Finish.COMPLETE if judged.stop else result.finish or Finish.COMPLETE,
            calls=calls,
            images=saved_images(showing.images),
            citations=showing.sources,
            stop=judged.stop,
            usage=Usage(self.input_tokens, thought + tokens_in(text, *(call.arguments for call in calls)), thought),
            outcome=outcome(self.session_id, result)
            | {"unsavedImages": [one.url for one in showing.images if one.url]},
        )

    def _failure(self, error: Exception) -> Failure:
        failure = error if isinstance(error, Failure) else Failure.of_refusal(as_refusal(error))
        if failure.code == Reason.PROMPT_TOO_LONG and not failure.sent:
            window = self._site.context_tokens
            failure.tokens = max(self.input_tokens, window + 1), window
        return failure
