"""Makes a sensor that two gateways hear count once.

Both judge it. The one whose name sorts later leaves out a report or digest only when the other's summaries show
that it was judging the series at that time, so when in doubt the sink hears twice and never not at all.
"""

from msgspec import Struct

from motejury_node.detector import Summary, channel_key
from motejury_node.detector.kernel.beacon import FAULTY
from motejury_node.inputs.records import Recent
from motejury_node.wire.messages import Digest, Report

# Two gateways stamp one transmission at slightly different times.
_SLACK = 2.0
# About as many summaries as a detector sends while it is still learning a series.
_WHILE_LEARNING = 20


class _Elsewhere(Struct, gc=False):
    by_anyone: float = 0.0
    by_earlier_name: float = 0.0
    faulty: float = 0.0
    summaries: int = 0


class Overlap:
    def __init__(self, gateway: str) -> None:
        self._gateway = gateway
        self._heard: Recent[tuple[str, int], _Elsewhere] = Recent()

    def hear(self, gateway: str, summary: Summary) -> None:
        """For summaries of nodes that are hosted here too."""
        heard = self._heard.get((summary.node, summary.channel_key)) or _Elsewhere()
        self._heard.put((summary.node, summary.channel_key), heard)
        heard.by_anyone = summary.time
        if gateway < self._gateway:
            heard.by_earlier_name = summary.time
            heard.summaries += 1
            if summary.state & FAULTY:
                heard.faulty = summary.time

    def covers(self, item: Report | Digest) -> bool:
        heard = self._heard.get((item.node, channel_key(item.channel))) if self._heard else None
        if heard is None:
            return False
        if isinstance(item, Digest):
            return heard.by_earlier_name >= item.start - _SLACK
        if item.label == "error":
            return item.kind != "silent" and heard.faulty >= item.time - _SLACK
        # The other gateway may have other limits.
        is_judged_alike = item.kind != "limit" and (item.label == "normal" or heard.summaries >= _WHILE_LEARNING)
        return is_judged_alike and heard.by_earlier_name >= item.time - _SLACK

    def last_heard(self, node: str, channel: str) -> float:
        """By any other gateway."""
        return (self._heard.get((node, channel_key(channel))) or _Elsewhere()).by_anyone
