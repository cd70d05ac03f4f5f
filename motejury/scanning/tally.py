"""Counting labels and following episodes, for a scan's result."""

import math
from typing import Final

from motejury.scanning.result import Episode
from motejury_node.detector.records import DRIFT, ERROR, EVENT, LOCAL, NORMAL, SILENT, SUSPECT, UNCHECKED, Verdict
from motejury_node.reporting.reporter import LIMIT
from motejury_node.wire.messages import Report

LABELS: Final = (NORMAL, EVENT, SUSPECT, ERROR, UNCHECKED)
# A series' recent level and usual swing follow about this many readings.
SWING_READINGS: Final = 200


class _Series:
    def __init__(self) -> None:
        self.normal = 0
        self.others: dict[str, int] = {}
        self.suspect: Episode | None = None
        self._learned = 0
        self._level = 0.0
        self._variance = 0.0

    def learn(self, value: float) -> None:
        self._learned = min(self._learned + 1, SWING_READINGS)
        step = value - self._level
        self._level += step / self._learned
        self._variance += (step * (value - self._level) - self._variance) / self._learned

    def swings_to(self, value: float) -> float:
        return abs(value - self._level) / math.sqrt(self._variance) if self._variance > 0 else math.inf


class Tally:
    def __init__(self) -> None:
        self._episodes: list[Episode] = []
        self._latest: dict[tuple[str, str], Episode] = {}
        self._limits: dict[tuple[str, str], Episode] = {}
        self._before: Report | None = None
        self._series: dict[str, dict[str, _Series]] = {}

    def add_verdicts(self, verdicts: list[Verdict]) -> None:
        for verdict in verdicts:
            channels = self._series.get(verdict.node)
            if channels is None:
                channels = self._series[verdict.node] = {}
            series = channels.get(verdict.channel)
            if series is None:
                series = channels[verdict.channel] = _Series()
            if verdict.label == NORMAL:
                series.normal += 1
            elif verdict.kind != SILENT:
                series.others[verdict.label] = series.others.get(verdict.label, 0) + 1
            if not verdict.late:
                self._follow_suspect(series, verdict)

    def _follow_suspect(self, series: _Series, verdict: Verdict) -> None:
        """From verdicts, since reports tell neither how far an open change went nor how a drift grew."""
        kind = verdict.kind if verdict.label == SUSPECT else ""
        episode = series.suspect
        if episode is not None and episode.kind != kind:
            episode.end = verdict.time
            episode = series.suspect = None
        if kind and episode is None:
            episode = Episode(verdict.node, verdict.channel, SUSPECT, kind, verdict.time, None, verdict.reason)
            series.suspect = episode
            self._episodes.append(episode)
        if episode is not None:
            if kind == DRIFT:
                episode.reason = verdict.reason
            elif (size := series.swings_to(verdict.value)) > episode.size:
                episode.size, episode.reason = size, verdict.reason
        if verdict.label != ERROR and kind != LOCAL:
            series.learn(verdict.value)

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
        self._episodes.append(episode)
        return episode

    def episodes(self) -> list[Episode]:
        return sorted(self._episodes, key=lambda episode: episode.start)

    def labels(self) -> dict[tuple[str, str], dict[str, int]]:
        return {
            (node, channel): dict.fromkeys(LABELS, 0) | {NORMAL: series.normal} | series.others
            for node, channels in self._series.items()
            for channel, series in channels.items()
        }
