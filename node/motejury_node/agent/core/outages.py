"""Joins the pipeline to what a gateway knows of its bridges, its passers-by and its last reports."""

from motejury_node.agent.core.admission import PassersBy
from motejury_node.agent.core.bridges import Bridges
from motejury_node.agent.core.ledger import Ledger
from motejury_node.detector import Verdict
from motejury_node.inputs.records import Reading


class Outages:
    """The pipeline's `Host`. `passed` are the passers-by that have fallen silent."""

    def __init__(self, bridges: Bridges, passers_by: PassersBy, ledger: Ledger) -> None:
        self.passed: list[str] = []
        self._bridges, self._passers_by, self._ledger = bridges, passers_by, ledger

    def heard(self, reading: Reading, time: float) -> None:
        self._bridges.heard(reading.node, reading.values, reading.bridge, time)
        if reading.node in self._passers_by:
            self._passers_by.note(reading.node, time)
        # It shows that its bridge is up, but its leaving does not show the opposite.
        if reading.node in self._passers_by:
            self._bridges.forget(reading.node)

    def withholds(self, silence: Verdict, now: float) -> bool:
        if silence.node not in self._passers_by:
            return self._bridges.withhold(silence, now)
        self.passed.append(silence.node)
        return True

    def reportable(self, verdicts: list[Verdict]) -> list[Verdict]:
        return self._ledger.newer_than_told(verdicts)

    def rewind(self, now: float, seconds: float) -> None:
        self._bridges.rewind(now, seconds)
