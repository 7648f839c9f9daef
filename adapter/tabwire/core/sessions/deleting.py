"""Deleting: locally first and for good, then on the site. It is the same through every interface."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tabwire.contract.errors import Reason, Refusal, interrupted
from tabwire.contract.events import DeleteFailed, Emit
from tabwire.contract.ids import SessionId
from tabwire.contract.requests import DeleteConversation, DeleteSessions, Scope, SessionRef
from tabwire.contract.results import SessionInfo, Sessions
from tabwire.core.faults import as_refusal
from tabwire.core.sessions.erasing import Eraser
from tabwire.core.sessions.remote_delete import RemoteDeletes
from tabwire.core.settle.recovery import Recovery
from tabwire.core.turn.running import RunningTurns
from tabwire.store.database import timestamp
from tabwire.store.exchanges import Exchanges
from tabwire.store.rows import Session, SessionRow
from tabwire.store.sessions import not_found
from tabwire.store.store import Store


@dataclass
class Deletes:
    _store: Store
    _running: RunningTurns
    _recovery: Recovery
    _remote: RemoteDeletes
    _eraser: Eraser
    _unfinished: Callable[[], None]

    async def sessions(self, request: DeleteSessions, emit: Emit) -> Sessions:
        """With their branches. Nothing is deleted if one of them is not found."""
        chosen, since = await self.named(request, request.session_ids), None
        if request.unused_for_seconds is not None:
            since, busy = timestamp(time.time() - request.unused_for_seconds), self._running.sessions()
            chosen = [session for session in chosen if session.id not in busy]
        deleted = await self._store.erasures.delete_sessions(
            chosen, adopted_too=request.delete_adopted, unless_used_since=since
        )
        rows = [session.id for session in deleted]
        ending = set(rows)
        await self._running.end(lambda turn: turn.run.session_ref in ending, interrupted("The session was deleted."))
        return Sessions(sessions=await self._finish(rows, emit))

    async def conversation(self, request: DeleteConversation, emit: Emit) -> Sessions:
        """The session lives on; its next message starts a fresh conversation."""
        provider, name = request.provider, request.remote_conversation_id
        if not (binding := await self._store.bindings.owned_by(request, provider, name)):
            if await self._store.bindings.owner(provider, name):
                await self._store.audit.add_without_session(request, "claim.refused", provider, name, "a delete")
            raise Refusal(Reason.SESSION_NOT_FOUND, f"No session of this user and workspace has conversation {name}.")
        if binding.live:
            await self._running.end(
                lambda turn: (turn.run.session_ref, turn.run.provider) == (binding.session_ref, provider),
                interrupted("The conversation was deleted."),
            )
        await self._store.erasures.delete_conversation(binding.session_ref, name)
        rows = await self._finish([binding.session_ref], emit)
        return Sessions(sessions=[row for row in rows if row.remote_conversation_id == name])

    async def retry(self, scope: Scope, emit: Emit) -> Sessions:
        rows = [binding.session_ref for binding in await self._store.bindings.pending_deletes(scope)]
        for run in await self._recovery.lost():
            if run.deleted_at and run.user_id == scope.user_id:
                session = await self._store.sessions.by_ref(run.session_ref)
                rows += [session.id] if scope.workspace_id in (None, session.workspace_id) else []
        return Sessions(sessions=await self._finish(list(dict.fromkeys(rows)), emit))

    async def named(self, scope: Scope, names: Sequence[SessionId]) -> list[Session]:
        """What a delete of those names takes."""
        refs = [SessionRef(user_id=scope.user_id, workspace_id=scope.workspace_id, session_id=name) for name in names]
        return list(dict.fromkeys([session for ref in refs for session in await self._family(ref)]))

    async def _family(self, ref: SessionRef) -> list[Session]:
        """The session, and those that requests under its name have branched into."""
        branches = await Exchanges(self._store.database, self._running).sessions_under(ref, ref.session_id)
        refs = [ref.model_copy(update={"session_id": name}) for name in (ref.session_id, *branches)]
        family = [await self._store.sessions.find(member, deleted_too=True) for member in refs]
        if not any(family):
            raise not_found(ref.session_id)
        return list(filter(None, family))

    async def _finish(self, sessions: Sequence[SessionRow], emit: Emit) -> list[SessionInfo]:
        """Everything after the local delete. What this does not get to, the background does."""
        erasing = asyncio.create_task(self._erase())
        try:
            for session in sessions:
                await self._recovery.settle_session(session, patient=True)
                for binding in await self._store.bindings.of(session):
                    if binding.retry_at is not None:
                        await self._remote.attempt(binding, emit, asked=True)
            await erasing
        finally:
            self._unfinished()
        rows = await self._store.listing.of(sessions, everything=True)
        for row in rows:
            if row.reason and row.message and not row.remote_conversation_id:
                lost = {"provider": row.provider, "remote_conversation_id": None, "remote_url": None}
                emit(DeleteFailed.model_validate(lost | {"reason": row.reason, "message": row.message}))
        return rows

    async def _erase(self) -> None:
        try:
            await self._eraser.erase()
        except Exception as error:
            as_refusal(error)
