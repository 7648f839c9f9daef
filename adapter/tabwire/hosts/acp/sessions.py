"""ACP's sessions: whose each is, and what a client wants to be told about it."""

import asyncio
from typing import Any, NamedTuple
from uuid import uuid4

from acp import schema

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.requests import DeleteSession, Scope, SessionRef, parse
from tabwire.contract.results import SessionInfo
from tabwire.contract.validation import Model
from tabwire.core.deletes import Emit
from tabwire.core.service import Core

_SCOPE = ("userId", "workspaceId")


class Note(Model):
    cwd: str
    title: str | None = None
    # It was made without naming a user or a workspace, so its first prompt may.
    unclaimed: bool = False
    # Who that prompt named, if another user. The session then lives on under that user, by the same id.
    owner: Scope | None = None


class Found(NamedTuple):
    ref: SessionRef
    profile: str
    updated_at: str
    note: Note


class Sessions:
    def __init__(self, core: Core, options: dict[str, Any]) -> None:
        self._core = core
        self._options = options
        self._claiming = asyncio.Lock()

    def scope(self, meta: dict[str, Any]) -> dict[str, Any]:
        """What the request names, else what the command line did."""
        return {key: self._options[key] if meta.get(key) is None else meta[key] for key in _SCOPE}

    async def create(self, cwd: str, meta: dict[str, Any]) -> str:
        ref = self._ref(str(uuid4()), meta)
        await self._open(ref, self._options["profile"], Note(cwd=cwd, unclaimed=not _names_a_scope(meta)))
        return ref.session_id

    async def get(self, session_id: str, meta: dict[str, Any]) -> Found:
        if found := await self._resolve(self._ref(session_id, meta)):
            return found
        raise Refusal(Reason.SESSION_NOT_FOUND, f"This user and workspace have no session '{session_id}'. Start one.")

    async def for_prompt(self, session_id: str, meta: dict[str, Any], title: str) -> Found:
        """The first prompt settles whose the session is, and gives it a title."""
        async with self._claiming:
            made, wanted = await self._find(self._ref(session_id, {})), self._ref(session_id, meta)
            if made and made.note.unclaimed and wanted != made.ref:
                await self._hand_over(made, wanted)
            found = await self.get(session_id, meta)
            if found.note.title is None:
                await self.entitle(found, title)
            return found

    async def entitle(self, found: Found, title: str) -> None:
        await self._write(found.ref, Note(cwd=found.note.cwd, title=title))

    async def listing(self, cwd: str | None, meta: dict[str, Any]) -> list[schema.SessionInfo]:
        """This profile's ACP sessions, the latest first."""
        profile, rows = self._core.profiles.get(self._options["profile"]).name, []
        for session in await self._core.sessions.live(parse(Scope, self.scope(meta))):
            if session.acp_session_id and session.profile == profile:
                found = await self._resolve(self._ref(session.session_id, meta))
                if found and cwd in (None, found.note.cwd):
                    rows.append(found)
        return [
            schema.SessionInfo(
                session_id=row.ref.session_id, cwd=row.note.cwd, title=row.note.title, updated_at=row.updated_at
            )
            for row in sorted(rows, key=lambda row: row.updated_at, reverse=True)
        ]

    async def delete(self, session_id: str, meta: dict[str, Any], emit: Emit) -> list[SessionInfo]:
        ref = self._ref(session_id, meta)
        found = await self._resolve(ref)
        deleted = await self._delete(found.ref if found else ref, emit)
        if found and found.ref.user_id != ref.user_id:
            await self._delete(ref, emit)
        return deleted

    async def _delete(self, ref: SessionRef, emit: Emit) -> list[SessionInfo]:
        return (await self._core.deletes.session(DeleteSession(**dict(ref)), emit)).sessions

    async def _hand_over(self, made: Found, wanted: SessionRef) -> None:
        if await self._core.sessions.turns(made.ref):
            return
        if wanted.user_id == made.ref.user_id:
            # A stored session's workspace never changes, so the empty one is replaced.
            await self._delete(made.ref, lambda event: None)
        else:
            owner = Scope(user_id=wanted.user_id, workspace_id=wanted.workspace_id)
            await self._write(made.ref, Note(cwd=made.note.cwd, owner=owner))
        await self._open(wanted, made.profile, Note(cwd=made.note.cwd))

    async def _resolve(self, ref: SessionRef) -> Found | None:
        found = await self._find(ref)
        if found and found.note.owner:
            return await self._find(SessionRef(session_id=ref.session_id, **dict(found.note.owner)))
        return found

    async def _find(self, ref: SessionRef) -> Found | None:
        if not (session := await self._core.sessions.find(ref)):
            return None
        noted = await self._core.sessions.recall(ref, _key(ref))
        note = Note.model_validate_json(noted[1]) if noted else Note(cwd=self._options["cwd"])
        return Found(ref, session.profile, session.updated_at, note)

    async def _open(self, ref: SessionRef, profile: str, note: Note) -> None:
        await self._core.sessions.open(ref, profile, ref.session_id)
        await self._write(ref, note)

    async def _write(self, ref: SessionRef, note: Note) -> None:
        await self._core.sessions.remember(ref, {_key(ref): note.model_dump_json()})

    def _ref(self, session_id: str, meta: dict[str, Any]) -> SessionRef:
        return parse(SessionRef, self.scope(meta) | {"sessionId": session_id})


def _names_a_scope(meta: dict[str, Any]) -> bool:
    return any(meta.get(key) is not None for key in _SCOPE)


def _key(ref: SessionRef) -> str:
    return f"acp:{ref.session_id}"
