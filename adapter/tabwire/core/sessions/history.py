"""What was said in a session: as its sites have it now, and as tabwire stored it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tabwire.contract.errors import Refusal
from tabwire.contract.events import Status
from tabwire.contract.requests import ReadHistory, SessionRef
from tabwire.contract.results import BindingStatus, History, HistoryMessage, StoredTurn
from tabwire.core.accounts.account import Accounts
from tabwire.core.advice import explain
from tabwire.core.profiles import Profiles
from tabwire.core.settle.recovery import Recovery
from tabwire.core.turn.files import TurnFiles
from tabwire.core.turn.running import RunningTurns
from tabwire.core.turn.states import may_be_sent, status_of
from tabwire.sites.model import Message
from tabwire.store.rows import Binding, Run
from tabwire.store.store import Store

# A message, after the turn that it is or follows.
type _Placed = tuple[int, HistoryMessage]


@dataclass
class Histories:
    _store: Store
    _profiles: Profiles
    _accounts: Accounts
    _running: RunningTurns
    _recovery: Recovery
    _files: TurnFiles

    async def last_turn(self, ref: SessionRef) -> StoredTurn | None:
        """The last since a rebind that was, or may have been, sent. Running and lost ones are finished first."""
        session = await self._store.sessions.get(ref)
        await self._running.end(lambda turn: turn.run.session_ref == session.id, None)
        await self._recovery.settle_session(session.id, patient=True)
        for run in reversed(await self._store.runs.of(session.id, session.epoch)):
            if may_be_sent(run.state):
                status = status_of(run.state)
                return StoredTurn(send_request_id=run.send_request_id, text=run.text, status=status, result=run.result)
        return None

    async def read(self, request: ReadHistory) -> History:
        """Each live conversation as its site has it, and the stored turns that are in none which could be read."""
        session = await self._store.sessions.get(request)
        await self._recovery.settle_session(session.id, patient=False)
        runs = await self._store.runs.of(session.id, None if request.all else session.epoch)
        runs = [run for run in runs if may_be_sent(run.state)]
        placed: list[_Placed] = []
        notices, read = [], set()
        for binding in await self._store.bindings.of(session.id):
            if not binding.live:
                continue
            if isinstance(on_site := await self._on_site(binding), str):
                notices.append(on_site)
            else:
                read.add((binding.provider, binding.remote_conversation_id))
                own = [run for run in runs if run.remote_conversation_id == binding.remote_conversation_id]
                placed += self._matched(on_site, own, binding.provider, max((run.id for run in runs), default=0))
        for run in runs:
            if (run.provider, run.remote_conversation_id) not in read or status_of(
                run.state
            ) is Status.DELIVERY_UNKNOWN:
                placed += [(run.id, message) for message in self._stored(run)]
        notice = " ".join(["These are the stored turns.", *notices]) if notices else None
        messages = [message for _, message in sorted(placed, key=lambda item: item[0])]
        return History(title=session.title, messages=messages, notice=notice)

    async def _on_site(self, binding: Binding) -> Sequence[Message] | str:
        """The messages, or why they cannot be had."""
        profile, transcript = self._profiles.reaching(binding.profile, binding.account_key), None
        account = await self._accounts.of(profile)
        if binding.status is BindingStatus.ACTIVE:
            try:
                _, transcript = await account.tabs.call(profile, lambda driver: account.read(driver, binding, None))
            except Refusal as refusal:
                return explain(refusal, profile)
        if transcript is None:
            await self._store.bindings.mark_missing(binding)
            return "The conversation no longer exists on the site."
        return transcript.messages

    def _matched(self, said: Sequence[Message], runs: list[Run], provider: str, newest: int) -> Iterator[_Placed]:
        """The site's messages, with the files of the turns that they are."""
        stored = {(message.role, message.id): (run.id, message) for run in runs for message in self._stored(run)}
        position = runs[0].id if runs else newest + 1
        for message in said:
            position, own = stored.get((message.role, message.id), (position, None))
            files = {"attachments": own.attachments, "images": own.images} if own else {}
            yield (
                position,
                HistoryMessage(id=message.id, role=message.role, text=message.text, provider=provider, **files),
            )

    def _stored(self, run: Run) -> Iterator[HistoryMessage]:
        result, status, images = run.result, status_of(run.state), list(map(str, self._files.images(run)))
        yield HistoryMessage(
            id=result.message_id if result else None,
            role="user",
            text=run.text,
            status=status if status is Status.DELIVERY_UNKNOWN else None,
            provider=run.provider,
            attachments=list(map(str, self._files.attachments(run))),
        )
        if result and (result.text or images):
            yield HistoryMessage(
                id=result.reply_message_id, role="assistant", text=result.text, provider=run.provider, images=images
            )
