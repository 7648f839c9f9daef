"""The only writer of a turn's row. A step is committed before it is taken."""

import time

from tabwire.contract.errors import Refusal
from tabwire.contract.events import Event, SendResult, Title
from tabwire.contract.ids import ConversationId
from tabwire.core.turn.states import STATES
from tabwire.sites.model import Claim
from tabwire.store.rows import Evidence, Remote, Run, RunState
from tabwire.store.runs import Runs


class TurnRecord:
    def __init__(self, run: Run, runs: Runs) -> None:
        self._run = run
        self._runs = runs
        # Why a commit failed. The row then stays as last committed, and the site's history settles it later.
        self.failure: Refusal | None = None

    @property
    def evidence(self) -> Evidence:
        """From the preflight until the turn is settled."""
        assert self._run.evidence
        return self._run.evidence

    def address(self, conversation_id: ConversationId) -> None:
        self._run.remote_conversation_id = conversation_id

    def gather(self, evidence: Evidence | None) -> None:
        self._run.evidence = evidence

    def doubt_for(self, seconds: float) -> None:
        self.evidence.doubt_until = time.time() + seconds

    async def commit_armed(self, system_digest: str | None, settle_seconds: float) -> None:
        self.evidence.system_digest, self.evidence.armed_at = system_digest, time.time()
        self.doubt_for(settle_seconds)
        self._move(RunState.ARMED)
        await self._runs.save(self._run)

    async def commit_release(self, claim: Claim, at: float, settle_seconds: float) -> None:
        self.evidence.local_message_id = claim.local_message_id
        self.evidence.prepared_conversation_id = claim.prepared_conversation_id
        self._run.released_at = at
        self.doubt_for(settle_seconds)
        self._move(RunState.SENDING)
        await self._runs.save(self._run)

    def acknowledged(self, message_id: str | None) -> None:
        self.evidence.message_id = message_id
        self._move(RunState.ACKNOWLEDGED)

    async def commit_acknowledgement(self, created: Remote | None) -> bool:
        """Whether that bound the conversation which the message `created`. It cannot if that has an owner."""
        if created:
            self.address(created.conversation_id)
        return bool(await self._runs.acknowledge(self._run, created, self.evidence.system_digest))

    async def commit_as_stray(self) -> None:
        """The message is on the site, but in no conversation of its session."""
        self._run.remote_conversation_id = None
        self.settle(RunState.SENT)
        await self._runs.save(self._run)

    def settle(self, state: RunState) -> None:
        """There is no more to find out. This is committed with the result."""
        self._move(state)
        self._run.evidence = None

    async def commit_result(self, result: SendResult, parts: list[Event]) -> None:
        self._run.result, self._run.parts = result, parts
        if not self.failure:
            await self._runs.save(self._run, next((part.text for part in parts if isinstance(part, Title)), None))

    def _move(self, state: RunState) -> None:
        if state is not self._run.state and state not in STATES[self._run.state].next:
            raise ValueError(f"a turn cannot go from {self._run.state} to {state}")
        self._run.state = state
