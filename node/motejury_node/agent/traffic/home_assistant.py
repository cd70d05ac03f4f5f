"""Each node as a Home Assistant device. All that it shows is retained, as it keeps no state through a reload."""

import re
from collections.abc import Callable, Container, Iterable
from hashlib import blake2b
from typing import Any

from msgspec import json

from motejury_node.agent.core.learned import Shown
from motejury_node.agent.core.registry import Registry
from motejury_node.agent.counters import log
from motejury_node.detector import Verdict
from motejury_node.inputs.records import Item, Reading, Recent
from motejury_node.mqtt import Client
from motejury_node.wire.topics import topic, topic_level

# For readings that come with no unit.
_USUAL_UNITS = {
    "temperature": "°C",
    "dew_point": "°C",
    "humidity": "%",
    "absolute_humidity": "g/m³",
    "pressure": "hPa",
    "co2": "ppm",
    "illuminance": "lx",
    "pm2_5": "µg/m³",
    "pm10": "µg/m³",
}
# With a class, Home Assistant converts to the user's own units, which is safe only where ours is known.
_DEVICE_CLASSES = {"°C": "temperature", "°F": "temperature", "hPa": "pressure"}
# A late verdict says nothing of the present. An empty state is ignored, except by a sensor of text.
_ESTIMATE = "{{ '' if value_json.late else value_json.estimate }}"
_LABEL = "{{ this.state if value_json.late else value_json.label }}"
_PROBLEM = "{{ '' if value_json.late else 'ON' if value_json.label == 'error' and not value_json.muted else 'OFF' }}"
_CAUSE = (
    "{% set of = this.attributes if value_json.late else value_json %}"
    "{{ {'kind': of.get('kind'), 'reason': of.get('reason')} | tojson }}"
)


def verdict_topic(gateway: str, node: str, channel: str) -> str:
    return f"{topic('verdicts', gateway)}/{topic_level(node)}/{topic_level(channel)}"


def discovery_level(gateway: str) -> str:
    """Home Assistant ignores a discovery topic with any other character."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", gateway)


def warn_of_access_rules(gateway: str, username: str | None) -> None:
    """A broker drops what its rules forbid without a word, and Mosquitto's patterns cannot respell a user name."""
    if username == gateway != discovery_level(gateway):
        log.warning(
            "Home Assistant cannot take the name %s in a topic, so with the shipped access rules the broker needs "
            "two more lines: `user %s` and `topic write homeassistant/device/%s/+/config`",
            *(gateway, gateway, discovery_level(gateway)),
        )


class HomeAssistant:
    """`shown` outlasts a restart, as a dead sensor gives no verdict by which to find it again."""

    def __init__(
        self, gateway: str, registry: Registry, shown: dict[str, dict[str, Shown]], units: dict[str, str]
    ) -> None:
        self._gateway, self._registry, self._shown, self._set_units = gateway, registry, shown, units
        self._told_units: Recent[tuple[str, str], str] = Recent()
        self._unannounced: set[str] = set()
        self._removed: dict[str, list[str]] = {}

    def note_units(self, items: Iterable[Item]) -> None:
        for item in items:
            if isinstance(item, Reading):
                for channel, unit in item.units.items():
                    self._told_units.put((item.node, channel), unit)

    def note(self, verdict: Verdict, message: bytes) -> None:
        node, channel = verdict.node, verdict.channel
        channels = self._shown.setdefault(node, {})
        shown = channels.get(channel)
        unit = self._told_units.get((node, channel), shown.unit if shown else "")
        if shown is None or shown.unit != unit:
            self._unannounced.add(node)
        shown = channels.setdefault(channel, Shown())
        shown.unit = unit
        if not verdict.late:
            shown.error = message if verdict.label == "error" else b""

    def announce_all(self) -> None:
        self._unannounced = set(self._shown)

    def remove(self, node: str) -> None:
        self._removed[node] = list(self._shown.pop(node, ()))
        self._unannounced.discard(node)

    def send_removals(self, client: Client, last_verdict: Callable[[str, str], bytes]) -> None:
        for node, channels in self._removed.items():
            client.send(self._discovery_topic(node), b"", retain=True)
            for channel in channels:
                client.send(verdict_topic(self._gateway, node, channel), last_verdict(node, channel), retain=True)
        self._removed.clear()

    def announce(self, client: Client, fresh: Container[tuple[str, str]]) -> None:
        """With each error that stands, unless a `fresh` verdict is about to be sent for it."""
        for node in sorted(self._unannounced):
            if not client.send(self._discovery_topic(node), self._discovery(node), retain=True):
                return
            self._unannounced.remove(node)
            entry = self._registry.entries.get(node)
            for channel, shown in self._shown[node].items():
                if shown.error and (node, channel) not in fresh:
                    message = json.decode(shown.error) | {"muted": bool(entry and entry.muted)}
                    client.send(verdict_topic(self._gateway, node, channel), json.encode(message), retain=True)

    def _discovery_topic(self, node: str) -> str:
        return f"homeassistant/device/{discovery_level(self._gateway)}/{self._id(node)}/config"

    def _id(self, *names: str) -> str:
        return "motejury_" + blake2b("\0".join((self._gateway, *names)).encode(), digest_size=8).hexdigest()

    def _unit_fields(self, channel: str, told: str) -> dict[str, Any]:
        known = self._set_units.get(channel, told or None)
        fields = {
            "unit_of_measurement": _USUAL_UNITS.get(channel) if known is None else known,
            "device_class": _DEVICE_CLASSES.get(known or ""),
        }
        return {key: value for key, value in fields.items() if value}

    def _discovery(self, node: str) -> bytes:
        """Names go only where Home Assistant takes them for text, never into a template."""
        components = {}
        for channel, shown in self._shown[node].items():
            state_topic = verdict_topic(self._gateway, node, channel)
            entities = {
                "estimate": {
                    "platform": "sensor",
                    "state_class": "measurement",
                    "value_template": _ESTIMATE,
                    **self._unit_fields(channel, shown.unit),
                },
                "verdict": {"platform": "sensor", "value_template": _LABEL},
                "problem": {
                    "platform": "binary_sensor",
                    "device_class": "problem",
                    "value_template": _PROBLEM,
                    "json_attributes_topic": state_topic,
                    "json_attributes_template": _CAUSE,
                },
            }
            for role, entity in entities.items():
                key = self._id(node, channel, role)
                components[key] = entity | {"name": f"{channel} {role}", "unique_id": key, "state_topic": state_topic}
        entry = self._registry.entries.get(node)
        device = {
            "device": {
                "identifiers": [self._id(node)],
                "name": f"{entry.name if entry and entry.name else node} check",
            },
            "origin": {"name": "motejury"},
            "availability_topic": topic("status", self._gateway),
            "availability_template": "{{ 'online' if value_json.state == 'online' else 'offline' }}",
            "components": components,
        }
        return json.encode(device)
