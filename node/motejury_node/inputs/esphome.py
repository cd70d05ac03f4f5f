"""ESPHome: a bare number on a topic for each sensor, described by its Home Assistant discovery message."""

import math
import re

from msgspec import Struct

from motejury_node.errors import UserError
from motejury_node.inputs.fields import bare_number, channel_of, load_json, snake_case
from motejury_node.inputs.quantities import to_usual_units, usual_name
from motejury_node.inputs.records import BridgeState, Item, Reading, Recent

_STATE = "/sensor/+/state"
_DISCOVERY = "homeassistant/sensor/+/+/config"
# Every state is sent again just after a reconnection.
_RESEND_SECONDS = 10.0
# The longest ending wins, so `absolute_humidity` is not the humidity of a place called `absolute`.
_QUANTITY = re.compile(
    r"""(?:(.+?)_)??(
      (?:color_)?temperature | (?:absolute_)?humidity | (?:vapor_)?pressure | (?:apparent_|reactive_)?power
    | illuminance|co2|tvoc|moisture|dew_point|voltage|current|energy
    )""",
    re.VERBOSE,
)


class _Description(Struct):
    unit: str = ""
    device_class: str = ""
    is_diagnostic: bool = False


class _State(Struct):
    """A sensor's last state, and the last two waits for one."""

    value: float
    heard_at: float
    gaps: tuple[float, ...] = ()


class EspHome:
    def __init__(self, topic: str) -> None:
        if not topic.endswith(_STATE):
            raise UserError(f"ESPHome's topic ends in {_STATE}, as +{_STATE} does, unlike {topic!r}")
        # Descriptions first, so that the broker hands over the retained ones before any reading.
        self.filters = [_DISCOVERY, topic.removesuffix(_STATE) + "/status", topic]
        self._descriptions: Recent[str, _Description] = Recent()
        self._states: Recent[str, _State] = Recent()
        self._said_at: Recent[tuple[str, bytes], float] = Recent()

    def parse(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]:
        if topic.endswith("/config"):
            self._describe(payload)
            return []
        if topic.endswith("/status"):
            device = topic.removesuffix("/status")
            if payload not in (b"online", b"offline"):
                return []
            if not retained:
                self._said_at.put((device, payload), arrival)
            return [BridgeState(device, payload == b"online")]
        device, _, sensor = topic.removesuffix("/state").rpartition("/sensor/")
        description = self._descriptions.get(topic) or _Description()
        if not channel_of(sensor) or description.is_diagnostic or (value := bare_number(payload)) is None:
            return []
        if self._is_resent(device, topic, value, arrival):
            return []
        part, channel = _split(snake_case(sensor), description)
        values = {channel: value}
        units = to_usual_units(values, {channel: description.unit})
        return [Reading(f"{device}/{part}" if part else device, None, values, device, units)]

    def _is_resent(self, device: str, topic: str, value: float, now: float) -> bool:
        """A device that wakes from deep sleep connects anew too, but by then a reading is due."""
        last = self._states.get(topic)
        self._states.put(topic, _State(value, now, (*last.gaps[-1:], now - last.heard_at) if last else ()))
        online_at, offline_at = (self._said_at.get((device, word), -math.inf) for word in (b"online", b"offline"))
        if last is None or last.value != value or now - online_at >= _RESEND_SECONDS:
            return False
        # The shorter of two waits, as one may have been an outage.
        early = max(min(last.gaps, default=0.0) / 2, 0.0 if offline_at > last.heard_at else _RESEND_SECONDS)
        if now - last.heard_at < early:
            self._states.put(topic, last)
            return True
        return False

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


def _split(name: str, description: _Description) -> tuple[str | None, str]:
    """Only channels of one name are compared, so `attic_temperature` is the temperature of the node `attic`."""
    if quantity := _QUANTITY.fullmatch(name):
        is_absolute = quantity[2] == "humidity" and description.unit.startswith(("g/m", "mg/m"))
        return quantity[1], "absolute_humidity" if is_absolute else quantity[2]
    return (name, usual_name(description.device_class)) if description.device_class else (None, usual_name(name))
