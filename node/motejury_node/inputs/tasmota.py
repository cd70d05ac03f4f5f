"""Tasmota's telemetry. Each attached sensor is a node, and the device is their bridge."""

from typing import Any

from motejury_node.errors import UserError
from motejury_node.inputs.fields import Stamps, as_object, load_object, measurements
from motejury_node.inputs.quantities import to_usual_units
from motejury_node.inputs.records import BridgeState, Item, Reading, Recent

_NOT_SENSORS = ("ESP32", "Wifi", "ZbReceived")
# Yesterday's total moves once a day, and Period is the energy since the last message.
_NOT_MEASURED = ("Yesterday", "Period", "TotalStartTime", "Name", "Device")
_ENERGY_UNITS = {"total": "kWh", "today": "kWh", "power": "W", "voltage": "V", "current": "A", "frequency": "Hz"}


class Tasmota:
    def __init__(self, topic: str, stamps: Stamps) -> None:
        above, _, last = topic.rpartition("/")
        if last != "SENSOR":
            raise UserError(f"Tasmota's topic ends in SENSOR, as tele/+/SENSOR does, unlike {topic!r}")
        self.filters = [f"{above}/LWT", topic]
        self._stamps = stamps
        self._last_payload: Recent[str, int] = Recent()

    def parse(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]:
        *levels, last = topic.split("/")
        device = "/".join(level for level in levels if level != "tele") or "tasmota"
        if last == "LWT":
            return [BridgeState(device, payload != b"Offline")]
        message = load_object(payload)
        if "Time" in message and self._last_payload.repeats(device, hash(payload)):
            return []
        time = self._stamps.read(message.get("Epoch", message.get("Time")), arrival)
        readings: list[Item] = []
        for name, sensor in message.items():
            if isinstance(sensor, dict) and name not in _NOT_SENSORS:
                # DS18B20-1 becomes DS18B20-2 when a probe is added, but keeps its Id.
                node = f"{device}/{sensor['Id'] if isinstance(sensor.get('Id'), str) else name}"
                values = measurements(sensor, _NOT_MEASURED)
                units = to_usual_units(values, {channel: _unit(name, channel, message) for channel in values})
                readings.append(Reading(node, time, values, device, units))
        for address, sensor in as_object(message.get("ZbReceived", {}), "ZbReceived").items():
            given = as_object(sensor, "a Zigbee device").get("Name")
            node = given if isinstance(given, str) else f"{device}/{address}"
            readings.append(Reading(node, time, measurements(sensor, _NOT_MEASURED), device))
        return readings


def _unit(sensor: str, channel: str, message: dict[str, Any]) -> Any:
    if "temperature" in channel or channel in ("dew_point", "heat_index"):
        return message.get("TempUnit")
    if "pressure" in channel:
        return message.get("PressureUnit")
    return _ENERGY_UNITS.get(channel.rstrip("_0123456789")) if sensor == "ENERGY" else None
