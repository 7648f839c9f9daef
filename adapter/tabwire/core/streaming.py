"""From the press of the send button to the end of the stream."""

import time
from collections.abc import Callable
from contextlib import suppress

from tabwire.browser.loss import TabLost
from tabwire.contract.errors import Reason, Refusal, changed
from tabwire.core.gate import Gate
from tabwire.core.turn import Turn
from tabwire.sites.reply import Ack
from tabwire.store.rows import RunState

# For the site to end a stream that it was asked to stop, or to acknowledge one so that it can be asked.
STOP_SECONDS = 2.0
_PUZZLED_SECONDS = 4.0


async def await_release(turn: Turn, gate: Gate) -> None:
    deadline = time.monotonic() + turn.profile.step_seconds
    while not gate.released:
        if refusal := gate.stopped or turn.cancelled or (TabLost() if gate.seat.tab.lost else None):
            raise refusal
        if (left := deadline - time.monotonic()) <= 0:
            raise changed("send", "the page was told to send, but made no request that is known as a send")
        await gate.wait(left)


async def stream(turn: Turn, gate: Gate, acknowledged: Callable[[], None]) -> None:
    """Publish the answer as it comes. Returns when no more can be expected, for whatever reason."""
    reply, profile = turn.reply, turn.profile
    limits = {"turn": time.monotonic() + profile.turn_seconds}
    stopping = False
    while True:
        if turn.run.state is RunState.SENDING and (reply.ack or reply.progress):
            if turn.run.remote_conversation_id:
                # Only a new binding has to be committed, and announced, before the text.
                turn.publish()
            await turn.acknowledge(reply.ack or Ack(None, None))
            turn.publish()
            acknowledged()
            continue
        turn.publish()
        if reply.over:
            return reply.end(whole=True)
        if gate.seat.tab.lost:
            return reply.fail(TabLost())
        now = time.monotonic()
        if turn.cancelled:
            limits.setdefault("cancel", now + STOP_SECONDS)
            if reply.ack and not stopping:
                stopping = True
                await stop_generating(turn, gate)
                continue
        if reply.puzzled and not reply.ack:
            limits.setdefault("puzzled", now + _PUZZLED_SECONDS)
        else:
            limits.pop("puzzled", None)
        patience = 0 if reply.finish or reply.error else gate.route.patience(reply)
        hopeful = gate.listening and (reply.ack or not gate.undelivered)
        quiet, seconds = ("silence", profile.silence_seconds) if hopeful else ("ended", patience)
        due = limits | {quiet: gate.last_heard + seconds}
        limit = min(due, key=due.__getitem__)
        if due[limit] <= now:
            return _give_up(turn, gate, limit)
        await gate.wait(due[limit] - now)


def _give_up(turn: Turn, gate: Gate, limit: str) -> None:
    reply, profile = turn.reply, turn.profile
    reply.end(whole=limit == "puzzled" or (limit == "ended" and not (gate.cut or gate.undelivered)))
    if limit == "silence":
        reply.fail(Refusal(Reason.TIMEOUT, f"The site was silent for {profile.silence_seconds:g} seconds."))
    elif limit == "turn":
        reply.fail(Refusal(Reason.TIMEOUT, f"The answer took over {profile.turn_seconds:g} seconds."))
    elif not reply.finish:
        reply.fail(Refusal(Reason.SITE_ERROR, "The site's stream was cut."))


async def stop_generating(turn: Turn, gate: Gate | None) -> None:
    """Closing a stream does not stop the site: it has to be asked."""
    ack = turn.reply.ack
    if not ack or not (conversation := ack.conversation_id or turn.run.remote_conversation_id):
        return
    turn.cut_short |= turn.reply.finish is None
    with suppress(Refusal):
        if gate and not gate.seat.tab.lost:
            await gate.seat.driver.stop(conversation, turn.reply)
        else:
            await turn.account.tabs.call(turn.profile, lambda driver: driver.stop(conversation, turn.reply))
