"""The daemon's log: JSON lines on standard error, which the launcher points at a file."""

import asyncio
import logging
import os
from contextlib import suppress
from typing import Any

import structlog

from tabwire.core.service import as_refusal


class _Unfailing:
    """A full disk must not turn a line of the log into a failed turn."""

    def info(self, line: str) -> None:
        with suppress(OSError):
            os.write(2, line.encode() + b"\n")

    warning = error = info


def configure() -> None:
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.JSONRenderer(),
        ],
        logger_factory=lambda *_: _Unfailing(),
        cache_logger_on_first_use=True,
    )
    # Libraries quote URLs and request bodies in their own messages.
    logging.disable()
    asyncio.get_running_loop().set_exception_handler(_unhandled)


def _unhandled(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    error = context.get("exception")
    # When its browser or driver dies, Playwright leaves errors in futures of its own, some of which nothing raised.
    if isinstance(error, Exception) and error.__traceback__ and not type(error).__module__.startswith("playwright"):
        as_refusal(error)
