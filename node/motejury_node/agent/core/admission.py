"""Which nodes a gateway has room for, and which are only passing.

A radio hears every car and every neighbour's sensor. Such a node is a passer-by until it has been heard often. It is
judged like any other, but it is forgotten where another would be silent, and it makes room for whoever comes next.
"""

from collections import OrderedDict

from paho.mqtt.client import topic_matches_sub

from motejury_node.agent.config import STDIN, Config
from motejury_node.agent.core.ledger import ORPHAN_SECONDS
from motejury_node.agent.counters import Counters
from motejury_node.detector import Detector
from motejury_node.inputs.sources import USUAL_TOPICS
from motejury_node.wire.messages import Report

READINGS_TO_STAY = 20
# For one that was heard too seldom for its pace to be known.
PASSING_SECONDS = 3 * 3600.0


class PassersBy:
    def __init__(self, config: Config, detector: Detector) -> None:
        radios = [each for each in config.live_inputs() if each.format == "rtl_433" and not each.only]
        self._lines = {"" if each.file == STDIN else str(each.serial or each.file) for each in radios if each.has_lines}
        self._filters = [each.topic or USUAL_TOPICS[each.format] for each in radios if not each.has_lines]
        self._named = {name for each in radios for name in each.rename.values()}
        self._detector = detector
        self._last_heard: OrderedDict[str, float] = OrderedDict()

    def __contains__(self, node: str) -> bool:
        return node in self._last_heard

    def may_pass(self, node: str, bridge: str) -> bool:
        """Whether it came over a radio, and the user has not asked for it by name."""
        is_radio = bridge in self._lines or any(_relays(bridge, each) for each in self._filters)
        return is_radio and node not in self._named

    def note(self, node: str, time: float) -> None:
        """For a node that may be passing, and was last heard at this time."""
        self.discard(node)
        if self._detector.times_heard(node) < READINGS_TO_STAY:
            self._last_heard[node] = time

    def discard(self, node: str) -> None:
        self._last_heard.pop(node, None)

    def longest_unheard(self, besides: str) -> str | None:
        return next((node for node in self._last_heard if node != besides), None)

    def gone(self, now: float) -> list[str]:
        gone = []
        for node, time in self._last_heard.items():
            if now - time < PASSING_SECONDS:
                break
            gone.append(node)
        return gone


def _relays(bridge: str, topic_filter: str) -> bool:
    """rtl_433's bridge is its topic without the last level."""
    return bool(bridge) and topic_matches_sub(topic_filter, f"{bridge}/{topic_filter.rpartition('/')[2]}")


class Refusals:
    """A sensor that is refused is watched by nobody, so the sink is told for as long as that goes on."""

    def __init__(self, gateway: str, limit: int, counters: Counters) -> None:
        self.node = f"series-limit@{gateway}"
        self.is_reported = False
        self._advice = f"new series are refused at the limit of {limit}: raise max_series, or narrow the inputs"
        self._counters = counters
        self._latest: float | None = None

    def count(self, values: int) -> None:
        self._counters.trouble("refused_readings", self._advice, values)

    def refuse(self, node: str, values: int, now: float) -> list[Report]:
        self.count(values)
        was_reported, self.is_reported, self._latest = self.is_reported, True, now
        reason = f"{node} is not being judged; {self._advice}"
        return [] if was_reported else [Report(now, self.node, "", "error", score=1.0, reason=reason)]

    def review(self, now: float, has_room: bool) -> list[Report]:
        self._latest = self._latest or now
        if not self.is_reported or not (has_room or now - self._latest > ORPHAN_SECONDS):
            return []
        self.is_reported = False
        return [Report(now, self.node, "", "normal", reason="no series is being refused")]
