"""Admitting sends: each request id runs once, and each account runs one turn at a time."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from uuid import uuid4

from tabwire.browser.composer import Upload
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Event, SendResult, Status, TextDelta, ThinkingDelta, Waiting
from tabwire.contract.profile import Profile
from tabwire.contract.requests import Cancel, Send
from tabwire.core import prompt
from tabwire.core.accounts import Accounts
from tabwire.core.advice import explain
from tabwire.core.faults import as_refusal
from tabwire.core.media import saved_images
from tabwire.core.profiles import Profiles, require_known
from tabwire.core.recovery import Recovery
from tabwire.core.sending import Sending
from tabwire.core.turn import STATUS, Turn, interrupted
from tabwire.sites.catalog import SITES
from tabwire.store.rows import Run, RunState
from tabwire.store.store import Store

MAX_QUEUE = 256


class Turns:
    def __init__(
        self,
        store: Store,
        profiles: Profiles,
        accounts: Accounts,
        media: Path,
        unfinished: Callable[[], None],
    ) -> None:
        self.running: dict[int, Turn] = {}
        self.recovery = Recovery(store, profiles, accounts, self.running)
        self.closed: Refusal | None = None
        self._store = store
        self._profiles = profiles
        self._accounts = accounts
        self._media = media
        self._unfinished = unfinished
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._admitting = asyncio.Lock()

    async def send(self, request: Send) -> AsyncIterator[Event]:
        """The turn's events, ending in its result. The turn goes on whether or not they are read."""
        request_id, stored, profile = request.send_request_id or str(uuid4()), None, None
        try:
            try:
                profile = self._profiles.get(request.profile)
                uploads = prompt.uploads_for(request, SITES[profile.provider])
            except Refusal:
                stored = await self._spent(request, request_id)
                raise
            _validate(request, profile)
            admitted = await self._admit(request, request_id, profile, uploads)
            if isinstance(admitted, Run) and admitted.evidence:
                stored = admitted
                yield Waiting(reason="browser")
                for event in await self.recovery.settle(admitted, patient=True):
                    yield event
                stored = await self._store.runs.reload(admitted)
                admitted = await self._admit(request, request_id, profile, uploads)
        except Exception as error:
            refusal = as_refusal(error)
            result = SendResult.refused(request_id, refusal)
            status = self._status_of(stored) if stored else Status.REJECTED_BEFORE_SEND
            if status is not Status.REJECTED_BEFORE_SEND:
                refusal.message += " The status is that of the earlier request with this id. Look at: tabwire history"
            elif refusal.reason is Reason.STORAGE_ERROR and request.send_request_id and not stored:
                refusal.message += " An earlier request with this id, if any, cannot be looked up."
            message = explain(refusal, profile) if profile else refusal.message
            yield result.model_copy(update={"status": status, "message": message})
            return
        async for event in admitted.feed if isinstance(admitted, Turn) else self.replay(admitted):
            yield event

    async def replay(self, run: Run) -> AsyncIterator[Event]:
        result = run.result or SendResult(
            send_request_id=run.send_request_id,
            status=STATUS[run.state],
            reason=Reason.INTERRUPTED,
            message="The turn was interrupted, and its answer is not stored. Look at: tabwire history",
            remote_conversation_id=run.remote_conversation_id,
        )
        if result.thinking:
            yield ThinkingDelta(text=result.thinking)
        if result.text:
            yield TextDelta(text=result.text)
        for image in saved_images(self._media, run):
            yield image
        yield result

    async def admitted(self) -> None:
        """Wait until the sends that came before are stored, so that a later request sees them."""
        async with self._admitting:
            pass

    async def cancel(self, request: Cancel) -> bool:
        """True if the turn was running; it has ended by the time this returns."""
        await self.admitted()
        run = await self._store.runs.find(request, request.send_request_id)
        if not run or run.id not in self.running:
            return False
        session = await self._store.sessions.by_ref(run.session_ref)
        if request.workspace_id not in (None, session.workspace_id):
            return False
        await self.end(lambda turn: turn.run.id == run.id, interrupted("The turn was cancelled."))
        return True

    async def end(self, chosen: Callable[[Turn], bool], why: Refusal | None, seconds: float | None = None) -> None:
        """Wait for the chosen turns, cancelling them first if there is a reason."""
        await self.admitted()
        turns = list(filter(chosen, self.running.values()))
        if why:
            for turn in turns:
                turn.cancel(why)
        if turns:
            await asyncio.wait([self._tasks[turn.run.id] for turn in turns], timeout=seconds)

    async def _spent(self, request: Send, request_id: str) -> Run | None:
        """What a request may repeat, when it cannot be compared since its profile or a file cannot be read."""
        await self.admitted()
        run = await self._store.runs.find(request, request_id)
        if not run or run.deleted_at:
            return None
        session = await self._store.sessions.by_ref(run.session_ref)
        same = request.session_id == session.session_id and request.workspace_id in (None, session.workspace_id)
        return run if same else None

    def _status_of(self, run: Run) -> Status:
        yet_to_go = run.id in self.running and run.state is RunState.QUEUED
        return Status.DELIVERY_UNKNOWN if yet_to_go else STATUS[run.state]

    async def _admit(self, request: Send, request_id: str, profile: Profile, uploads: list[Upload]) -> Turn | Run:
        """A running turn, new or joined; or the stored run that this request repeats."""
        async with self._admitting:
            if uploads:
                fingerprint = await asyncio.to_thread(prompt.fingerprint, request, profile.name, uploads)
            else:
                fingerprint = prompt.fingerprint(request, profile.name, uploads)
            if request.send_request_id and (earlier := await self._earlier(request, request_id, fingerprint)):
                return earlier
            if self.closed:
                raise self.closed
            account = await self._accounts.of(profile)
            account.chrome.require_not_lent()
            if account.queue >= MAX_QUEUE:
                raise Refusal(Reason.QUEUE_FULL, f"{MAX_QUEUE} turns are waiting for this account. Try again later.")
            run = await self._store.runs.enqueue(request, request_id, profile, fingerprint)
            self.running[run.id] = turn = Turn(run, request.session_id, profile, account, self._store)
            account.queue += 1
            self._tasks[run.id] = asyncio.create_task(self._run(turn, request, uploads))
            return turn

    async def _earlier(self, request: Send, request_id: str, fingerprint: str) -> Turn | Run | None:
        """None if the id is new, or its message was never sent."""
        running = dict(self.running)
        if not (run := await self._store.runs.find(request, request_id)):
            return None
        if run.deleted_at:
            raise Refusal(Reason.SESSION_NOT_FOUND, "That request's session has been deleted. Use a new request id.")
        if run.fingerprint != fingerprint:
            raise Refusal(
                Reason.INVALID_REQUEST,
                f"The id '{request_id}' belongs to a request with other content. Use a new one.",
            )
        await self._store.sessions.get(request)
        if run.id in running:
            return running[run.id]
        return None if run.state in (RunState.QUEUED, RunState.UNSENT) else run

    async def _run(self, turn: Turn, request: Send, uploads: list[Upload]) -> None:
        account = turn.account
        async with AsyncExitStack() as place:
            try:
                if account.generating.locked() or account.queue > 1:
                    turn.feed.put(Waiting(reason="queue"))
                await turn.unless_cancelled(place.enter_async_context(account.generating))
                await Sending(turn, request, uploads, self.recovery, self._media).run()
            except Exception as error:
                turn.reply.fail(as_refusal(error))
            if turn.run.state is RunState.QUEUED:
                turn.settle_as(RunState.UNSENT)
            result = await turn.conclude()
            account.queue -= 1
            del self.running[turn.run.id], self._tasks[turn.run.id]
            turn.feed.put(result)
        if not self.running:
            account.chrome.restock()
        if turn.run.evidence or result.reason is Reason.STORAGE_ERROR:
            self._unfinished()


def _validate(request: Send, profile: Profile) -> None:
    site, injected = SITES[profile.provider], request.provider_conversation
    prompt.require_within_limit(prompt.with_line_feeds(request.text), site)
    if request.mode and site.modes:
        require_known(site.title, "mode", [request.mode], site.modes)
    if injected and injected.provider not in (None, site.provider):
        raise Refusal(
            Reason.INVALID_REQUEST,
            f"'providerConversation' names {injected.provider}, but the profile's provider is {site.provider}.",
        )
