"""Tasmota's telemetry. Each attached sensor is a node, and the device is their bridge."""

from typing import Any

from motejury_node.errors import UserError
from motejury_node.inputs.fields import Stamps, as_object, in_usual_unit, load_object, measurements
from motejury_node.inputs.records import BridgeState, Item, Reading, Recent

_NOT_SENSORS = ("ESP32", "Wifi", "ZbReceived")
# Yesterday's total moves once a day, and Period is the energy since the last message.
_NOT_MEASURED = ("Yesterday", "Period", "TotalStartTime", "Name", "Device")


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
                readings.append(Reading(node, time, _in_usual_units(sensor, message), device))
        for address, sensor in as_object(message.get("ZbReceived", {}), "ZbReceived").items():
            given = as_object(sensor, "a Zigbee device").get("Name")
            node = given if isinstance(given, str) else f"{device}/{address}"
            readings.append(Reading(node, time, measurements(sensor, _NOT_MEASURED), device))
        return readings


def _in_usual_units(sensor: dict[str, Any], message: dict[str, Any]) -> dict[str, float]:
    values = measurements(sensor, _NOT_MEASURED)
    for channel, value in values.items():
        if "temperature" in channel or channel == "dew_point":
            values[channel] = in_usual_unit(value, message.get("TempUnit"))
        elif "pressure" in channel:
            values[channel] = in_usual_unit(value, message.get("PressureUnit"))
    return values
