"""Zigbee2MQTT, whose every message repeats the cached value of every attribute."""

from collections.abc import Iterator
from typing import Any

from motejury_node.errors import UserError
from motejury_node.inputs.fields import Stamps, as_object, channel_of, load_json, load_object, measurements
from motejury_node.inputs.quantities import to_usual_units
from motejury_node.inputs.records import BridgeState, Gone, Item, Reading, Recent

HOME_ASSISTANT_STATUS = "homeassistant/status"
# The cache is published again at start-up, and 30 seconds after Home Assistant comes online.
_REPLAY_SECONDS = 45.0
# A device's attributes arrive as separate messages within moments of each other.
_BURST_SECONDS = 2.0
_LONGEST_GAP = 1800.0
_WRITABLE = 0b010


class _Attribute:
    __slots__ = ("changed_at", "counted_at", "gap", "value")

    def __init__(self, value: float, now: float) -> None:
        self.value = value
        self.changed_at = self.counted_at = now
        self.gap = 0.0

    def change(self, value: float, now: float) -> None:
        gap = min(now - self.changed_at, _LONGEST_GAP)
        self.gap += (gap - self.gap) * (0.1 if self.gap else 1)
        self.value = value
        self.changed_at = self.counted_at = now


class Zigbee2Mqtt:
    def __init__(self, topic: str, stamps: Stamps) -> None:
        self._base = topic.removesuffix("#").rstrip("/")
        if "+" in self._base or not self._base:
            raise UserError(f"Zigbee2MQTT's topic is its base topic, such as zigbee2mqtt/#, not {topic!r}")
        self.filters = [f"{self._base}/#", HOME_ASSISTANT_STATUS]
        self._stamps = stamps
        self._attributes: Recent[tuple[str, str], _Attribute] = Recent()
        self._last_seen: Recent[str, float] = Recent()
        self._names: dict[str, str] = {}
        self._settings: dict[str, set[str]] = {}
        self._units: dict[str, dict[str, Any]] = {}
        self._sends_json: Recent[str, None] = Recent()
        self._groups: set[str] = set()
        self._replay_until = 0.0

    def parse(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]:
        name = topic[len(self._base) + 1 :]
        if topic == HOME_ASSISTANT_STATUS or name == "bridge/state":
            is_online = b"online" in payload
            if is_online and not retained:
                self._replay_until = arrival + _REPLAY_SECONDS
                # A restart may have changed `output`.
                if topic != HOME_ASSISTANT_STATUS:
                    self._sends_json.clear()
            return [] if topic == HOME_ASSISTANT_STATUS else [BridgeState(self._base, is_online)]
        if name == "bridge/devices":
            return self._list_devices(_named(payload))
        if name == "bridge/groups":
            self._groups = {group["friendly_name"] for group in _named(payload)}
        levels = name.split("/")
        is_command = "set" in levels[1:] or "get" in levels[1:] or levels[-1] == "availability"
        # With `output: attribute`, each attribute has a topic of its own below its device.
        is_attribute = payload[:1] != b"{" and len(levels) > 1
        node = name.rpartition("/")[0] if is_attribute else name
        if not node or levels[0] == "bridge" or is_command or node in self._groups:
            return []
        if not is_attribute:
            state = load_object(payload)
            if not retained:
                self._sends_json.put(node, None)
            return self._read_state(node, state, retained, arrival)
        # With `attribute_and_json` the JSON comes first. Nested attributes are joined by dashes.
        if node in self._sends_json or levels[-1].partition("-")[0] in ("last_seen", *self._not_measured(node)):
            return []
        return self._read_state(node, {levels[-1]: payload.decode(errors="replace")}, retained, arrival)

    def _not_measured(self, node: str) -> set[str]:
        return {"device", "color", *self._settings.get(node, ())}

    def _read_state(self, node: str, state: dict[str, Any], retained: bool, arrival: float) -> list[Item]:
        time = self._stamps.read(state.get("last_seen"), arrival)
        values = measurements(state, self._not_measured(node))
        if "battery" in state or values.get("voltage", 0) > 1000:
            values.pop("voltage", None)
        units = to_usual_units(values, self._units.get(node, {}))
        # A stamp in whole seconds can repeat with news, so a replay's changed values still count.
        is_replay = (retained or arrival < self._replay_until) if time is None else self._last_seen.repeats(node, time)
        return [Reading(node, time, self._fresh(node, values, time or arrival, is_replay), self._base, units)]

    def _fresh(self, node: str, values: dict[str, float], now: float, is_replay: bool) -> dict[str, float]:
        """Values that changed. One that did not counts when overdue, or when nothing else explains the message."""
        fresh, cached = {}, {}
        for channel, value in values.items():
            known = self._attributes.get((node, channel))
            if known is None:
                self._attributes.put((node, channel), _Attribute(value, now))
                fresh[channel] = value
            elif known.value != value:
                known.change(value, now)
                fresh[channel] = value
            elif not is_replay:
                cached[channel] = known
        # An attribute on its own topic does not show whether another one caused it.
        is_heartbeat = not fresh and node in self._sends_json
        for channel, known in cached.items():
            if abs(now - known.counted_at) >= max(_BURST_SECONDS, 0 if is_heartbeat else 2 * known.gap):
                known.counted_at = now
                fresh[channel] = known.value
        return fresh

    def _list_devices(self, devices: list[dict[str, Any]]) -> list[Item]:
        names = {str(device.get("ieee_address")): device["friendly_name"] for device in devices}
        gone = set(self._names.values()) - set(names.values())
        self._names = names
        exposes = {device["friendly_name"]: list(_exposes(device.get("definition"))) for device in devices}
        self._settings = {
            name: {str(each.get("property")) for each in listed if _is_setting(each)}
            for name, listed in exposes.items()
        }
        self._units = {
            name: {channel_of(str(each.get("property"))) or "": each["unit"] for each in listed if "unit" in each}
            for name, listed in exposes.items()
        }
        return [Gone(name) for name in sorted(gone)]


def _named(payload: bytes) -> list[dict[str, Any]]:
    entries = load_json(payload)
    if not isinstance(entries, list):
        raise UserError("the message should be a JSON array")
    return [entry for entry in map(as_object, entries) if isinstance(entry.get("friendly_name"), str)]


def _exposes(definition: Any) -> Iterator[dict[str, Any]]:
    waiting = [definition]
    while waiting:
        expose = waiting.pop()
        if isinstance(expose, list):
            waiting += expose
        elif isinstance(expose, dict):
            waiting += [expose.get("exposes"), expose.get("features")]
            yield expose


def _is_setting(expose: dict[str, Any]) -> bool:
    """Whether it is set by the user, or describes the device and not its surroundings."""
    access = expose.get("access")
    return expose.get("category") in ("config", "diagnostic") or (isinstance(access, int) and bool(access & _WRITABLE))
