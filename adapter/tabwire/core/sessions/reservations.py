"""Sessions that a client makes before their first message, which may then say whose they are."""

import asyncio
from dataclasses import dataclass

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Emit
from tabwire.contract.requests import DeleteSessions, Scope, SessionRef
from tabwire.contract.results import Reservation, Sessions
from tabwire.contract.validation import Model
from tabwire.core.profiles import Profiles
from tabwire.core.sessions.deleting import Deletes
from tabwire.core.turn.states import may_be_sent
from tabwire.store.rows import Session
from tabwire.store.sessions import Opening
from tabwire.store.store import Store

_CLIENT = "acp"


class _Note(Model):
    cwd: str | None = None
    # It was made without naming a user or a workspace, so its first message may.
    unclaimed: bool = False
    # Who that message named, if another user. The session then lives on under that user, by the same id.
    owner: Scope | None = None


@dataclass
class Reservations:
    _store: Store
    _profiles: Profiles
    _deletes: Deletes

    def __post_init__(self) -> None:
        self._claiming = asyncio.Lock()

    async def reserve(self, ref: SessionRef, profile: str, cwd: str | None, *, unclaimed: bool = False) -> None:
        """Nothing is made on the site."""
        opening = Opening(acp_session_id=ref.session_id, client=_CLIENT, reserved=True)
        await self._store.sessions.open(ref, self._profiles.get(profile), opening)
        await self._write(ref, _Note(cwd=cwd, unclaimed=unclaimed))

    async def get(self, ref: SessionRef) -> Reservation:
        if found := await self._resolve(ref):
            return found
        raise Refusal(
            Reason.SESSION_NOT_FOUND, f"This user and workspace have no session '{ref.session_id}'. Start one."
        )

    async def claim(self, made: SessionRef, wanted: SessionRef) -> Reservation:
        """For a message: the first settles whose the session is."""
        async with self._claiming:
            session, note = await self._find(made)
            if session and note.unclaimed:
                await self._write(made, _Note(cwd=note.cwd))
                if wanted != made:
                    await self._hand_over(session, made, wanted, note.cwd)
            return await self.get(wanted)

    async def listing(self, scope: Scope, profile: str) -> list[Reservation]:
        """That profile's, the latest first."""
        name = self._profiles.get(profile).name
        found = [
            await self._resolve(SessionRef(session_id=session.session_id, **dict(scope)))
            for session in await self._store.sessions.of(scope)
            if session.acp_session_id and session.profile == name
        ]
        return sorted(filter(None, found), key=lambda reservation: reservation.updated_at, reverse=True)

    async def delete(self, ref: SessionRef, emit: Emit) -> Sessions:
        found = await self._resolve(ref)
        deleted = await self._delete(found.ref if found else ref, emit)
        if found and found.ref.user_id != ref.user_id:
            await self._delete(ref, emit)
        return deleted

    async def _delete(self, ref: SessionRef, emit: Emit) -> Sessions:
        return await self._deletes.sessions(DeleteSessions.of(ref), emit)

    async def _hand_over(self, session: Session, made: SessionRef, wanted: SessionRef, cwd: str | None) -> None:
        if any(may_be_sent(run.state) for run in await self._store.runs.of(session.id, session.epoch)):
            return
        if wanted.user_id == made.user_id:
            # A stored session's workspace never changes, so the empty one is replaced.
            await self._delete(made, lambda event: None)
        else:
            await self._write(
                made, _Note(cwd=cwd, owner=Scope(user_id=wanted.user_id, workspace_id=wanted.workspace_id))
            )
        await self.reserve(wanted, session.profile, cwd)

    async def _resolve(self, ref: SessionRef) -> Reservation | None:
        session, note = await self._find(ref)
        if note.owner:
            session, note = await self._find(ref := SessionRef(session_id=ref.session_id, **dict(note.owner)))
        if not session:
            return None
        return Reservation(
            ref=ref, profile=session.profile, cwd=note.cwd, title=session.title, updated_at=session.updated_at
        )

    async def _find(self, ref: SessionRef) -> tuple[Session | None, _Note]:
        noted = await self._store.sessions.recall(ref, _key(ref))
        return await self._store.sessions.find(ref), _Note.model_validate_json(noted or "{}")

    async def _write(self, ref: SessionRef, note: _Note) -> None:
        await self._store.sessions.remember(ref, {_key(ref): note.model_dump_json()})


def _key(ref: SessionRef) -> str:
    return f"{_CLIENT}:{ref.session_id}"
