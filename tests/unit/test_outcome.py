"""A turn's states and its outcome, as tables."""

from itertools import product

import pytest

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Finish
from tabwire.core.turn.outcome import TurnFacts, outcome
from tabwire.core.turn.states import STATES, may_be_sent
from tabwire.store.rows import RunState

SENT, UNSENT, UNKNOWN = "confirmed_sent", "rejected_before_send", "delivery_unknown"


def facts(state, finish=None, **more):
    more = {name: Refusal(Reason(value), "") if isinstance(value, str) else value for name, value in more.items()}
    return TurnFacts(RunState(state), finish and Finish(finish), **more)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (facts("sent", "complete"), (SENT, "complete", None)),
        (facts("sent", "complete", error="site_error"), (SENT, "complete", None)),
        (facts("sent", "complete", error="site_changed"), (SENT, "complete", "site_changed")),
        (facts("sent", "complete", error="internal_error"), (SENT, "complete", "internal_error")),
        (facts("sent", "complete", mishap="storage_error", error="timeout"), (SENT, "complete", "storage_error")),
        (facts("sent", "complete", mishap="binding_conflict"), (SENT, "complete", "binding_conflict")),
        (facts("sent", "complete", cancelled="interrupted"), (SENT, "complete", None)),
        (facts("sent", "complete", cancelled="interrupted", cut_short=True), (SENT, "cancelled", "interrupted")),
        (facts("sent", "complete", error="timeout", cut_short=True), (SENT, "truncated", "timeout")),
        (facts("sent", "filtered", cancelled="interrupted"), (SENT, "filtered", None)),
        (facts("sent", "cancelled"), (SENT, "cancelled", None)),
        (facts("sent", "truncated"), (SENT, "truncated", "site_error")),
        (facts("sent"), (SENT, "truncated", "site_error")),
        (facts("sent", error="timeout", answer_began=True), (SENT, "truncated", "timeout")),
        (facts("acknowledged", error="login_required"), (SENT, None, "login_required")),
        (facts("sent", cancelled="interrupted", mishap="storage_error"), (SENT, "cancelled", "storage_error")),
        (facts("unsent", error="rate_limited"), (UNSENT, None, "rate_limited")),
        (facts("unsent", error="site_error", cancelled="interrupted"), (UNSENT, "cancelled", "interrupted")),
        (facts("armed", error="browser_unavailable"), (UNKNOWN, None, "browser_unavailable")),
        (facts("sending", cancelled="interrupted"), (UNKNOWN, "cancelled", "interrupted")),
        (facts("undecided"), (UNKNOWN, None, "site_error")),
    ],
)
def test_the_outcome_follows_from_the_facts(given, expected):
    status, finish, failure = outcome(given)

    assert (status, finish, failure and failure.reason) == expected


def test_nothing_but_the_state_decides_whether_a_message_counts_as_sent():
    for state, finish, error, cancelled in product(RunState, [None, *Finish], [None, *Reason], [None, "interrupted"]):
        assert outcome(facts(state, finish, error=error, cancelled=cancelled)).status is STATES[state].status


def test_an_acknowledged_message_can_never_become_unsent():
    reached, frontier = set(), [RunState.ACKNOWLEDGED, RunState.UNDECIDED]
    while frontier:
        reached.add(state := frontier.pop())
        frontier += set(STATES[state].next) - reached

    assert STATES.keys() == set(RunState)
    assert all(map(may_be_sent, reached))
