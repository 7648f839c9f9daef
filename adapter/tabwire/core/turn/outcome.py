"""How a turn ended, as a pure function of what was recorded about it."""

from dataclasses import dataclass
from typing import NamedTuple

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Finish, Status
from tabwire.core.turn.states import status_of
from tabwire.store.rows import RunState

# A whole answer outweighs any other failure of the site's.
_SAID_OF_A_WHOLE_ANSWER = (Reason.SITE_CHANGED, Reason.BINDING_CONFLICT, Reason.STORAGE_ERROR, Reason.INTERNAL_ERROR)


@dataclass(frozen=True)
class TurnFacts:
    state: RunState
    # How the site says that the answer ended.
    finish: Finish | None = None
    answer_began: bool = False
    error: Refusal | None = None
    # The outcome could not be recorded, or the message is in another conversation. That outranks `error`.
    mishap: Refusal | None = None
    cancelled: Refusal | None = None
    # The site was asked to stop. It may then end its stream just as it ends a whole answer.
    cut_short: bool = False


class Outcome(NamedTuple):
    status: Status
    finish: Finish | None
    failure: Refusal | None


def outcome(facts: TurnFacts) -> Outcome:
    status, failure = status_of(facts.state), facts.mishap or facts.error
    finish = Finish.TRUNCATED if facts.cut_short and facts.finish is Finish.COMPLETE else facts.finish
    match finish:
        case Finish.COMPLETE:
            return Outcome(status, finish, failure if failure and failure.reason in _SAID_OF_A_WHOLE_ANSWER else None)
        case Finish.FILTERED:
            return Outcome(status, finish, failure)
        case _ if facts.cancelled:
            return Outcome(status, Finish.CANCELLED, facts.mishap or facts.cancelled)
        case Finish.CANCELLED:
            return Outcome(status, finish, failure)
        case None if status is Status.CONFIRMED_SENT and (facts.answer_began or not failure):
            finish = Finish.TRUNCATED
    return Outcome(status, finish, failure or Refusal(Reason.SITE_ERROR, "The site did not finish the answer."))
