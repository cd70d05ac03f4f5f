"""Plain readings: JSON objects with a node, perhaps a time, and measurements."""

from functools import lru_cache
from typing import Any

from motejury_node.inputs.fields import Stamps, as_object, load_json, measurements, name_of, number
from motejury_node.inputs.records import Item, Reading
from motejury_node.tables import Roles, find_roles


@lru_cache(maxsize=64)
def _layout(keys: tuple[str, ...]) -> tuple[Roles, frozenset[str]]:
    """Which fields say when, who and what, by the same names as a file's header."""
    roles = find_roles(list(keys))
    taken = (*roles.time, roles.node, *((roles.channel, roles.value) if _is_long(roles) else ()))
    return roles, frozenset(keys[index] for index in taken if index is not None)


def _is_long(roles: Roles) -> bool:
    return roles.channel is not None and roles.value is not None


def readings_of(
    document: Any, stamps: Stamps | None = None, arrival: float | None = None, node: str | None = None
) -> list[Reading]:
    """From one object or a list of them. `node` names the readings that do not name themselves."""
    stamps = stamps or Stamps()
    readings = []
    for record in document if isinstance(document, list) else [document]:
        keys = tuple(as_object(record, "a reading"))
        roles, taken = _layout(keys) if sum(map(len, keys)) < 2000 else _layout.__wrapped__(keys)
        cells = list(record.values())
        stamp = " ".join(str(cells[index]) for index in roles.time) if len(roles.time) > 1 else None
        time = stamps.read(cells[roles.time[0]] if len(roles.time) == 1 else stamp, arrival)
        name = name_of(node if roles.node is None else cells[roles.node], "the field `node`")
        if roles.channel is not None and roles.value is not None:
            channel, value = name_of(cells[roles.channel], "the channel"), number(cells[roles.value])
            values = measurements({channel: value}, keep_spelling=True)
        else:
            values = measurements(record, taken, keep_spelling=True)
        readings.append(Reading(name, time, values))
    return readings


class Plain:
    """JSON on an MQTT topic."""

    def __init__(self, filters: list[str], stamps: Stamps, node: str | None = None) -> None:
        self.filters = filters
        self._stamps = stamps
        self._node = node

    def parse(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]:
        return list(readings_of(load_json(payload), self._stamps, arrival, self._node))
