"""Verdicts for other programs: on local MQTT topics, and as Home Assistant entities."""

from hashlib import blake2b

from msgspec import Struct, json

from motejury_node.agent.core.registry import Registry
from motejury_node.agent.counters import Counters
from motejury_node.detector import Verdict
from motejury_node.mqtt import Client
from motejury_node.tables import iso_time
from motejury_node.wire.topics import topic, topic_level

_MISSING_FLAG = 9
_encode = json.Encoder().encode


class _VerdictMessage(Struct, gc=False):
    time: str
    node: str
    channel: str
    value: float
    estimate: float
    label: str
    kind: str
    score: float
    flag: int
    reason: str
    late: bool
    muted: bool


class VerdictTopics:
    def __init__(self, gateway: str, registry: Registry, home_assistant: bool, counters: Counters) -> None:
        self._gateway, self._registry, self._home_assistant, self._counters = (
            gateway,
            registry,
            home_assistant,
            counters,
        )
        self._topics: dict[str, dict[str, bytes]] = {}
        self._unannounced: set[str] = set()
        self.client: Client | None = None

    def announce_all(self) -> None:
        """After connecting, as the broker may have lost what it retained, and when names have changed."""
        self._unannounced = set(self._topics)

    def publish(self, verdicts: list[Verdict]) -> None:
        topics = [self._topics.get(v.node, {}).get(v.channel) or self._add_topic(v.node, v.channel) for v in verdicts]
        client, entries = self.client, self._registry.entries
        if client is None:
            self._counters["unpublished_verdicts"] += len(verdicts)
            return
        for node in sorted(self._unannounced) if self._home_assistant else ():
            client.send(self._discovery_topic(node), self._discovery(node), retain=True)
        self._unannounced.clear()
        time, time_text, messages = None, "", []
        for v, verdict_topic in zip(verdicts, topics, strict=True):
            if v.time != time:
                time, time_text = v.time, iso_time(v.time)
            flag = _MISSING_FLAG if v.kind == "silent" else v.flag
            muted = v.node in entries and entries[v.node].muted
            score = round(v.score, 3)
            message = _VerdictMessage(
                time_text, v.node, v.channel, v.value, v.estimate, v.label, v.kind, score, flag, v.reason, v.late, muted
            )
            messages.append((verdict_topic, _encode(message)))
        if messages and not client.send_many(messages):
            self._counters.trouble("unpublished_verdicts", "the broker does not take every verdict", len(messages))

    def remove(self, node: str) -> None:
        self._topics.pop(node, None)
        self._unannounced.discard(node)
        if self.client and self._home_assistant:
            self.client.send(self._discovery_topic(node), b"", retain=True)

    def _add_topic(self, node: str, channel: str) -> bytes:
        self._unannounced.add(node)
        name = f"{topic('verdicts', self._gateway)}/{topic_level(node)}/{topic_level(channel)}"
        return self._topics.setdefault(node, {}).setdefault(channel, name.encode())

    def _discovery_topic(self, node: str) -> str:
        return f"homeassistant/device/{topic_level(self._gateway).replace('.', '_')}/{self._id(node)}/config"

    def _id(self, *names: str) -> str:
        return "motejury_" + blake2b("\0".join((self._gateway, *names)).encode(), digest_size=8).hexdigest()

    def _discovery(self, node: str) -> bytes:
        """Names go only where Home Assistant takes them for text, never into a template."""
        components = {}
        for channel, verdict_topic in self._topics[node].items():
            state_topic = verdict_topic.decode()
            entities = {
                "estimate": {
                    "platform": "sensor",
                    "state_class": "measurement",
                    "value_template": "{{ '' if value_json.late else value_json.estimate }}",
                },
                "verdict": {"platform": "sensor", "value_template": "{{ value_json.label }}"},
                "problem": {
                    "platform": "binary_sensor",
                    "device_class": "problem",
                    "value_template": "{{ 'ON' if value_json.label == 'error' and not value_json.muted else 'OFF' }}",
                    "json_attributes_topic": state_topic,
                    "json_attributes_template": "{{ {'kind': value_json.kind, 'reason': value_json.reason} | tojson }}",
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
        return _encode(device)
