"""A failure that nobody expected still ends its request with a named error."""

import traceback

import structlog

from tabwire.contract.errors import Reason, Refusal

log = structlog.get_logger()


def as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    # An exception's text can quote a URL or a prompt, so only its type and its place are logged.
    frames = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
    log.error("Unexpected failure", kind=type(error).__name__, frames=frames)
    return Refusal(
        Reason.INTERNAL_ERROR,
        f"tabwire failed unexpectedly ({type(error).__name__}). Please report this, with the end of tabwire.log.",
    )
