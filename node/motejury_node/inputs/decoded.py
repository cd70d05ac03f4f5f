"""What LoRaWAN codecs make of an uplink. Their lists change from one to the next, so a position names nothing."""

from itertools import count
from typing import Any

from motejury_node.errors import UserError
from motejury_node.inputs.fields import MAX_CHANNELS, MAX_DEPTH, Stamps, channel_of, measurements, number
from motejury_node.inputs.quantities import to_usual_units
from motejury_node.inputs.records import Flaw, Item, Reading
from motejury_node.tables.times import iso_time

# SenseCAP's measurement ids. Its codecs differ in the names that they give them, and some give none.
_SENSECAP = {
    4097: ("temperature", "°C"),
    4098: ("humidity", "%"),
    4099: ("illuminance", "lx"),
    4100: ("co2", "ppm"),
    4101: ("pressure", "Pa"),
    4102: ("soil_temperature", "°C"),
    4103: ("soil_moisture", "%"),
    4104: ("wind_direction", "°"),
    4105: ("wind_speed", "m/s"),
    4106: ("ph", ""),
    4107: ("par", "µmol/m²/s"),
    4108: ("conductivity", "dS/m"),
    4109: ("dissolved_oxygen", "mg/L"),
    4110: ("soil_water_content", "%"),
    4111: ("conductivity", "dS/m"),
    4112: ("soil_temperature", "°C"),
    4113: ("rain_rate", "mm/h"),
    4190: ("uv_index", ""),
    4191: ("wind_gust", "m/s"),
    4213: ("rain_total", "mm"),
}
# Lower ids are the device's own affairs, such as its battery.
_FIRST_MEASUREMENT = 4097
# The raw payload, whose hexadecimal digits can pass for a number, and the codec's own result.
_NOT_MEASURED = ("bytes", "payload", "err")
_TIME_KEYS = ("timestamp", "time", "ts")
_OLDEST, _NEWEST = 366 * 86400.0, 300.0


class Decoded:
    """One uplink's readings: the present one, and any that the device stored earlier."""

    def __init__(self, present: Reading, stamps: Stamps, arrival: float) -> None:
        self._present, self._stamps, self._arrival = present, stamps, arrival
        self._sent = arrival if present.time is None else present.time
        self._stored: dict[float, Reading] = {}
        self._flaws: list[Flaw] = []

    def read(self, fields: dict[str, Any]) -> list[Item]:
        self._read(fields, self._present, "", 0)
        return [*self._flaws[:1], *(self._stored[time] for time in sorted(self._stored)), self._present]

    def _read(self, value: Any, reading: Reading, name: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise UserError(f"fields are nested deeper than the limit of {MAX_DEPTH}")
        if isinstance(value, dict):
            for field, inner in value.items():
                path = f"{name}_{field}" if name else field
                if (field not in _NOT_MEASURED or (field == "payload" and isinstance(inner, dict))) and channel_of(
                    path
                ):
                    self._read(inner, reading, path, depth + 1)
        elif isinstance(value, list):
            for position, entry in enumerate(value, 1):
                self._read_entry(entry, reading, name, position, depth + 1)
        else:
            reading.values |= measurements({name: value})

    def _read_entry(self, entry: Any, reading: Reading, name: str, position: int, depth: int) -> None:
        if not isinstance(entry, dict):
            self._read(entry, reading, f"{name}_{position}", depth)
            return
        stamp = next((entry[key] for key in _TIME_KEYS if entry.get(key) is not None), None)
        target = reading if stamp is None else self._stored_at(stamp)
        if target is None:
            return
        label = entry.get("name") or entry.get("type")
        probe = number(entry.get("channel", entry.get("id")))
        if "measurementId" in entry:
            _add(target, *_sensecap(entry), entry.get("measurementValue"))
        elif isinstance(label, str) and "value" in entry:
            _add(target, label if probe is None else f"{label}_{probe:g}", entry.get("unit"), entry["value"])
        elif probe is not None:
            self._read(_without_identity(entry), target, f"{name}_{probe:g}", depth)
        else:
            self._read(_without_identity(entry), target, f"{name}_{position}" if stamp is None else "", depth)

    def _stored_at(self, stamp: Any) -> Reading | None:
        node = self._present.node
        try:
            time = self._stamps.read(stamp, self._arrival)
            if time is None:
                raise UserError("its time has no zone: set `timezone`")
            if not self._sent - _OLDEST < time < self._sent + _NEWEST:
                raise UserError(f"it is dated {iso_time(round(time))[:10]}: set the device's clock")
        except UserError as error:
            self._flaws.append(Flaw(f"a reading that {node} stored cannot be placed, as {error}"))
            return None
        return self._stored.setdefault(time, Reading(node, time, {}, self._present.bridge, sent=self._sent))


def _without_identity(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key not in ("channel", *_TIME_KEYS)}


def _sensecap(entry: dict[str, Any]) -> tuple[str, Any]:
    identity, label = int(number(entry["measurementId"]) or 0), entry.get("type")
    if identity < _FIRST_MEASUREMENT:
        return "", None
    is_named = isinstance(label, str) and label != "report_telemetry"
    return _SENSECAP.get(identity) or (str(label) if is_named else f"measurement_{identity}", entry.get("unit"))


def _add(reading: Reading, label: str, unit: Any, value: Any) -> None:
    channel, finite = channel_of(label.strip()), number(value)
    if not channel or finite is None:
        return
    if len(reading.values) > MAX_CHANNELS:
        raise UserError(f"the reading has over the limit of {MAX_CHANNELS} channels")
    if channel in reading.values:
        # Another probe of the same kind.
        channel = next(name for n in count(2) if (name := f"{channel}_{n}") not in reading.values)
    reading.values[channel] = finite
    reading.units |= to_usual_units(reading.values, {channel: unit})
