"""When an account may send. Pure: `releases` are its earlier sends, oldest first, and the clock is passed in."""

from bisect import bisect_right
from collections.abc import Sequence

from tabwire.contract.profile import Profile

HOUR = 3600


def next_send_at(releases: Sequence[float], profile: Profile, now: float, *, side_call: bool = False) -> float:
    """`now`, if it may send at once. A side call never takes the second half of an hour's sends."""
    due = max(now, releases[-1] + profile.send_interval_seconds) if releases else now
    allowed = (profile.sends_per_hour + 1) // 2 if side_call else profile.sends_per_hour
    return max(due, releases[-allowed] + HOUR) if 0 < allowed <= len(releases) else due


def sends_left(releases: Sequence[float], profile: Profile, now: float) -> int | None:
    """None without an hourly cap."""
    used = len(releases) - bisect_right(releases, now - HOUR)
    return max(0, profile.sends_per_hour - used) if profile.sends_per_hour else None
