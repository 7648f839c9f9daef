"""One API's way to put an answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping

from pydantic_core import to_json

from tabwire.hosts.http.completion.failures import Failure
from tabwire.hosts.http.completion.pieces import Answer, Delta


class Output(ABC):
    # It is set before anything is asked of the output.
    turn_id = ""

    @abstractmethod
    def whole(self, answer: Answer) -> object: ...


class StreamedOutput(Output):
    @abstractmethod
    def opening(self, input_tokens: int) -> Iterable[bytes]: ...

    @abstractmethod
    def heartbeat(self) -> bytes: ...

    @abstractmethod
    def delta(self, delta: Delta) -> Iterable[bytes]: ...

    @abstractmethod
    def closing(self, answer: Answer) -> Iterable[bytes]: ...

    @abstractmethod
    def failed(self, failure: Failure) -> Iterable[bytes]: ...

    def opens_for(self, failure: Failure) -> bool:
        """Whether a failure before the first piece goes into the stream, instead of having a status of its own."""
        return False


def named_event(kind: str, fields: Mapping[str, object]) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (kind.encode(), to_json({"type": kind, **fields}))
