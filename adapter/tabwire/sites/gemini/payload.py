"""The answer payload, which is the same on every transport and in the history."""

from typing import Any

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Finish
from tabwire.sites.gemini import facts
from tabwire.sites.gemini.content import read_whole
from tabwire.sites.gemini.fields import Fields
from tabwire.sites.gemini.markup import GrowingText
from tabwire.sites.model import coded_refusal
from tabwire.sites.reply import Ack, Reply
from tabwire.sites.shapes import number_at


def status_refusal(status: Any) -> Refusal:
    """From `[status, text, [[type, [code]]]]`, where the code, if present, says more than the status."""
    code = number_at(status, 2, 0, 1, 0) or number_at(status, 0) or number_at(status, 0, "error", "code")
    return coded_refusal(code, facts.ERRORS)


def read_payload(payload: Fields, reply: Reply, growing: GrowingText) -> None:
    conversation, turn = payload.id(facts.CONVERSATION_ID), payload.id(facts.TURN_ID)
    candidates = payload.each(facts.CANDIDATES)
    # The first frame can lack the conversation id. If text comes without one, there is none.
    if turn and not reply.ack and (conversation or (candidates and candidates[0].text(facts.TEXT))):
        reply.ack = Ack(conversation, turn)
    reply.stop_token = payload.text(facts.STOP_TOKEN) or reply.stop_token
    if candidates:
        read_candidate(candidates[0], reply, None if candidates[0].number(facts.STATE) == facts.COMPLETE else growing)
    if payload.number(facts.CANNED) == 1 and reply.finish:
        reply.conclude(Finish.FILTERED)
    reply.entitle(payload.text(facts.TITLE))
    if reply.finish and payload.text(facts.CONTINUATION_TOKEN) not in ("", facts.NOT_A_TOKEN):
        reply.over = True


def read_candidate(candidate: Fields, reply: Reply, growing: GrowingText | None) -> None:
    """`growing` follows an answer that is still being written, and is None for a whole one."""
    reply.reply_id = candidate.id(facts.CANDIDATE_ID) or reply.reply_id
    reply.rethink(candidate.text(facts.THINKING))
    if growing is None:
        read_whole(candidate, reply)
        if reply.text in facts.CANNED_FAILURES:
            reply.finish = Finish.FILTERED
            reply.fail(Refusal(Reason.SITE_ERROR, "The site gave its stock apology in place of an answer."))
        reply.conclude(reply.finish or Finish.COMPLETE)
    elif not reply.finish and not reply.text.startswith(stable := growing.stable_part(candidate.text(facts.TEXT))):
        reply.replace(stable)
