"""The turns that wait for one account. It runs one at a time, since two at once have got accounts muted."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import WaitReason
from tabwire.contract.ids import UserId
from tabwire.contract.profile import Profile
from tabwire.core.accounts.account import Account
from tabwire.core.accounts.pacing import next_send_at
from tabwire.core.profiles import Profiles
from tabwire.core.turn.turn import Turn

MAX_WAITING = 256
# How soon a waiting turn hears of an edit to its profile, or of a pause.
_REVIEW_SECONDS = 1.0
# What the checks before a send found is trusted for this long at most.
_LONGEST_LEAD_SECONDS = 2.0
_NEWSWORTHY_SECONDS, _NEWSWORTHY_SHARE = 2.0, 0.1


@dataclass(eq=False)
class Place:
    turn: Turn
    max_wait: float | None
    side_call: bool
    # When pacing lets it go, as far as can be foreseen.
    due: float = 0
    announced: tuple[WaitReason, float] | None = None
    called: asyncio.Future[None] = field(default_factory=asyncio.Future)


class Line:
    """Users take turns, and each one's messages keep their order. A side call that must wait is passed."""

    def __init__(self, account: Account, profiles: Profiles) -> None:
        self.places: dict[Turn, Place] = {}
        # How long the last turn's checks took. The next is called that much early, so that they fall within its wait.
        self.preflight_seconds = _LONGEST_LEAD_SECONDS
        self._account = account
        self._profiles = profiles
        self._served: Place | None = None
        self._served_at: dict[UserId, float] = {}
        self._timer: asyncio.TimerHandle | None = None

    def require_room(self, user_id: UserId) -> None:
        if sum(turn.run.user_id == user_id for turn in self.places) >= MAX_WAITING:
            message = f"{MAX_WAITING} turns of this user are waiting for this account. Try again later."
            raise Refusal(Reason.QUEUE_FULL, message)

    def join(self, turn: Turn, max_wait: float | None, *, side_call: bool) -> None:
        """Also for a further caller of a turn, who is told of the wait too. The most patient one sets the bound."""
        place = self.places.setdefault(turn, Place(turn, max_wait, side_call))
        place.max_wait = None if None in (max_wait, place.max_wait) else max(max_wait or 0, place.max_wait or 0)
        place.announced = None
        self.review()

    def leave(self, turn: Turn) -> None:
        if self.places.pop(turn) is self._served:
            self._served = None
        self.review()

    def waiting(self) -> list[Place]:
        """In the order in which they will be served."""
        ahead: Counter[UserId] = Counter()
        ranks = {}
        for turn, place in self.places.items():
            if not (place.called.done() or turn.cancelled):
                ahead[user := turn.run.user_id] += 1
                ranks[place] = ahead[user], self._served_at.get(user, 0)
        return sorted(ranks, key=ranks.__getitem__)

    def review(self) -> None:
        """Call the next turn if it is due, refuse those that cannot go, and tell the others what they wait for."""
        if self._timer:
            self._timer.cancel()
        now, lead, again = time.time(), min(2 * self.preflight_seconds, _LONGEST_LEAD_SECONDS), _REVIEW_SECONDS
        for place, is_next in self._forecast(now):
            if is_next and not self._served and place.due - lead <= now:
                self._served, self._served_at[place.turn.run.user_id] = place, now
                place.called.set_result(None)
            elif is_next and not self._served:
                again = min(again, place.due - lead - now)
            if place.due > now or place is not self._served:
                _announce(place, now)
        if any(not place.called.done() for place in self.places.values()):
            self._timer = asyncio.get_running_loop().call_later(again, self.review)

    def _forecast(self, now: float) -> Iterator[tuple[Place, bool]]:
        releases, served, is_next = list(self._account.releases), self._served, True
        if served and not (served.turn.released or served.turn.cancelled):
            releases.append(max(now, served.due))
        current = cache(self._current)
        for place in self.waiting():
            profile = place.turn.profile = current(place.turn.profile.name) or place.turn.profile
            place.due = next_send_at(releases, profile, now, side_call=place.side_call)
            try:
                self._account.require_able_to_send()
                _require_within_bound(place, now)
            except Refusal as refusal:
                place.called.set_exception(refusal)
                continue
            passed = place.due > next_send_at(releases, profile, now)
            yield place, is_next and not passed
            if not passed:
                releases.append(place.due)
                is_next = False

    def _current(self, name: str) -> Profile | None:
        """A turn keeps the profile that it has if that was removed, broken, or pointed at another account."""
        with suppress(Refusal):
            if (profile := self._profiles.get(name)).account_key == self._account.key:
                return profile
        return None


def _require_within_bound(place: Place, now: float) -> None:
    if place.max_wait is not None and (wait := place.due - now) > place.max_wait:
        message = f"Pacing would hold the message for longer than the {place.max_wait:g} seconds that it may wait."
        raise Refusal(Reason.RATE_LIMITED, message, retry_after=round(wait + 0.05, 1))


def _announce(place: Place, now: float) -> None:
    wait = place.due - now
    reason: WaitReason = "pacing" if wait > 0 else "queue"
    before, then = place.announced or (None, 0)
    if reason != before or (wait > 0 and abs(place.due - then) > max(_NEWSWORTHY_SECONDS, _NEWSWORTHY_SHARE * wait)):
        place.announced = reason, place.due
        place.turn.announce_wait(reason, wait or None)
