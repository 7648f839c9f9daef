"""A request id that has been seen before: its message is never sent again, and its outcome is never denied."""

from collections.abc import Iterator
from dataclasses import dataclass

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Event, Media, SendResult, Status, TextDelta, ThinkingDelta
from tabwire.contract.ids import RequestId
from tabwire.contract.profile import Profile
from tabwire.contract.requests import Send
from tabwire.core.advice import with_advice
from tabwire.core.send.submission import Submission
from tabwire.core.turn.files import TurnFiles
from tabwire.core.turn.running import RunningTurns
from tabwire.core.turn.states import may_be_sent, status_of
from tabwire.core.turn.turn import Turn
from tabwire.store.rows import Run, RunState
from tabwire.store.store import Store


class NotARepeat(Refusal):
    """The id is taken, but what became of its first request says nothing about this one."""


@dataclass
class Repeats:
    _store: Store
    _running: RunningTurns
    _files: TurnFiles

    async def earlier(self, submission: Submission) -> Turn | Run | None:
        """The turn that is running, or the stored one. None if the id is new, or its message was never sent."""
        request, running = submission.request, dict(self._running)
        if not request.send_request_id or not (run := await self._store.runs.find(request, request.send_request_id)):
            return None
        if run.deleted_at:
            raise NotARepeat(Reason.SESSION_NOT_FOUND, "That request's session has been deleted. Use a new request id.")
        if run.fingerprint != submission.fingerprint:
            message = f"The id '{run.send_request_id}' belongs to a request with other content. Use a new one."
            raise NotARepeat(Reason.INVALID_REQUEST, message)
        await self._store.sessions.get(request)
        return running.get(run.id) or (run if may_be_sent(run.state) else None)

    def replay(self, run: Run) -> Iterator[Event]:
        """The same answer as a live caller got."""
        result = run.result or SendResult(
            send_request_id=run.send_request_id,
            status=status_of(run.state),
            reason=Reason.INTERRUPTED,
            message="The turn was interrupted, and its answer is not stored. Look at: tabwire history",
            remote_conversation_id=run.remote_conversation_id,
        )
        if result.thinking:
            yield ThinkingDelta(text=result.thinking)
        if result.text:
            yield TextDelta(text=result.text)
        yield from run.parts
        yield from (Media(path=str(path)) for path in self._files.images(run))
        yield result

    async def refused(
        self, request: Send, request_id: RequestId, refusal: Refusal, profile: Profile | None
    ) -> SendResult:
        """The result of a request that was not admitted. It may repeat one that was."""
        result = SendResult.refused(request_id, with_advice(refusal, profile) if profile else refusal)
        if isinstance(refusal, NotARepeat) or request.first_attempt or not request.send_request_id:
            return result
        try:
            status, note = (
                await self._status(request, request_id),
                "The status is that of the earlier request with this id.",
            )
        except Refusal:
            status, note = Status.DELIVERY_UNKNOWN, "An earlier request with this id, if any, cannot be looked up."
        if status is Status.REJECTED_BEFORE_SEND:
            return result
        return result.model_copy(
            update={"status": status, "message": f"{result.message} {note} Look at: tabwire history"}
        )

    async def _status(self, request: Send, request_id: RequestId) -> Status:
        run = await self._store.runs.find(request, request_id)
        session = await self._store.sessions.find(request) if run and not run.deleted_at else None
        if not run or not session or session.id != run.session_ref:
            return Status.REJECTED_BEFORE_SEND
        yet_to_go = run.id in self._running and run.state is RunState.QUEUED
        return Status.DELIVERY_UNKNOWN if yet_to_go else status_of(run.state)
