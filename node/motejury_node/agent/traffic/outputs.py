"""Verdicts for other programs: on local MQTT topics, which Home Assistant reads too."""

import math
import time

from msgspec import Struct, json

from motejury_node.agent.core.registry import Registry
from motejury_node.agent.counters import Counters
from motejury_node.agent.traffic.home_assistant import HomeAssistant, verdict_topic
from motejury_node.detector import Verdict
from motejury_node.inputs.records import Item
from motejury_node.mqtt import Client
from motejury_node.tables import iso_time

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
    def __init__(
        self, gateway: str, registry: Registry, home_assistant: HomeAssistant | None, counters: Counters
    ) -> None:
        self._gateway, self._registry, self._counters = gateway, registry, counters
        self._home_assistant = home_assistant
        self._topics: dict[str, dict[str, str]] = {}
        self.client: Client | None = None

    def note_units(self, items: list[Item]) -> None:
        if self._home_assistant:
            self._home_assistant.note_units(items)

    def announce_all(self) -> None:
        """After connecting, as the broker may have lost what it retained, and when names or muting have changed."""
        if self._home_assistant:
            self._home_assistant.announce_all()

    def publish(self, verdicts: list[Verdict]) -> None:
        client, home, messages = self.client, self._home_assistant, self._messages(verdicts)
        if home:
            for verdict, (_, message) in zip(verdicts, messages, strict=True):
                home.note(verdict, message)
        if client is None:
            self._counters["unpublished_verdicts"] += len(verdicts)
            return
        if home:
            home.send_removals(client, self._last_verdict)
            home.announce(client, {(v.node, v.channel) for v in verdicts if not v.late})
        pairs = zip(verdicts, messages, strict=True)
        unsent = sum(not client.send(name, message, retain=bool(home) and not v.late) for v, (name, message) in pairs)
        if unsent:
            self._counters.trouble("unpublished_verdicts", "the broker does not take every verdict", unsent)

    def remove(self, node: str) -> None:
        self._topics.pop(node, None)
        if self._home_assistant:
            self._home_assistant.remove(node)
            self.publish([])

    def _messages(self, verdicts: list[Verdict]) -> list[tuple[str, bytes]]:
        entries = self._registry.entries
        moment, time_text, messages = None, "", []
        for v in verdicts:
            if v.time != moment:
                moment, time_text = v.time, iso_time(v.time)
            flag = _MISSING_FLAG if v.kind == "silent" else v.flag
            muted = v.node in entries and entries[v.node].muted
            score = round(v.score, 3)
            message = _VerdictMessage(
                time_text, v.node, v.channel, v.value, v.estimate, v.label, v.kind, score, flag, v.reason, v.late, muted
            )
            name = self._topics.get(v.node, {}).get(v.channel) or self._add_topic(v.node, v.channel)
            messages.append((name, _encode(message)))
        return messages

    def _last_verdict(self, node: str, channel: str) -> bytes:
        """Takes the place of what is retained. An empty message would trip programs that expect JSON."""
        now, nan, reason = iso_time(time.time()), math.nan, "the node was retired or removed"
        return _encode(
            _VerdictMessage(now, node, channel, nan, nan, "unchecked", "", 0.0, _MISSING_FLAG, reason, False, False)
        )

    def _add_topic(self, node: str, channel: str) -> str:
        name = verdict_topic(self._gateway, node, channel)
        return self._topics.setdefault(node, {}).setdefault(channel, name)
