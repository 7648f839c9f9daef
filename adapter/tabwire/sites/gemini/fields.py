"""One way to read Gemini's messages, whether they come as JSON arrays or as protobuf."""

from abc import ABC, abstractmethod
from base64 import b64decode
from functools import cached_property
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from tabwire.contract.errors import changed
from tabwire.sites import shapes

type Path = tuple[int, ...]


class Fields(ABC):
    """A value whose parts are found by array index. What is absent is falsy, and reads as empty."""

    @abstractmethod
    def __bool__(self) -> bool: ...

    @abstractmethod
    def _one(self, index: int) -> Fields: ...

    @abstractmethod
    def _many(self, index: int) -> list[Fields]: ...

    @abstractmethod
    def _scalar(self) -> object: ...

    def at(self, path: Path) -> Fields:
        found = self
        for index in path:
            found = found._one(index)
        return found

    def each(self, path: Path) -> list[Fields]:
        """A list in JSON, a repeated field in protobuf."""
        return self.at(path[:-1])._many(path[-1])

    def text(self, path: Path) -> str:
        return shapes.text_at(self.at(path)._scalar())

    def id(self, path: Path) -> str | None:
        return shapes.id_at(self.text(path))

    def number(self, path: Path) -> int | None:
        return shapes.number_at(self.at(path)._scalar())


class Array(Fields):
    def __init__(self, value: Any) -> None:
        self.value = value

    def __bool__(self) -> bool:
        return self.value is not None

    def _one(self, index: int) -> Array:
        value = self.value
        if not isinstance(value, list) or not value:
            return Array(None)
        # Any array may end in an object that holds its later fields, keyed by index + 1.
        if isinstance(value[-1], dict) and index >= len(value) - 1:
            return Array(value[-1].get(str(index + 1)))
        # An edited image is reported with that object in the first place.
        if isinstance(value[0], dict) and str(index + 1) in value[0]:
            return Array(value[0][str(index + 1)])
        return Array(value[index] if index < len(value) else None)

    def _many(self, index: int) -> list[Fields]:
        return [Array(item) for item in shapes.list_at(self._one(index).value)]

    def _scalar(self) -> object:
        return self.value


def bytes_of(text: str) -> bytes:
    """From base64 in either alphabet, padded or not."""
    return b64decode(text.replace("-", "+").replace("_", "/") + "==")


class Protobuf(Fields):
    """There is no schema, so bytes are a message or a string according to how they are asked for."""

    def __init__(self, value: object) -> None:
        self._value = value

    @classmethod
    def from_base64(cls, text: str, step: str) -> Protobuf:
        try:
            return cls(bytes_of(text))
        except ValueError:
            raise changed(step, "a message on the channel is not base64") from None

    def __bool__(self) -> bool:
        return self._value is not None

    @cached_property
    def _fields(self) -> dict[int, list[Fields]]:
        found: dict[int, list[Fields]] = {}
        if isinstance(self._value, bytes):
            try:
                message = Empty.FromString(self._value)
            except DecodeError:
                return {}
            fields = UnknownFieldSet(message)
            for field in map(fields.__getitem__, range(len(fields))):
                found.setdefault(field.field_number - 1, []).append(Protobuf(field.data))
        return found

    def _one(self, index: int) -> Fields:
        return (self._many(index) or [Protobuf(None)])[0]

    def _many(self, index: int) -> list[Fields]:
        return self._fields.get(index, [])

    def _scalar(self) -> object:
        return self._value.decode(errors="replace") if isinstance(self._value, bytes) else self._value
