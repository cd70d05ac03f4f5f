"""An input as the user describes it, and the rules that hold whatever its format."""

import math
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from motejury_node.errors import UserError
from motejury_node.inputs.esphome import EspHome
from motejury_node.inputs.fields import MAX_CHANNELS, Stamps, name_of
from motejury_node.inputs.lines import PlainLines
from motejury_node.inputs.lorawan import ChirpStack, ThingsStack
from motejury_node.inputs.mapped import BareNumber, MappedJson
from motejury_node.inputs.plain import Plain
from motejury_node.inputs.quantities import usual_name
from motejury_node.inputs.records import BridgeState, Flaw, Format, Item, Reading
from motejury_node.inputs.rtl433 import Rtl433
from motejury_node.inputs.senml import SenMl
from motejury_node.inputs.tasmota import Tasmota
from motejury_node.inputs.zigbee2mqtt import Zigbee2Mqtt
from motejury_node.tables import ReadOptions, TimeParser
from motejury_node.wire import topics

MAX_PAYLOAD_BYTES = 1 << 20
# Zigbee2MQTT's list of devices takes about 10 kB a device.
MAX_DEVICE_LIST_BYTES = 8 << 20
# Clocks that were never set count from 1970.
UNSET_BEFORE = 365 * 86400.0

FormatName = Literal[
    "plain", "zigbee2mqtt", "tasmota", "esphome", "rtl_433", "chirpstack", "things_stack", "senml", "json", "number"
]
USUAL_TOPICS: dict[FormatName, str] = {
    "plain": f"{topics.PREFIX}/readings",
    "zigbee2mqtt": "zigbee2mqtt/#",
    "tasmota": "tele/+/SENSOR",
    "esphome": "+/sensor/+/state",
    "rtl_433": "rtl_433/+/events",
    "chirpstack": "application/+/device/+/event/up",
    "things_stack": "v3/+/devices/+/up",
    "senml": "senml/#",
}
_NEED_A_TOPIC = ("zigbee2mqtt", "tasmota", "esphome")
_FORMATS_WITH = {
    "node": ("plain", "json", "number"),
    "channel": ("number",),
    "time": ("json",),
    "channels": ("json",),
}
_FILTER = re.compile(r"((\+|[^+#/\0]*)/)*(\+|#|[^+#/\0]*)")


class Input(Struct, frozen=True, forbid_unknown_fields=True):
    """One `[[inputs]]` table: an MQTT `topic`, a `serial` port, or a growing `file` (`-` is standard input)."""

    format: FormatName = "plain"
    topic: str | None = None
    serial: str | None = None
    baud: Annotated[int, Meta(gt=0, le=10**8)] = 115200
    file: Path | None = None
    node: str | None = None
    channel: str | None = None
    time: str | None = None
    channels: dict[str, str] = {}
    timezone: str | None = None
    table: ReadOptions = ReadOptions()
    only: list[str] = []
    ignore: list[str] = []
    rename: dict[str, str] = {}

    @property
    def has_lines(self) -> bool:
        return bool(self.serial or self.file)


class Source:
    """One input, ready to parse."""

    def __init__(self, settings: Input, gateway: str, owners: dict[str, str] | None = None) -> None:
        _check(settings)
        self.settings = settings
        self._format = _format_of(settings, gateway, {} if owners is None else owners)
        self._ignored = {*settings.ignore, *map(usual_name, settings.ignore)}
        self.filters = [] if settings.has_lines else self._format.filters

    def parse(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]:
        """Raises UserError, naming the cause, for a bad message. Lines have no topic."""
        limit = MAX_DEVICE_LIST_BYTES if topic.endswith("/bridge/devices") else MAX_PAYLOAD_BYTES
        if len(payload) > limit:
            raise UserError(f"the message is over the limit of {limit} bytes")
        if not payload.strip():
            return []
        items: list[Item] = []
        for item in self._format.parse(topic, payload, retained, arrival):
            if not isinstance(item, BridgeState | Flaw):
                item.node = self._admit(item.node)
                if not item.node or (isinstance(item, Reading) and not self._is_sample(item, retained, arrival)):
                    continue
            items.append(item)
        return items

    def _admit(self, node: str) -> str:
        """The node's name as the user wants it, or nothing if it is not wanted."""
        settings = self.settings
        for pattern, name in settings.rename.items():
            if fnmatchcase(node, pattern):
                return name
        if settings.only and not any(fnmatchcase(node, pattern) for pattern in settings.only):
            return ""
        return name_of(node, "the node's name")

    def _is_sample(self, reading: Reading, retained: bool, arrival: float) -> bool:
        if retained and (reading.time is None or not UNSET_BEFORE < reading.time < arrival + 60):
            return False
        if len(reading.values) > MAX_CHANNELS:
            raise UserError(f"the reading has over the limit of {MAX_CHANNELS} channels")
        ignored = self._ignored
        for channel, value in list(reading.values.items()):
            name_of(channel, "a channel's name")
            if not math.isfinite(value) or (ignored and any(fnmatchcase(channel, pattern) for pattern in ignored)):
                del reading.values[channel]
        return bool(reading.values)


def _check(settings: Input) -> None:
    if sum(where is not None for where in (settings.topic, settings.serial, settings.file)) > 1:
        raise UserError("give only one of `topic`, `serial` and `file`")
    if settings.has_lines and settings.format in _NEED_A_TOPIC:
        raise UserError(f"the format {settings.format} comes only over MQTT")
    if not (settings.has_lines or settings.topic or settings.format in USUAL_TOPICS):
        raise UserError(f"the format {settings.format} needs a `topic`, a `serial` port or a `file`")
    if settings.topic is not None and not (settings.topic and _FILTER.fullmatch(settings.topic)):
        raise UserError(f"{settings.topic!r} is not an MQTT topic filter: + stands for a whole level, and # comes last")
    for key, formats in _FORMATS_WITH.items():
        if getattr(settings, key) and settings.format not in formats:
            raise UserError(f"`{key}` does not apply to the format {settings.format}, only to {' and '.join(formats)}")
    for name in settings.rename.values():
        name_of(name, "a name under `rename`")


def _format_of(settings: Input, gateway: str, owners: dict[str, str]) -> Format:
    topic = "" if settings.has_lines else settings.topic or USUAL_TOPICS[settings.format]
    table = settings.table
    stamps = Stamps(TimeParser(settings.timezone or table.timezone, table.date_order, table.time_format))
    match settings.format:
        case "plain" if settings.has_lines:
            return PlainLines(stamps, table, settings.node)
        case "plain":
            own = [] if settings.topic else [topics.topic("readings", gateway)]
            return Plain([topic, *own], stamps, settings.node)
        case "zigbee2mqtt":
            return Zigbee2Mqtt(topic, stamps)
        case "tasmota":
            return Tasmota(topic, stamps)
        case "esphome":
            return EspHome(topic)
        case "rtl_433":
            return Rtl433(topic, stamps)
        case "chirpstack":
            return ChirpStack(topic, stamps, owners)
        case "things_stack":
            return ThingsStack(topic, stamps, owners)
        case "senml":
            return SenMl(topic)
        case "json":
            return MappedJson(topic, stamps, settings.node, settings.time, settings.channels)
        case "number":
            return BareNumber(topic, settings.node, settings.channel)
