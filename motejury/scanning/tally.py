"""Counting labels and following episodes, for a scan's result."""

from typing import Final

from motejury.scanning.result import Episode
from motejury_node.detector.records import ERROR, EVENT, NORMAL, SILENT, SUSPECT, UNCHECKED, Verdict
from motejury_node.reporting.reporter import LIMIT
from motejury_node.wire.messages import Report

LABELS: Final = (NORMAL, EVENT, SUSPECT, ERROR, UNCHECKED)


class _Counts:
    def __init__(self) -> None:
        self.normal = 0
        self.others: dict[str, int] = {}


class Tally:
    def __init__(self) -> None:
        self.episodes: list[Episode] = []
        self._latest: dict[tuple[str, str], Episode] = {}
        self._limits: dict[tuple[str, str], Episode] = {}
        self._before: Report | None = None
        self._counts: dict[str, dict[str, _Counts]] = {}

    def add_verdicts(self, verdicts: list[Verdict]) -> None:
        for verdict in verdicts:
            channels = self._counts.get(verdict.node)
            if channels is None:
                channels = self._counts[verdict.node] = {}
            counts = channels.get(verdict.channel)
            if counts is None:
                counts = channels[verdict.channel] = _Counts()
            if verdict.label == NORMAL:
                counts.normal += 1
            elif verdict.kind != SILENT:
                counts.others[verdict.label] = counts.others.get(verdict.label, 0) + 1

    def add_reports(self, reports: list[Report]) -> None:
        for report in reports:
            self._follow_limit(report)
            self._follow_verdict(report)
            self._before = report

    def _follow_limit(self, report: Report) -> None:
        series, before = (report.node, report.channel), self._before
        episode = self._limits.get(series)
        if episode is None:
            if report.kind == LIMIT:
                self._limits[series] = self._begin(report)
        elif not report.past_limit and report.kind != LIMIT:
            self._limits.pop(series).end = report.time
        elif before and (before.node, before.channel, before.time, before.kind) == (*series, report.time, LIMIT):
            episode.reason = before.reason

    def _follow_verdict(self, report: Report) -> None:
        series = (report.node, report.channel)
        episode = self._latest.get(series)
        # An error that a limit's report has just ended goes on with the next report of that reading.
        if episode is not None and (episode.end is None or episode.end == report.time):
            if report.label == episode.label == ERROR and SILENT not in (report.kind, episode.kind):
                episode.kind, episode.reason, episode.end = report.kind, report.reason, None
                return
            episode.end = report.time
        if report.label in (ERROR, EVENT) and report.kind != LIMIT:
            self._latest[series] = self._begin(report)

    def _begin(self, report: Report) -> Episode:
        episode = Episode(report.node, report.channel, report.label, report.kind, report.time, None, report.reason)
        self.episodes.append(episode)
        return episode

    def labels(self) -> dict[tuple[str, str], dict[str, int]]:
        return {
            (node, channel): dict.fromkeys(LABELS, 0) | {NORMAL: counts.normal} | counts.others
            for node, channels in self._counts.items()
            for channel, counts in channels.items()
        }
