"""Tells a posted series that is silent from one that could not post, as the sink was down."""

from msgspec import Struct

from motejury_node.agent.core.bridges import Bridges, Pace, Silence
from motejury_node.detector import Verdict
from motejury_node.inputs.records import Reading


class Hearing(Struct):
    """What `Downtime` stores."""

    since: float = 0.0
    paces: dict[str, Pace] = {}
    silences: dict[str, dict[str, Silence]] = {}


class Downtime:
    """The pipeline's `Host`. It follows the agent's rules for nodes that have no bridge."""

    def __init__(self, hearing: Hearing) -> None:
        self._bridges = Bridges("", hearing.paces, hearing.silences)
        self._bridges.listening_since = hearing.since

    @property
    def hearing(self) -> Hearing:
        return Hearing(self._bridges.listening_since, self._bridges.paces, self._bridges.silences)

    @property
    def withheld(self) -> int:
        return sum(map(len, self._bridges.silences.values()))

    def end(self, now: float) -> None:
        self._bridges.listening_since = now

    def release(self, now: float) -> list[Verdict]:
        return self._bridges.release(now, lambda _node, _channel: 0.0)

    def forget(self, node: str) -> None:
        self._bridges.forget(node)

    def heard(self, reading: Reading, time: float) -> None:
        self._bridges.heard(reading.node, reading.values, "", time)

    def withholds(self, silence: Verdict, now: float) -> bool:
        return self._bridges.withhold(silence, now)

    def reportable(self, verdicts: list[Verdict]) -> list[Verdict]:
        return verdicts

    def rewind(self, now: float, seconds: float) -> None:
        self._bridges.rewind(now, seconds)
