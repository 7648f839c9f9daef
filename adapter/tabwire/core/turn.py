"""One message's state, whether it is being sent or settled after the fact, and how that state is recorded."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

import structlog

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Bound, Finish, SendResult, Status
from tabwire.contract.profile import Profile
from tabwire.core.accounts import Account
from tabwire.core.advice import as_typed, explain
from tabwire.core.feed import Feed
from tabwire.sites.reply import Ack, Reply
from tabwire.store.rows import Remote, Run, RunState
from tabwire.store.store import Store

log = structlog.get_logger()
T = TypeVar("T")

STATUS = {
    RunState.QUEUED: Status.REJECTED_BEFORE_SEND,
    RunState.UNSENT: Status.REJECTED_BEFORE_SEND,
    RunState.ARMED: Status.DELIVERY_UNKNOWN,
    RunState.SENDING: Status.DELIVERY_UNKNOWN,
    RunState.UNDECIDED: Status.DELIVERY_UNKNOWN,
    RunState.ACKNOWLEDGED: Status.CONFIRMED_SENT,
    RunState.SENT: Status.CONFIRMED_SENT,
}
_OUTCOMES = {
    Status.REJECTED_BEFORE_SEND: "Nothing was sent.",
    Status.CONFIRMED_SENT: "The message was sent.",
    Status.DELIVERY_UNKNOWN: "The message may have been sent: repeating the request with the same id finds out, "
    "and never sends it twice.",
}
# A whole answer outweighs any other failure.
_WORTH_SAYING = (Reason.SITE_CHANGED, Reason.BINDING_CONFLICT, Reason.STORAGE_ERROR)


def interrupted(why: str) -> Refusal:
    return Refusal(Reason.INTERRUPTED, why)


class Turn:
    def __init__(self, run: Run, session_id: str, profile: Profile, account: Account, store: Store) -> None:
        self.run = run
        self.session_id = session_id
        self.profile = profile
        self.account = account
        self.store = store
        self.reply = Reply()
        self.feed = Feed()
        self.response_start = bytearray()
        # Set whenever there is something for the turn's task to look at.
        self.news = asyncio.Event()
        self.cancelled: Refusal | None = None
        # The site was asked to stop. It may then end its stream just as it ends a whole answer.
        self.cut_short = False
        self.log = log.bind(provider=run.provider, run=run.id)
        self._cancelling: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._misplaced: Refusal | None = None
        self._unrecorded: Refusal | None = None

    @property
    def status(self) -> Status:
        return STATUS[self.run.state]

    def cancel(self, why: Refusal) -> None:
        if not self.cancelled:
            self.cancelled = why
            self._cancelling.set_result(None)
            self.news.set()

    async def unless_cancelled(self, work: Coroutine[Any, Any, T]) -> T:
        """For the steps before a send, which can simply be abandoned."""
        task = asyncio.create_task(work)
        either: list[asyncio.Future[Any]] = [task, self._cancelling]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            task.cancel()
            await asyncio.wait([task])
            if task.cancelled() and self.cancelled:
                raise self.cancelled
        return task.result()

    async def wait_for_news(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.news.wait()
        came = self.news.is_set()
        self.news.clear()
        return came

    def publish(self) -> None:
        for event in self.reply.drain():
            self.feed.put(event)

    async def move_to(self, state: RunState) -> None:
        """Commit a step before taking it."""
        self.run.state = state
        await self.store.runs.save(self.run)

    def settle_as(self, state: RunState) -> None:
        self.run.state, self.run.evidence = state, None

    async def acknowledge(self, ack: Ack) -> None:
        """Check where the site put the message, and bind the conversation if that is a new one."""
        run, evidence = self.run, self.run.evidence
        assert evidence
        self.reply.ack, evidence.message_id = ack, ack.message_id
        run.state = RunState.ACKNOWLEDGED
        expected, actual = evidence.conversation_id, ack.conversation_id or evidence.conversation_id
        really_new = ack.first is not False and actual not in evidence.earlier_conversations
        try:
            if actual is None:
                self.log.warning("No conversation id in the stream")
                self.settle_as(RunState.SENT)
            elif actual == expected:
                await self.store.runs.acknowledge(run, None, evidence.system_digest)
                self.log.info("Conversation ID", conversation_id=actual)
            elif expected or not really_new or not await self._bind(actual):
                await self._disown(actual, ours=bool(expected and ack.first))
        except Refusal as refusal:
            # The run stays as last committed, so the site's history binds it once the store is well.
            self._unrecorded = refusal

    def announce(self, remote: Remote) -> None:
        self.feed.put(
            Bound(provider=remote.provider, remote_conversation_id=remote.conversation_id, remote_url=remote.url)
        )

    async def conclude(self) -> SendResult:
        """Commit the result."""
        self.publish()
        try:
            if self.reply.error:
                if self.response_start:
                    self.account.last_failed_response = self.account.site.redact(bytes(self.response_start))
                await self.account.heed(self.reply.error, self.profile)
            self.run.result = self._result()
            if not self._unrecorded:
                await self.store.runs.save(self.run)
        except Refusal as refusal:
            self._unrecorded = refusal
            self.run.result = self._result()
        result = self.run.result
        self.log.info("Turn ended", status=result.status, finish=result.finish, reason=result.reason)
        return result

    def _remote(self, conversation_id: str) -> Remote:
        assert self.run.evidence
        url = self.account.site.url(conversation_id, self.profile.account_index)
        return Remote(
            self.profile.name,
            self.run.provider,
            conversation_id,
            url,
            self.run.evidence.account_id,
            "created",
        )

    async def _bind(self, conversation_id: str) -> bool:
        assert self.run.evidence
        remote = self._remote(conversation_id)
        self.run.remote_conversation_id = conversation_id
        if not await self.store.runs.acknowledge(self.run, remote, self.run.evidence.system_digest):
            return False
        self.log.info("Captured conversation_id", conversation_id=conversation_id)
        self.announce(remote)
        return True

    async def _disown(self, conversation_id: str, *, ours: bool) -> None:
        """The site put the message elsewhere. A chat that was there before must never be bound: it would be deleted."""
        run, remote = self.run, self._remote(conversation_id)
        run.remote_conversation_id = None
        self.settle_as(RunState.SENT)
        self._misplaced = Refusal(
            Reason.BINDING_CONFLICT,
            f"The site put the message into another conversation, {remote.url}, which the session does not continue."
            + ("" if ours else " tabwire will never delete it: look at it there."),
        )
        await self.store.runs.save(run)
        if ours:
            await self.store.bindings.adopt(run.session_ref, None, remote)
        await self.store.audit.add(run.session_ref, "ack.misplaced", run.provider, conversation_id, "not continued")

    def _result(self) -> SendResult:
        reply, status = self.reply, self.status
        finish, failure = reply.finish, self._unrecorded or self._misplaced or reply.error
        if self.cut_short and finish is Finish.COMPLETE:
            finish = Finish.TRUNCATED
        if self.cancelled and finish not in (Finish.COMPLETE, Finish.FILTERED):
            finish, failure = Finish.CANCELLED, self._unrecorded or self._misplaced or self.cancelled
        elif finish is Finish.COMPLETE and failure and failure.reason not in _WORTH_SAYING:
            failure = None
        elif finish is None and status is Status.CONFIRMED_SENT and (reply.progress or not failure):
            finish = Finish.TRUNCATED
        if not failure and finish in (None, Finish.TRUNCATED):
            failure = Refusal(Reason.SITE_ERROR, "The site did not finish the answer.")
        session = as_typed(self.session_id, self.run.user_id)
        return SendResult(
            send_request_id=self.run.send_request_id,
            status=status,
            reason=failure.reason if failure else None,
            message=explain(failure, self.profile, outcome=_OUTCOMES[status], session=session) if failure else None,
            retry_after_seconds=failure.retry_after if failure else None,
            text=reply.text,
            thinking=reply.thinking,
            finish=finish,
            remote_conversation_id=self.run.remote_conversation_id,
            message_id=reply.ack.message_id if reply.ack else None,
            reply_message_id=reply.reply_id,
        )
