"""`tabwire-agent/PROFILE`: a model in OpenClaw's own agent loop, with its tools, persona and memory."""

from dataclasses import replace
from uuid import uuid4

from pydantic import ValidationError

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Media, SendResult, Status, TextDelta, ThinkingDelta
from tabwire.contract.results import StoredTurn
from tabwire.contract.transcripts import Caller, Message, digest_of
from tabwire.core.service import Core
from tabwire.hosts.clients import openclaw
from tabwire.hosts.clients.titles import title_for
from tabwire.hosts.http.completion.calls.reader import read
from tabwire.hosts.http.completion.completion import Completion
from tabwire.hosts.http.completion.failures import Failure
from tabwire.hosts.http.completion.pieces import Answer, Delta
from tabwire.hosts.http.completion.question import Offer, Question, tools_from
from tabwire.hosts.link import Link
from tabwire.hosts.openclaw.call import CLIENT, NO_IDS, Call, thinks, unreadable
from tabwire.hosts.openclaw.context import RESPONSE_ID, Context
from tabwire.hosts.openclaw.output import Output
from tabwire.hosts.openclaw.run import Run
from tabwire.hosts.openclaw.shortening import ever_shorter

_SIDE_CALL = "side call"


class AgentCall(Call):
    def __init__(self, core: Core, link: Link, output: Output, line: bytes) -> None:
        super().__init__(core, link, output)
        try:
            self._context = context = Context.model_validate_json(line)
        except ValidationError as error:
            raise unreadable(error) from None
        if context.tools and not context.ids:
            raise Refusal(Reason.INVALID_REQUEST, NO_IDS)
        self.run = context.ids or _side_call(context)
        self.prompt = context.prompt

    @property
    def is_chore(self) -> bool:
        return not self._context.is_mid_task and self.run.trigger != "memory" and super().is_chore

    async def answer(self) -> None:
        if self.run.session_id == _SIDE_CALL:
            self._answer_for_nobody()
            return
        question = self._question()
        await self.enter_epoch(question.model)
        for attempt in ever_shorter(question):
            try:
                await self._ask(attempt)
                return
            except Failure as error:
                failure = error
                if failure.sent or failure.code != Reason.PROMPT_TOO_LONG:
                    break
        self._fail(failure)

    def account_of(self, last: StoredTurn) -> str:
        reading = read(last.result.text if last.result else "")
        if reading.prose.strip() and not (reading.calls or reading.problem):
            return f"The model's last answer was:\n\n{reading.prose}"
        return "The model had not finished. To have it go on, say so."

    def _answer_for_nobody(self) -> None:
        """Unasked, OpenClaw has any provider that takes images describe those of other models' sessions."""
        if title := title_for(self._context.system, self.prompt, self.prompt, ""):
            self.output.reply(title)
        else:
            self.output.fail("This call belongs to no session on an agent model, so nothing was sent.")

    def _question(self) -> Question:
        context, run = self._context, self.run
        profile = self.core.profile(context.model).name
        messages, known = context.transcript(run, lambda model: _names(self.core, model, profile))
        last = context.last_answer
        # The same call again gets the stored answer, however OpenClaw has reworded it.
        key = digest_of(run.run_id, profile, str(last and last.timestamp))
        question = Question(
            context.model,
            messages,
            Caller(session=run.session_id, known=known, idempotency_key=key),
            system=openclaw.steady_system(context.system),
            tools=tools_from([Offer(tool.name, tool.description, tool.parameters) for tool in context.tools]),
            thinking=thinks(context.think),
            stream=True,
            temporary=run.is_isolated,
            client=CLIENT,
        )
        if run.trigger == "compaction":
            # The conversation has what is to be summarised, unless it has to be started afresh.
            earlier, request = openclaw.summary_request(self.prompt)
            asked = [Message("user", earlier), Message("user", request)]
            caller = replace(question.caller, known=1, idempotency_key=digest_of(key, request))
            return replace(question, messages=asked, caller=caller, system="", keeps_tools=True, thinking=None)
        # These runs come with other instructions and fewer tools, and telling that would take 20 KB each way.
        if known and run.trigger in ("heartbeat", "cron", "memory", _SIDE_CALL):
            return replace(question, system="", keeps_tools=True)
        return question

    async def _ask(self, question: Question) -> None:
        if not question.messages[question.caller.known :]:
            raise Refusal(Reason.INVALID_REQUEST, "The message is empty. Nothing was sent.")
        async with Completion(self.core, question) as completion:
            self.turn_id = completion.id
            async for piece in completion.pieces():
                # A fresh conversation is a new turn.
                self.turn_id = completion.id
                if isinstance(piece, Delta):
                    self.output.show((TextDelta if piece.kind == "text" else ThinkingDelta)(text=piece.text))
                    await self.link.drain()
                elif isinstance(piece, Answer):
                    self._finish(piece)

    def _finish(self, answer: Answer) -> None:
        for image in answer.images:
            self.output.show(Media(path=image.path))
        result = SendResult(
            send_request_id=None,
            status=Status.CONFIRMED_SENT,
            text=answer.text,
            finish=answer.finish,
            message=None if answer.calls else answer.outcome.get("message"),
        )
        self.conclude(
            result,
            calls=[call._asdict() for call in answer.calls],
            responseId=RESPONSE_ID + self.run.session_id,
            inputTokens=answer.usage.input,
            outputTokens=answer.usage.output,
        )

    def _fail(self, failure: Failure) -> None:
        if not self._context.tools:
            # As a reply, the notice would be taken for the summary or the description that was asked for.
            self.output.fail(failure.message)
            return
        # In mid-task the person's message has been sent, so a fallback model must not have it.
        sent = failure.sent or self._context.is_mid_task
        result = SendResult(
            send_request_id=None,
            status=Status.CONFIRMED_SENT if sent else Status.REJECTED_BEFORE_SEND,
            message=failure.message + " To have the task go on, say so." * (sent and not failure.sent),
            retry_after_seconds=failure.retry_after,
        )
        self.conclude(result, **({"responseId": RESPONSE_ID + self.run.session_id} if failure.sent else {}))


def _side_call(context: Context) -> Run:
    """OpenClaw names no session for /btw, but its transcript holds our answers, which do."""
    named = [entry.response_id for entry in context.messages if entry.response_id.startswith(RESPONSE_ID)]
    session = named[-1].removeprefix(RESPONSE_ID) if named else _SIDE_CALL
    return Run.model_validate({"sessionId": session, "runId": uuid4().hex, "trigger": _SIDE_CALL})


def _names(core: Core, model: str, profile: str) -> bool:
    try:
        return core.profile(model).name == profile
    except Refusal:
        return False
