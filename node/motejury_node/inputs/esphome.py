"""ESPHome: a bare number on a topic for each sensor, described by its Home Assistant discovery message."""

import re

from msgspec import Struct

from motejury_node.errors import UserError
from motejury_node.inputs.fields import bare_number, channel_of, in_usual_unit, load_json
from motejury_node.inputs.records import BridgeState, Item, Reading, Recent

_STATE = "/sensor/+/state"
_DISCOVERY = "homeassistant/sensor/+/+/config"
# Every state is sent again just after a reconnection.
_RESEND_SECONDS = 10.0
_QUANTITY = re.compile(
    r"(?:(.+?)_)??(temperature|humidity|pressure|illuminance|co2|tvoc|moisture|dew_point|power|voltage|current|energy)"
)


class _Description(Struct):
    unit: str = ""
    device_class: str = ""
    is_diagnostic: bool = False


class EspHome:
    def __init__(self, topic: str) -> None:
        if not topic.endswith(_STATE):
            raise UserError(f"ESPHome's topic ends in {_STATE}, as +{_STATE} does, unlike {topic!r}")
        # Descriptions first, so that the broker hands over the retained ones before any reading.
        self.filters = [_DISCOVERY, topic.removesuffix(_STATE) + "/status", topic]
        self._descriptions: Recent[str, _Description] = Recent()
        self._values: Recent[str, float] = Recent()
        self._online_at: Recent[str, float] = Recent()

    def parse(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]:
        if topic.endswith("/config"):
            self._describe(payload)
            return []
        if topic.endswith("/status"):
            device = topic.removesuffix("/status")
            if payload == b"online" and not retained:
                self._online_at.put(device, arrival)
            return [BridgeState(device, payload == b"online")] if payload in (b"online", b"offline") else []
        device, _, sensor = topic.removesuffix("/state").rpartition("/sensor/")
        description = self._descriptions.get(topic) or _Description()
        channel = channel_of(sensor)
        if not channel or description.is_diagnostic or (value := bare_number(payload)) is None:
            return []
        if self._values.repeats(topic, value) and arrival - self._online_at.get(device, 0.0) < _RESEND_SECONDS:
            return []
        # Only channels of one name are compared, so `attic_temperature` is the temperature of the node `attic`.
        if quantity := _QUANTITY.fullmatch(channel):
            part, channel = quantity[1], quantity[2]
        else:
            part, channel = (channel, description.device_class) if description.device_class else (None, channel)
        node = f"{device}/{part}" if part else device
        return [Reading(node, None, {channel: in_usual_unit(value, description.unit)}, device)]

    def _describe(self, payload: bytes) -> None:
        config = load_json(payload)
        if not isinstance(config, dict):
            return

        def text(short: str, long: str) -> str:
            return str(config.get(short) or config.get(long) or "")[:300]

        topic = text("stat_t", "state_topic")
        if "/sensor/" in topic:
            device_class = text("dev_cla", "device_class")
            is_diagnostic = bool(text("ent_cat", "entity_category")) or not channel_of(device_class or "value")
            self._descriptions.put(
                topic, _Description(text("unit_of_meas", "unit_of_measurement"), device_class, is_diagnostic)
            )
