"""rtl_433's events, from MQTT or as JSON lines."""

import re

from motejury_node.inputs.fields import Stamps, channel_of, in_usual_unit, load_object, name_of, number
from motejury_node.inputs.records import BridgeState, Item, Reading, Recent

_REPEAT_SECONDS = 5.0
# A decode with no integrity check may be noise, which seldom gives the same id twice.
_HEARINGS_WITHOUT_CHECK = 3
_RADIO = ("time", "model", "mod", "freq", "freq1", "freq2", "noise", "test", "startup", "newbattery", "transmit")
_UNIT = re.compile(r"(.+?)_(C|F|hPa|kPa|PSI|inHg|m_s|km_h|mi_h|mm_h|in_h|mm|in|deg|lux|ppm|ug_m3)")
_TO_METRIC = {"kPa": 10.0, "PSI": 68.94757, "km_h": 1 / 3.6, "mi_h": 0.44704, "in": 25.4, "in_h": 25.4}


class Rtl433:
    def __init__(self, topic: str, stamps: Stamps) -> None:
        self.filters = [topic.rpartition("/")[0] + "/availability", topic] if topic.endswith("/events") else [topic]
        self._stamps = stamps
        self._last: Recent[str, tuple[float, dict[str, float]]] = Recent()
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
        values = {}
        for field, cell in event.items():
            value = None if field in _RADIO or isinstance(cell, str) else number(cell)
            name, unit = match.groups() if (match := _UNIT.fullmatch(field)) else (field, "")
            if value is not None and (channel := channel_of(name)):
                values[channel] = round(in_usual_unit(value, unit) * _TO_METRIC.get(unit, 1.0), 6)

        time = self._stamps.read(event.get("time"), arrival)
        heard = arrival if time is None else time
        before = self._last.get(node)
        if before and before[1] == values and abs(heard - before[0]) <= _REPEAT_SECONDS:
            return []
        self._last.put(node, (heard, values))
        if "mic" not in event:
            self._hearings.put(node, self._hearings.get(node, 0) + 1)
            if self._hearings[node] < _HEARINGS_WITHOUT_CHECK:
                return []
        return [Reading(node, time, values, bridge)]
