"""Readings as the MQTT messages that real bridges publish."""

import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from hashlib import blake2b
from typing import NamedTuple

from msgspec.json import encode

from motejury_node.wire.topics import PREFIX, topic_level

Message = tuple[str, bytes]

_RTL_433_KEYS = {"temperature": "temperature_C", "pressure": "pressure_hPa", "wind_speed": "wind_avg_m_s"}
_SENML_UNITS = {"temperature": "Cel", "humidity": "%RH", "light": "lx", "voltage": "V", "wind_speed": "m/s"}


class Uplink(NamedTuple):
    """What one node measured at one time."""

    time: float
    node: str
    values: dict[str, float]


def _iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")


def _device_eui(node: str) -> str:
    return blake2b(node.encode(), digest_size=8).hexdigest()


def _zigbee2mqtt(uplink: Uplink, frame: int) -> Iterator[Message]:
    state = {**uplink.values, "linkquality": 120, "last_seen": _iso(uplink.time).replace("+00:00", "Z")}
    yield f"zigbee2mqtt/{topic_level(uplink.node)}", encode(state)


def _tasmota(uplink: Uplink, frame: int) -> Iterator[Message]:
    sensor = {channel.capitalize(): value for channel, value in uplink.values.items()}
    telemetry = {"Time": _iso(uplink.time), "BME280": sensor, "PressureUnit": "hPa", "TempUnit": "C"}
    yield f"tele/{topic_level(uplink.node)}/SENSOR", encode(telemetry)


def _esphome(uplink: Uplink, frame: int) -> Iterator[Message]:
    for channel, value in uplink.values.items():
        yield f"{topic_level(uplink.node)}/sensor/{topic_level(channel)}/state", encode(value)


def _rtl_433(uplink: Uplink, frame: int) -> Iterator[Message]:
    values = {_RTL_433_KEYS.get(channel, channel): value for channel, value in uplink.values.items()}
    event = {"time": f"{uplink.time:.6f}", "model": uplink.node, "battery_ok": 1, **values, "mic": "CRC"}
    yield "rtl_433/simulator/events", encode(event)


def _chirpstack(uplink: Uplink, frame: int) -> Iterator[Message]:
    eui = _device_eui(uplink.node)
    event = {
        "deduplicationId": uuid.uuid5(uuid.NAMESPACE_OID, f"{eui}/{uplink.time}"),
        "time": _iso(uplink.time),
        "deviceInfo": {"devEui": eui, "deviceName": uplink.node},
        "fCnt": frame,
        "fPort": 2,
        "object": uplink.values,
        "rxInfo": [{"gatewayId": _device_eui("gateway"), "rssi": -97, "snr": 6.5}],
    }
    yield f"application/simulator/device/{eui}/event/up", encode(event)


def _things_stack(uplink: Uplink, frame: int) -> Iterator[Message]:
    time = _iso(uplink.time).replace("+00:00", "Z")
    event = {
        "end_device_ids": {"device_id": uplink.node, "dev_eui": _device_eui(uplink.node).upper()},
        "received_at": time,
        "uplink_message": {"f_port": 2, "f_cnt": frame, "decoded_payload": uplink.values, "received_at": time},
    }
    yield f"v3/simulator/devices/{topic_level(uplink.node)}/up", encode(event)


def _senml(uplink: Uplink, frame: int) -> Iterator[Message]:
    records: list[dict[str, object]] = [
        {"n": channel, "v": value} | ({"u": _SENML_UNITS[channel]} if channel in _SENML_UNITS else {})
        for channel, value in uplink.values.items()
    ]
    records[0] = {"bn": f"{uplink.node}:", "bt": uplink.time, **records[0]}
    yield f"senml/{topic_level(uplink.node)}", encode(records)


def _json(uplink: Uplink, frame: int) -> Iterator[Message]:
    yield f"sensors/{topic_level(uplink.node)}", encode({"time": uplink.time, **uplink.values})


def _number(uplink: Uplink, frame: int) -> Iterator[Message]:
    for channel, value in uplink.values.items():
        yield f"sensors/{topic_level(uplink.node)}/{topic_level(channel)}", encode(value)


_BRIDGES: dict[str, Callable[[Uplink, int], Iterator[Message]]] = {
    "zigbee2mqtt": _zigbee2mqtt,
    "tasmota": _tasmota,
    "esphome": _esphome,
    "rtl_433": _rtl_433,
    "chirpstack": _chirpstack,
    "things_stack": _things_stack,
    "senml": _senml,
    "json": _json,
    "number": _number,
}
FORMATS = ("plain", *_BRIDGES)
UNSTAMPED_FORMATS = ("esphome", "number")


class Encoder:
    """The plain format goes in one message for each gateway that `gateway_of` names, or in one for all gateways."""

    def __init__(self, payload_format: str, gateway_of: dict[str, str]) -> None:
        self._bridge = _BRIDGES.get(payload_format)
        self._gateway_of = gateway_of
        self._frames: Counter[str] = Counter()

    def messages(self, uplinks: list[Uplink]) -> list[Message]:
        if self._bridge:
            messages: list[Message] = []
            for uplink in uplinks:
                self._frames[uplink.node] += 1
                messages += self._bridge(uplink, self._frames[uplink.node])
            return messages
        rows: dict[str | None, list[dict[str, object]]] = {}
        for time, node, values in uplinks:
            rows.setdefault(self._gateway_of.get(node), []).append({"time": time, "node": node, **values})
        return [(f"{PREFIX}/readings" + (f"/{name}" if name else ""), encode(own)) for name, own in rows.items()]
