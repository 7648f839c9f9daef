"""What one run of the marker flow saw."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any


class Failed(Exception):
    """A step, or the set-up for one, did not go as it must. The text is for a person."""


class Verdict(StrEnum):
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass
class Step:
    title: str
    verdict: Verdict = Verdict.RUNNING
    detail: str = ""
    seconds: float = 0
    events: list[dict[str, Any]] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)
    # A PNG in base64, or else why there is none.
    screenshot: str | None = None
    no_screenshot: str | None = None


@dataclass
class Record:
    profile: str
    on_a_standin: bool
    session: str
    marker: str
    fault: str | None
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    steps: list[Step] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.count(Verdict.FAILED)

    @property
    def seconds(self) -> float:
        return sum(step.seconds for step in self.steps)

    def count(self, verdict: Verdict) -> int:
        return sum(step.verdict is verdict for step in self.steps)
