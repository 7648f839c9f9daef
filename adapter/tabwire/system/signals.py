"""Being told to stop: by Ctrl-C, by a service manager, or by a terminal that has closed."""

import signal
import sys
from contextlib import contextmanager

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

if sys.platform == "win32":
    TERMINATIONS = (signal.SIGTERM, signal.SIGBREAK)
else:
    TERMINATIONS = (signal.SIGTERM, signal.SIGHUP)


def interrupt_on_termination() -> None:
    """From now on, a termination raises KeyboardInterrupt, and so gets the clean-up of Ctrl-C. `nohup` is heeded."""
    for number in TERMINATIONS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


@contextmanager
def held_back(*numbers: int) -> Iterator[None]:
    """These signals are handled after the block, not within it."""
    came: list[int] = []
    before = {number: signal.signal(number, lambda number, _: came.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        for number in came:
            signal.raise_signal(number)


@contextmanager
def on_signals(callback: Callable[[], object], *numbers: int) -> Iterator[None]:
    """Within the block, these signals call `callback` on the running loop."""
    import asyncio

    loop = asyncio.get_running_loop()
    before = {number: signal.getsignal(number) for number in numbers}
    for number in numbers:
        if sys.platform == "win32":
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(callback))
        else:
            loop.add_signal_handler(number, callback)
    try:
        yield
    finally:
        for number, handler in before.items():
            if sys.platform != "win32":
                loop.remove_signal_handler(number)
            signal.signal(number, handler)
