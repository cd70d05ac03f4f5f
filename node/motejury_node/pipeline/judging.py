"""A detector and a reporter, joined."""

from collections.abc import Mapping
from typing import Protocol

from motejury_node.detector.records import SILENT, Summary, Verdict
from motejury_node.reporting.reporter import Reporter
from motejury_node.wire.messages import Digest, Report


class AnyDetector(Protocol):
    """The shipped detector, or one that a user brings to an experiment."""

    def observe(self, time: float, node: str, values: Mapping[str, float | None]) -> list[Verdict]: ...
    def replay(
        self, times: list[float], nodes: list[str], channels: list[str], values: list[float]
    ) -> list[Verdict]: ...
    def advance(self, now: float) -> list[Verdict]: ...
    def finish(self) -> list[Verdict]: ...
    def take_summaries(self) -> list[Summary]: ...
    def hear(self, summary: Summary) -> None: ...


class Screen(Protocol):
    """What a host knows and its detector does not."""

    def withholds(self, silence: Verdict, now: float) -> bool:
        """Whether a `silent` verdict may be an outage's doing. The host can `add` it later."""

    def reportable(self, verdicts: list[Verdict]) -> list[Verdict]:
        """Those that the sink's knowledge has not overtaken."""


class Yield:
    def __init__(
        self, verdicts: list[Verdict], summaries: list[Summary], reports: list[Report], digests: list[Digest]
    ) -> None:
        self.verdicts = verdicts
        self.summaries = summaries
        self.reports = reports
        self.digests = digests


class Pipeline:
    """What it makes waits until `drain`, and does not depend on how often that is called."""

    def __init__(self, detector: AnyDetector, reporter: Reporter, screen: Screen | None = None) -> None:
        self.detector = detector
        self.reporter = reporter
        self._screen = screen
        self._verdicts: list[Verdict] = []
        self._unreported: list[Verdict] = []

    def observe(self, time: float, node: str, values: Mapping[str, float | None]) -> None:
        self.add(self.detector.observe(time, node, values))

    def replay(self, times: list[float], nodes: list[str], channels: list[str], values: list[float]) -> None:
        """Readings in time order. A recording knows no outage, so no silence is withheld."""
        self.add(self.detector.replay(times, nodes, channels, values))

    def advance(self, now: float) -> None:
        verdicts, screen = self.detector.advance(now), self._screen
        if verdicts and screen is not None:
            verdicts = [each for each in verdicts if each.kind != SILENT or not screen.withholds(each, now)]
        self.add(verdicts)

    def add(self, verdicts: list[Verdict]) -> None:
        self._unreported += verdicts

    def finish(self) -> None:
        """The readings have ended for good."""
        self.add(self.detector.finish())
        self.report()
        self.reporter.finish()

    def report(self) -> None:
        """Bring the reporter up to date."""
        if self._unreported:
            verdicts, self._unreported = self._unreported, []
            self.reporter.add(verdicts if self._screen is None else self._screen.reportable(verdicts))
            self._verdicts += verdicts

    def drain(self) -> Yield:
        self.report()
        verdicts, self._verdicts = self._verdicts, []
        return Yield(
            verdicts, self.detector.take_summaries(), self.reporter.take_reports(), self.reporter.take_digests()
        )
