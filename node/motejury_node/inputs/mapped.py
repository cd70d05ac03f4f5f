"""Any JSON or bare-number topic, read by the user's mapping."""

import re
from typing import Any

from motejury_node.errors import UserError
from motejury_node.inputs.fields import Stamps, bare_number, load_json, measurements, name_of, number
from motejury_node.inputs.records import Item, Reading

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def _field(document: Any, path: str) -> Any:
    """The value at a dotted path such as `data.probes.0.t`, or None."""
    if isinstance(document, dict) and path in document:
        return document[path]
    for step in path.split("."):
        if isinstance(document, list) and step.isdecimal() and int(step) < len(document):
            document = document[int(step)]
        else:
            document = document.get(step) if isinstance(document, dict) else None
    return document


class _Template:
    """In a name, `{1}` stands for the topic filter's first wildcard, and `{a.b}` for a field of the message."""

    def __init__(self, text: str, topic_filter: str, has_fields: bool) -> None:
        self._text = text
        levels = enumerate(topic_filter.split("/"))
        self._wildcards = [slice(at, None if level == "#" else at + 1) for at, level in levels if level in ("+", "#")]
        for key in _PLACEHOLDER.findall(text):
            if not (1 <= int(key) <= len(self._wildcards) if key.isdecimal() else has_fields):
                raise UserError(f"{{{key}}} in {text!r} matches no wildcard of the topic {topic_filter!r}")

    def fill(self, topic: str, document: Any = None) -> str:
        def part(match: re.Match[str]) -> str:
            if match[1].isdecimal():
                return "/".join(topic.split("/")[self._wildcards[int(match[1]) - 1]])
            return name_of(_field(document, match[1]), f"the field `{match[1]}`")

        return _PLACEHOLDER.sub(part, self._text)


def _every_wildcard(topic_filter: str, but_last: bool = False) -> str:
    count = sum(level in ("+", "#") for level in topic_filter.split("/")) - but_last
    return "/".join(f"{{{index + 1}}}" for index in range(count))


class MappedJson:
    """Without `channels` (channel to field), every number that is not housekeeping is a measurement."""

    def __init__(
        self, topic: str, stamps: Stamps, node: str | None, time: str | None, channels: dict[str, str]
    ) -> None:
        self.filters = [topic]
        node = node or _every_wildcard(topic) or topic
        if not node:
            raise UserError('JSON lines need `node`: a name, or a field as in node = "{device}"')
        self._node = _Template(node, topic, has_fields=True)
        self._stamps = stamps
        self._time = time
        self._channels = channels
        self._not_measured = {time or "", *_PLACEHOLDER.findall(node)}

    def parse(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]:
        document = load_json(payload)
        return [
            self._reading(topic, each, arrival) for each in (document if isinstance(document, list) else [document])
        ]

    def _reading(self, topic: str, record: Any, arrival: float) -> Reading:
        if not isinstance(record, dict):
            raise UserError('the message should be a JSON object; bare numbers take format = "number"')
        if self._channels:
            found = {channel: number(_field(record, path)) for channel, path in self._channels.items()}
            values = {channel: value for channel, value in found.items() if value is not None}
        else:
            values = measurements(record, self._not_measured, keep_spelling=True)
            for path in self._not_measured:
                values.pop(path.replace(".", "_"), None)
        time = self._stamps.read(_field(record, self._time), arrival) if self._time else None
        return Reading(self._node.fill(topic, record), time, values)


class BareNumber:
    """Unless told otherwise, the topic's last level is the channel and its other wildcards name the node."""

    def __init__(self, topic: str, node: str | None, channel: str | None) -> None:
        self.filters = [topic]
        self._node = _Template(node, topic, has_fields=False) if node else None
        self._channel = _Template(channel, topic, has_fields=False) if channel else None
        if not topic and not (node and channel):
            raise UserError("lines of bare numbers need both `node` and `channel`")
        if not node and not topic.endswith("#"):
            wildcards = _every_wildcard(topic, but_last=not channel and topic.endswith("+"))
            self._node = _Template(wildcards, topic, has_fields=False) if wildcards else None

    def parse(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]:
        above, _, last = topic.rpartition("/")
        node = self._node.fill(topic) if self._node else topic if self._channel else above or topic
        value = bare_number(payload)
        if value is None:
            return []
        values = (
            {self._channel.fill(topic): value} if self._channel else measurements({last: value}, keep_spelling=True)
        )
        return [Reading(node, None, values)]
