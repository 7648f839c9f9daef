"""What passes on the daemon's channel, all in UTF-8. Standard library only: the subprocess uses it.

Most of the daemon's lines are a dialect's own, and are passed on as they are. The rest let a client end each
request with exactly one closing line even if the daemon is killed, without knowing the dialect.
"""

PROMISE = b"\x01"  # key, space, the line to show if the connection ends before the key is kept
KEEP = b"\x02"  # key, space, the real closing line
EXIT = b"\x04"  # the subprocess's exit code
MAKING_WAY = b"\x05"  # the daemon is about to leave for a newer version

# The answers to a caller's first line. A daemon that is leaving gives neither.
READY = b"ready\n"
REFUSED = b"\x15"  # the reason

# From a caller that has no more to say but still reads. No UTF-8 text holds this byte.
END_OF_INPUT = b"\xff"


class Frames:
    def __init__(self) -> None:
        self.exit_code: int | None = None
        self.making_way = False
        self.promised: dict[bytes, bytes] = {}

    def take(self, line: bytes) -> bytes | None:
        """The dialect's line within `line`, if there is one."""
        kind = line[:1]
        if not line.endswith(b"\n"):
            return None
        if kind == EXIT:
            self.exit_code = int(line[1:])
            return None
        if kind == MAKING_WAY:
            self.making_way = True
            return None
        if kind not in (PROMISE, KEEP):
            return line
        key, _, inner = line[1:].partition(b" ")
        if kind == PROMISE:
            self.promised[key] = inner
            return None
        del self.promised[key]
        return inner
