"""Makes a sensor that two gateways hear count once.

Both judge it. The one whose name sorts later leaves out a report or digest only when the other's summaries show
that it heard the series at that time, so when in doubt the sink hears twice and never not at all.
"""

from motejury_node.detector import Summary, channel_key
from motejury_node.inputs.records import Recent
from motejury_node.wire.messages import Digest, Report

# Two gateways stamp one transmission at slightly different times.
_SLACK = 2.0


class Overlap:
    def __init__(self, gateway: str) -> None:
        self._gateway = gateway
        self._heard_elsewhere: Recent[tuple[str, int], float] = Recent()

    def hear(self, gateway: str, summary: Summary) -> None:
        """For summaries of nodes that are hosted here too."""
        if gateway < self._gateway:
            self._heard_elsewhere.put((summary.node, summary.channel_key), summary.time)

    def covers(self, item: Report | Digest) -> bool:
        if not self._heard_elsewhere:
            return False
        heard = self._heard_elsewhere.get((item.node, channel_key(item.channel)))
        return heard is not None and heard >= (item.time if isinstance(item, Report) else item.start) - _SLACK
