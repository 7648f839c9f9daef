"""The channel on Windows: a named pipe that admits only its owner, and whose owner the caller checks."""

import _winapi
import ctypes
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

assert sys.platform == "win32"

from tabwire.system.windows_security import owner_of, owner_only, this_user  # noqa: E402

_NAME_FILE = "daemon.pipe"
_BUFFER_BYTES = 2**16
_REJECT_REMOTE_CLIENTS = 8
# The other end may learn who calls, but not act as them.
_IDENTIFICATION_ONLY = 0x110000
_ERROR_NOT_CONNECTED = 233
_ENDED = (_winapi.ERROR_BROKEN_PIPE, _winapi.ERROR_NO_DATA, _ERROR_NOT_CONNECTED)


class Pipe(io.RawIOBase):
    """One end, with the few methods of a socket that its users need. One thread can read while another writes."""

    def __init__(self, handle: int) -> None:
        self._handle = handle
        self._milliseconds: int = _winapi.INFINITE

    def fileno(self) -> int:
        return self._handle

    def settimeout(self, seconds: float | None) -> None:
        self._milliseconds = _winapi.INFINITE if seconds is None else int(seconds * 1000)

    def sendall(self, data: bytes) -> None:
        try:
            self._finish(_winapi.WriteFile(self._handle, data, overlapped=True)[0])
        except OSError as error:
            raise (BrokenPipeError() if error.winerror in _ENDED else error) from None

    def recv(self, size: int) -> bytes:
        try:
            return self._finish(_winapi.ReadFile(self._handle, size, overlapped=True)[0]).getbuffer() or b""
        except OSError as error:
            if error.winerror in _ENDED:
                return b""
            raise

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.recv(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def makefile(self, mode: str) -> io.BufferedReader[Pipe]:
        return io.BufferedReader(self, _BUFFER_BYTES)

    def disconnect(self) -> None:
        ctypes.windll.kernel32.DisconnectNamedPipe(ctypes.c_void_p(self._handle))

    def close(self) -> None:
        if not self.closed:
            super().close()
            _winapi.CloseHandle(self._handle)

    def _finish(self, operation: _winapi.Overlapped) -> _winapi.Overlapped:
        try:
            while True:
                try:
                    if _winapi.WaitForMultipleObjects([operation.event], False, self._milliseconds):
                        raise TimeoutError
                    break
                except InterruptedError:
                    # Ctrl-C, with a handler that did not raise.
                    continue
        except BaseException:
            operation.cancel()
            operation.GetOverlappedResult(True)
            raise
        operation.GetOverlappedResult(True)
        return operation


def connect(home: str, seconds: float) -> Pipe | None:
    """None if nobody listens."""
    access, flags = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE, _winapi.FILE_FLAG_OVERLAPPED | _IDENTIFICATION_ONLY
    while True:
        try:
            name = name_in(home)
            _winapi.WaitNamedPipe(name, int(seconds * 1000))
            pipe = Pipe(_winapi.CreateFile(name, access, 0, 0, _winapi.OPEN_EXISTING, flags, 0))
            break
        except OSError as error:
            if error.winerror == _winapi.ERROR_SEM_TIMEOUT:
                raise TimeoutError from None
            if error.winerror != _winapi.ERROR_PIPE_BUSY:
                return None
    # Anybody can take the name of a daemon that has gone.
    if owner_of(pipe.fileno()) != this_user():
        pipe.close()
        return None
    pipe.settimeout(seconds)
    return pipe


def listen(home: str) -> Pipe:
    """Only for the holder of the lock. A caller can connect from now on."""
    # Pipes share one namespace, so a name that could be foreseen could be taken first.
    name = rf"\\.\pipe\tabwire-{os.urandom(16).hex()}"
    first = instance(name, _winapi.FILE_FLAG_FIRST_PIPE_INSTANCE)
    with open(os.path.join(home, _NAME_FILE), "w", encoding="ascii") as file:
        file.write(name)
    return first


def name_in(home: str) -> str:
    with open(os.path.join(home, _NAME_FILE), encoding="ascii", errors="replace") as file:
        return file.read()


def instance(name: str, flags: int = 0) -> Pipe:
    """The daemon's end for one more caller."""
    mode, many = _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_OVERLAPPED | flags, _winapi.PIPE_UNLIMITED_INSTANCES
    with owner_only() as security:
        return Pipe(
            _winapi.CreateNamedPipe(name, mode, _REJECT_REMOTE_CLIENTS, many, _BUFFER_BYTES, _BUFFER_BYTES, 0, security)
        )


def ask_to_listen(pid: int) -> None:
    """Nothing can remove a pipe from under its server."""
