"""Looking for a turn in the site's history."""

from dataclasses import dataclass
from enum import Enum, auto

from tabwire.core.accounts.calls import as_account, read_conversation
from tabwire.core.prompt import digest, trimmed_digest
from tabwire.sites.model import RECENT, Message, Transcript
from tabwire.sites.protocol import Driver
from tabwire.store.rows import Evidence, Run
from tabwire.store.store import Store

_TAIL = 10
_CLOCK_SKEW_SECONDS = 120


@dataclass(frozen=True)
class Found:
    conversation_id: str
    question: Message
    answer: Message | None
    first: bool


class NotFound(Enum):
    ABSENT = auto()
    # Something there could be the message, or the place where it would be is gone.
    UNCERTAIN = auto()


async def look(driver: Driver, run: Run, store: Store) -> Found | NotFound:
    evidence = run.evidence
    assert evidence
    if known := run.remote_conversation_id or evidence.prepared_conversation_id:
        transcript = await _read(driver, evidence, known)
        if transcript is None:
            return NotFound.UNCERTAIN if run.remote_conversation_id else NotFound.ABSENT
        return _find_in(transcript, known, evidence)
    _, recent = await as_account(driver, evidence.account_id, driver.recent())
    return await _find_among(recent, driver, run.provider, evidence, store)


async def _read(driver: Driver, evidence: Evidence, conversation_id: str) -> Transcript | None:
    _, tail = await read_conversation(driver, evidence.account_id, conversation_id, _TAIL)
    if tail is None or tail.from_the_start or any(m.id == evidence.after_message_id for m in tail.messages):
        return tail
    return (await read_conversation(driver, evidence.account_id, conversation_id, None))[1]


def _has_our_id(message: Message, evidence: Evidence) -> bool:
    return message.id == evidence.message_id or (
        message.local_id is not None and message.local_id == evidence.local_message_id
    )


def _find_in(transcript: Transcript, conversation_id: str, evidence: Evidence) -> Found | NotFound:
    """Proof is the request's own id, or the exact text directly after the recorded last message."""
    messages = transcript.messages
    questions = [position for position, message in enumerate(messages) if message.role == "user"]
    ours = next((position for position in questions if _has_our_id(messages[position], evidence)), None)
    if ours is None:
        ids = [message.id for message in messages]
        if evidence.after_message_id and evidence.after_message_id not in ids:
            return NotFound.UNCERTAIN
        after = ids.index(evidence.after_message_id) if evidence.after_message_id else -1
        later = [position for position in questions if position > after]
        alike = [
            position
            for position in later
            if evidence.digest in (trimmed_digest(messages[position].text), digest(messages[position].text))
            and not (messages[position].local_id and evidence.local_message_id)
        ]
        if not alike:
            return NotFound.ABSENT
        if alike[0] != later[0]:
            return NotFound.UNCERTAIN
        ours = alike[0]
    answer = next((message for message in messages[ours + 1 : ours + 2] if message.role == "assistant"), None)
    return Found(conversation_id, messages[ours], answer, first=ours == 0 and transcript.from_the_start)


async def _find_among(
    recent: list[str], driver: Driver, provider: str, evidence: Evidence, store: Store
) -> Found | NotFound:
    """A first message whose conversation is unknown. A wrong match here would later delete the owner's chat."""
    newer = [name for name in recent if name not in evidence.earlier_conversations]
    # The site can misplace a first message in an older chat, which that brings to the top.
    misplaced = [name for name in recent[:1] if name not in newer and evidence.local_message_id]
    alike: list[Found] = []
    uncertain = len(newer) >= RECENT
    for name in newer + misplaced:
        if name in newer and await store.bindings.owner(provider, name):
            continue
        transcript = await _read(driver, evidence, name)
        finding = _find_in(transcript, name, evidence) if transcript else NotFound.ABSENT
        if isinstance(finding, Found) and _has_our_id(finding.question, evidence):
            return finding
        if name in misplaced or finding is NotFound.ABSENT:
            continue
        if isinstance(finding, Found) and _made_in_time(finding.question, evidence):
            alike.append(finding)
        else:
            uncertain = True
    if uncertain or len(alike) > 1:
        return NotFound.UNCERTAIN
    return alike[0] if alike else NotFound.ABSENT


def _made_in_time(message: Message, evidence: Evidence) -> bool:
    return message.time is not None and abs(message.time - evidence.armed_at) <= _CLOCK_SKEW_SECONDS
