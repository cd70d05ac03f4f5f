"""What a format makes of a message."""

from collections import OrderedDict
from typing import Protocol, TypeVar

from msgspec import Struct

MAX_REMEMBERED = 20_000

Key = TypeVar("Key")
Value = TypeVar("Value")


class Reading(Struct, gc=False):
    """`time` is None where the message has no stamp worth trusting. `bridge` names what relayed it.

    `units` has those that the device tells. A reading that it stored and delivered later has the time it was `sent`.
    """

    node: str
    time: float | None
    values: dict[str, float]
    bridge: str = ""
    units: dict[str, str] = {}
    sent: float | None = None


class BridgeState(Struct):
    bridge: str
    online: bool


class Gone(Struct):
    """A node that its bridge has removed or renamed."""

    node: str


class Position(Struct):
    node: str
    lat: float
    lon: float
    elevation: float | None


class Flaw(Struct):
    """Part of a line or message that could not be read, though the rest could."""

    cause: str


Item = Reading | BridgeState | Gone | Position | Flaw


class Format(Protocol):
    """`filters` are the MQTT topics to subscribe to. `parse` raises UserError, naming the cause, for a bad message."""

    filters: list[str]

    def parse(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]: ...


class Recent(OrderedDict[Key, Value]):
    """A mapping that forgets its oldest entry, so that a flood of new names cannot fill the memory."""

    def put(self, key: Key, value: Value) -> None:
        self[key] = value
        self.move_to_end(key)
        if len(self) > MAX_REMEMBERED:
            self.popitem(last=False)

    def repeats(self, key: Key, value: Value) -> bool:
        """Whether `key` already has this value, which it has from now on."""
        is_repeat = key in self and self[key] == value
        self.put(key, value)
        return is_repeat
