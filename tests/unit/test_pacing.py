"""When an account may send, as a table."""

import pytest

from tabwire.contract.profile import Profile
from tabwire.core.accounts.pacing import next_send_at, sends_left


@pytest.mark.parametrize(
    ("releases", "interval", "cap", "now", "due", "side_call_due", "left"),
    [
        ([], 10, 4, 100, 100, 100, 4),
        ([95], 10, 4, 100, 105, 105, 3),
        ([50], 10, 4, 100, 100, 100, 3),
        ([10, 20], 10, 4, 100, 100, 3610, 2),
        ([10, 20, 30, 40], 10, 4, 100, 3610, 3630, 0),
        ([10, 20, 30, 40], 10, 4, 3615, 3615, 3630, 1),
        ([10, 20, 30, 3608], 10, 4, 3609, 3618, 3630, 0),
        # The cap was lowered after these were sent.
        ([10, 20, 30, 40], 0, 2, 100, 3630, 3640, 0),
        ([10], 0, 1, 100, 3610, 3610, 0),
        ([99.9] * 500, 0, 0, 100, 100, 100, None),
        ([10], 7200, 0, 4000, 7210, 7210, None),
    ],
)
def test_the_next_send(releases, interval, cap, now, due, side_call_due, left):
    profile = Profile(name="p", provider="site", send_interval_seconds=interval, sends_per_hour=cap)

    assert next_send_at(releases, profile, now) == due
    assert next_send_at(releases, profile, now, side_call=True) == side_call_due
    assert sends_left(releases, profile, now) == left
