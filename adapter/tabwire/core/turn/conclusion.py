"""A turn's result: worked out, put into words and committed."""

from tabwire.contract.events import Citation, Event, Media, SendResult, Status, Title
from tabwire.core.advice import as_typed, explain
from tabwire.core.faults import as_refusal
from tabwire.core.turn.outcome import TurnFacts, outcome
from tabwire.core.turn.states import status_of
from tabwire.core.turn.turn import Turn

_WHAT_BECAME_OF_IT = {
    Status.REJECTED_BEFORE_SEND: "Nothing was sent.",
    Status.CONFIRMED_SENT: "The message was sent.",
    Status.DELIVERY_UNKNOWN: "The message may have been sent: repeating the request with the same id finds out, "
    "and never sends it twice.",
}


async def conclude(turn: Turn) -> SendResult:
    """Never raises: whatever goes wrong, the caller learns what became of the message."""
    try:
        result = await _commit(turn)
    except Exception as error:
        failure, status = as_refusal(error), status_of(turn.run.state)
        told = {"status": status, "message": f"{failure.message} {_WHAT_BECAME_OF_IT[status]}", "text": turn.reply.text}
        result = SendResult.refused(turn.run.send_request_id, failure).model_copy(update=told)
    turn.log.info("Turn ended", status=result.status, finish=result.finish, reason=result.reason)
    return result


async def _commit(turn: Turn) -> SendResult:
    turn.publish()
    try:
        if refusal := turn.reply.error:
            if turn.response_start:
                turn.account.last_failed_response = turn.account.site.redact(bytes(turn.response_start))
            await turn.account.apply_refusal(refusal, turn.profile)
        await turn.record.commit_result(result := _result(turn), _parts(turn))
    except Exception as error:
        turn.record.failure = as_refusal(error)
        return _result(turn)
    return result


def _parts(turn: Turn) -> list[Event]:
    """What a replay cannot get from the result, or from the saved files."""
    events: list[Event] = turn.events.of_kind(Citation, Title, Media)
    return list(dict.fromkeys(event for event in events if not (isinstance(event, Media) and event.path)))


def _result(turn: Turn) -> SendResult:
    reply, run = turn.reply, turn.run
    status, finish, failure = outcome(
        TurnFacts(
            state=run.state,
            finish=reply.finish,
            answer_began=bool(reply.progress),
            error=reply.error,
            mishap=turn.record.failure or turn.misplaced,
            cancelled=turn.cancelled,
            cut_short=turn.cut_short,
        )
    )
    session = as_typed(turn.session_id, run.user_id)
    return SendResult(
        send_request_id=run.send_request_id,
        status=status,
        reason=failure.reason if failure else None,
        message=failure and explain(failure, turn.profile, outcome=_WHAT_BECAME_OF_IT[status], session=session),
        retry_after_seconds=failure.retry_after if failure else None,
        text=reply.text,
        thinking=reply.thinking,
        finish=finish,
        remote_conversation_id=run.remote_conversation_id,
        message_id=reply.ack.message_id if reply.ack else None,
        reply_message_id=reply.reply_id,
    )
