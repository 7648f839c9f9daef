"""A turn's states: where each can lead, and what a caller is told about it."""

from collections.abc import Mapping
from typing import NamedTuple

from tabwire.contract.events import Status
from tabwire.store.rows import RunState


class _Row(NamedTuple):
    status: Status
    next: tuple[RunState, ...]


_IN_DOUBT = (RunState.ACKNOWLEDGED, RunState.UNDECIDED, RunState.UNSENT)
STATES: Mapping[RunState, _Row] = {
    RunState.QUEUED: _Row(Status.REJECTED_BEFORE_SEND, (RunState.ARMED, RunState.UNSENT)),
    RunState.ARMED: _Row(Status.DELIVERY_UNKNOWN, (RunState.SENDING, *_IN_DOUBT)),
    RunState.SENDING: _Row(Status.DELIVERY_UNKNOWN, _IN_DOUBT),
    RunState.ACKNOWLEDGED: _Row(Status.CONFIRMED_SENT, (RunState.SENT,)),
    RunState.SENT: _Row(Status.CONFIRMED_SENT, ()),
    RunState.UNDECIDED: _Row(Status.DELIVERY_UNKNOWN, ()),
    # What is known not to have been sent can be tried again: on the next route, or by a repeat of the request.
    RunState.UNSENT: _Row(Status.REJECTED_BEFORE_SEND, (RunState.ARMED, RunState.QUEUED)),
}


def status_of(state: RunState) -> Status:
    return STATES[state].status


def may_be_sent(state: RunState) -> bool:
    return status_of(state) is not Status.REJECTED_BEFORE_SEND
