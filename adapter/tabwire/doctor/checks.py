"""One line of a diagnosis."""

from enum import StrEnum

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.validation import Model


class Verdict(StrEnum):
    OK = "ok"
    # Plain turns work, but something else does not.
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


class Check(Model):
    name: str
    verdict: Verdict
    detail: str
    fix: str | None = None
    profile: str | None = None
    # As a turn that met this would report them.
    reason: Reason | None = None
    step: str | None = None
    # How a control was found.
    rung: str | None = None


def ok(name: str, detail: str) -> Check:
    return Check(name=name, verdict=Verdict.OK, detail=detail)


def skipped(name: str, why: str) -> Check:
    return Check(name=name, verdict=Verdict.SKIPPED, detail=why)


def warning(name: str, detail: str, fix: str) -> Check:
    return Check(name=name, verdict=Verdict.WARNING, detail=detail, fix=fix)


def failed(name: str, detail: str, fix: str) -> Check:
    return Check(name=name, verdict=Verdict.FAILED, detail=detail, fix=fix)


def refused(name: str, refusal: Refusal, fix: str, verdict: Verdict = Verdict.FAILED) -> Check:
    return Check(name=name, verdict=verdict, detail=refusal.message, fix=fix, reason=refusal.reason, step=refusal.step)
