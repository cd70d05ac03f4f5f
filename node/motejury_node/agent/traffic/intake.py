"""Gives each message or line to the inputs that read it. A bad one is counted and named, and costs nothing else."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import get_args

from motejury_node.agent.counters import Counters
from motejury_node.errors import UserError
from motejury_node.inputs.records import Flaw, Item, Reading
from motejury_node.inputs.sources import Input, Source
from motejury_node.wire.topics import PREFIX, Stream

# What relays the readings of a format that has no bridge of its own.
_BROKER_AS_BRIDGE = "mqtt"
# An input on `#` would otherwise judge the verdicts, and then the verdicts on those.
_OWN_OUTPUT = (*(f"{PREFIX}/{stream}/" for stream in get_args(Stream) if stream != "readings"), "homeassistant/device/")


class Intake:
    def __init__(
        self, inputs: Iterable[Input], gateway: str, counters: Counters, owners: dict[str, str] | None = None
    ) -> None:
        owners = {} if owners is None else owners
        self.sources = [Source(each, gateway, owners) for each in inputs]
        self.filters = list(dict.fromkeys(each for source in self.sources for each in source.filters))
        self._patterns = [(_pattern(source.filters), source) for source in self.sources if source.filters]
        self._sources_of = lru_cache(maxsize=4096)(self._match)
        self._counters = counters

    def message(self, topic: str, payload: bytes, retained: bool, arrival: float) -> list[Item]:
        self._counters["messages"] += 1
        items = []
        for source in self._sources_of(topic) if len(topic) < 300 else self._match(topic):
            try:
                items += source.parse(topic, payload, retained, arrival)
            except UserError as error:
                self._counters.trouble("bad_messages", f"skipped a message on {topic[:200]}: {error}")
        for item in items:
            if isinstance(item, Flaw):
                self._counters.trouble("bad_messages", f"skipped part of a message on {topic[:200]}: {item.cause}")
        return _through(_BROKER_AS_BRIDGE, items)

    def line(self, source: Source, line: bytes, arrival: float, where: str, bridge: str) -> list[Item]:
        self._counters["messages"] += 1
        try:
            items = source.parse("", line, False, arrival)
        except UserError as error:
            self._counters.trouble("bad_messages", f"skipped {where}: {error}")
            return []
        for item in items:
            if isinstance(item, Flaw):
                self._counters.trouble("bad_messages", f"skipped a cell in {where}: {item.cause}")
        return _through(bridge, items)

    def _match(self, topic: str) -> list[Source]:
        if topic.startswith(_OWN_OUTPUT):
            return []
        return [source for pattern, source in self._patterns if pattern.fullmatch(topic)]


def _pattern(filters: list[str]) -> re.Pattern[str]:
    def one(topic_filter: str) -> str:
        levels = [{"+": "[^/]*", "#": ".*"}.get(level) or re.escape(level) for level in topic_filter.split("/")]
        return "/".join(levels).replace("/.*", "(/.*)?")

    return re.compile("|".join(map(one, filters)), re.DOTALL)


def _through(bridge: str, items: list[Item]) -> list[Item]:
    for item in items:
        if isinstance(item, Reading) and not item.bridge:
            item.bridge = bridge
    return items
