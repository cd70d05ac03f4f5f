"""rtl_433's events, from MQTT or as JSON lines."""

import math
import re

from motejury_node.inputs.fields import Stamps, channel_of, load_object, name_of, number
from motejury_node.inputs.quantities import to_usual_units
from motejury_node.inputs.records import BridgeState, Item, Reading, Recent
from motejury_node.limits import REPEAT_SECONDS

# A decode with no integrity check may be noise, which seldom gives the same id twice.
_HEARINGS_WITHOUT_CHECK = 3
_RADIO = ("time", "model", "mod", "freq", "freq1", "freq2", "noise", "test", "startup", "newbattery", "transmit")
_UNIT = re.compile(r"(.+?)_(C|F|Pa|hPa|kPa|bar|psi|PSI|inHg|m_s|km_h|mi_h|mm_h|in_h|mm|in|deg|lux|ppm|ug_m3)")
_TO_METRIC = {
    "m_s": (1.0, "m/s"),
    "km_h": (1 / 3.6, "m/s"),
    "mi_h": (0.44704, "m/s"),
    "in": (25.4, "mm"),
    "mm_h": (1.0, "mm/h"),
    "in_h": (25.4, "mm/h"),
    "deg": (1.0, "°"),
    "lux": (1.0, "lx"),
    "ug_m3": (1.0, "µg/m³"),
}


class Rtl433:
    def __init__(self, topic: str, stamps: Stamps) -> None:
        self.filters = [topic.rpartition("/")[0] + "/availability", topic] if topic.endswith("/events") else [topic]
        self._stamps = stamps
        self._counted_at: Recent[tuple[str, str, float], float] = Recent()
        self._hearings: Recent[str, int] = Recent()

    def parse(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]:
        bridge, _, last = topic.rpartition("/")
        if last == "availability":
            return [BridgeState(bridge, payload != b"offline")]
        event = load_object(payload)
        # Tyre sensors belong to passing cars; log and statistics lines have no model.
        if event.get("type") == "TPMS" or ("model" not in event and ("stats" in event or "src" in event)):
            return []
        identity = [name_of(event.get("model"), "the field `model`")]
        identity += [name_of(event[key], f"the field `{key}`") for key in ("channel", "id") if key in event]
        node = "/".join(identity)
        values, units = {}, {}
        for field, cell in event.items():
            value = None if field in _RADIO or isinstance(cell, str) else number(cell)
            name, unit = match.groups() if (match := _UNIT.fullmatch(field)) else (field, "")
            if value is not None and (channel := channel_of(name)):
                factor, units[channel] = _TO_METRIC.get(unit, (1.0, unit))
                values[channel] = round(value * factor, 6)
        units = to_usual_units(values, units)

        time = self._stamps.read(event.get("time"), arrival)
        values = self._fresh(node, values, arrival if time is None else time)
        if not values:
            return []
        if "mic" not in event:
            self._hearings.put(node, self._hearings.get(node, 0) + 1)
            if self._hearings[node] < _HEARINGS_WITHOUT_CHECK:
                return []
        return [Reading(node, time, values, bridge, units)]

    def _fresh(self, node: str, values: dict[str, float], now: float) -> dict[str, float]:
        """By value and not by message, as the copies in a burst can differ in a field, or alternate with others."""
        fresh = {}
        for channel, value in values.items():
            if abs(now - self._counted_at.get((node, channel, value), -math.inf)) > REPEAT_SECONDS:
                self._counted_at.put((node, channel, value), now)
                fresh[channel] = value
        return fresh
