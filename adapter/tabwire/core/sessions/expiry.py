"""Sessions that their user has asked to be deleted once they are idle: temporary ones, and those under `keep_days`."""

import math
from dataclasses import dataclass
from datetime import datetime

from tabwire.contract.errors import Refusal
from tabwire.contract.profile import Profile
from tabwire.core.profiles import Profiles
from tabwire.core.turn.running import RunningTurns
from tabwire.store.database import timestamp
from tabwire.store.store import Store

_DAY = 86_400
_AT_A_TIME = 200


@dataclass
class Expiry:
    _store: Store
    _profiles: Profiles
    _running: RunningTurns

    async def delete_idle(self, now: float) -> float:
        """The local delete, which queues the remote one. Returns when the next session will have been idle enough."""
        due = math.inf
        for name in await self._store.sessions.profiles():
            try:
                profile = self._profiles.get(name)
            except Refusal:
                profile = Profile(name=name, provider="")
            due = min(due, await self._expire(name, profile.temporary_seconds, now, temporary_only=True))
            if profile.keep_days:
                due = min(due, await self._expire(name, profile.keep_days * _DAY, now, temporary_only=False))
        return due

    async def _expire(self, profile: str, seconds: float, now: float, *, temporary_only: bool) -> float:
        oldest = await self._store.sessions.least_recent(profile, _AT_A_TIME, temporary_only=temporary_only)
        busy, since = self._running.sessions(), timestamp(now - seconds)
        idle = [session for session in oldest if session.id not in busy]
        if expired := [session for session in idle if session.updated_at <= since]:
            await self._store.erasures.delete_sessions(expired, adopted_too=False, unless_used_since=since)
            return now
        return datetime.fromisoformat(idle[0].updated_at).timestamp() + seconds if idle else math.inf
