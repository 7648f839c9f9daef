"""From the press of the send button to the end of the stream."""

import time
from collections.abc import Callable

from tabwire.browser.loss import TabLost
from tabwire.contract.errors import Reason, Refusal, changed
from tabwire.core.send.gate import Gate
from tabwire.core.turn.binding import acknowledge
from tabwire.core.turn.turn import STOP_SECONDS, Turn
from tabwire.sites.reply import Ack
from tabwire.store.rows import RunState

_THAW_SECONDS = 1.0
_PUZZLED_SECONDS = 4.0


async def await_release(turn: Turn, gate: Gate) -> None:
    deadline = time.monotonic() + turn.profile.page_seconds
    while not gate.released:
        gate.require_usable()
        if (left := deadline - time.monotonic()) <= 0:
            raise changed("send", "the page was told to send, but made no request that is known as a send")
        await gate.wait(left)


async def stream(turn: Turn, gate: Gate, acknowledged: Callable[[], None]) -> None:
    """Publish the answer as it comes. Returns when no more can be expected, for whatever reason."""
    reply, profile = turn.reply, turn.profile
    limits = {"turn": time.monotonic() + profile.turn_seconds}
    stopping = False
    if not reply.over:
        # The press may have failed after the page had sent.
        turn.overrule(None)
    while True:
        if turn.run.state is RunState.SENDING and (reply.ack or reply.progress):
            if turn.run.remote_conversation_id:
                # Only a new binding has to be committed, and announced, before the text.
                turn.publish()
            await acknowledge(turn, reply.ack or Ack(None, None))
            turn.publish()
            acknowledged()
            continue
        if reply.over and not turn.cancelled and await gate.route.go_on(reply):
            continue
        turn.publish()
        if reply.over:
            return reply.end(whole=True)
        if gate.site_tab.tab.lost:
            return reply.fail(TabLost())
        now = time.monotonic()
        if turn.cancelled:
            limits.setdefault("cancel", now + STOP_SECONDS)
            if reply.ack and not stopping:
                stopping = True
                await turn.stop_generating(gate.site_tab)
                continue
        if reply.puzzled and not reply.ack:
            limits.setdefault("puzzled", now + _PUZZLED_SECONDS)
        else:
            limits.pop("puzzled", None)
        patience = 0 if reply.finish or reply.error else gate.route.patience(reply)
        hopeful = gate.tap.listening and (reply.ack or not gate.tap.undelivered)
        quiet, seconds = ("silence", profile.silence_seconds) if hopeful else ("ended", patience)
        due = limits | {quiet: gate.tap.last_heard + seconds}
        limit = min(due, key=due.__getitem__)
        if due[limit] > now:
            await gate.wait(due[limit] - now)
        elif limit != "silence" or not await _was_frozen(gate):
            return _give_up(turn, gate, limit)


def _give_up(turn: Turn, gate: Gate, limit: str) -> None:
    reply, profile = turn.reply, turn.profile
    reply.end(whole=limit == "puzzled" or (limit == "ended" and not (gate.tap.cut or gate.tap.undelivered)))
    if limit == "silence":
        reply.fail(Refusal(Reason.TIMEOUT, f"The site was silent for {profile.silence_seconds:g} seconds."))
    elif limit == "turn":
        reply.fail(Refusal(Reason.TIMEOUT, f"The answer took over {profile.turn_seconds:g} seconds."))
    elif not reply.finish:
        reply.fail(Refusal(Reason.SITE_ERROR, "The site's stream was cut."))


async def _was_frozen(gate: Gate) -> bool:
    """After tabwire or the browser has been suspended, what the site said meanwhile is still to be read."""
    before, until = gate.tap.last_heard, time.monotonic() + _THAW_SECONDS
    while gate.tap.last_heard == before and (left := until - time.monotonic()) > 0:
        await gate.wait(left)
    return gate.tap.last_heard > before
