"""Counting labels and following episodes, for a scan's result."""

from typing import Final

from motejury.scanning.result import Episode
from motejury_node.detector.records import ERROR, EVENT, NORMAL, SILENT, SUSPECT, UNCHECKED, Verdict
from motejury_node.wire.messages import Report

LABELS: Final = (NORMAL, EVENT, SUSPECT, ERROR, UNCHECKED)


class _Counts:
    def __init__(self) -> None:
        self.normal = 0
        self.others: dict[str, int] = {}


class Tally:
    def __init__(self) -> None:
        self.episodes: list[Episode] = []
        self._open: dict[tuple[str, str], Episode] = {}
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
            series = (report.node, report.channel)
            episode = self._open.get(series)
            if episode is not None:
                if report.label == episode.label == ERROR and SILENT not in (report.kind, episode.kind):
                    episode.kind, episode.reason = report.kind, report.reason
                    continue
                self._open.pop(series).end = report.time
            if report.label in (ERROR, EVENT):
                episode = Episode(
                    report.node, report.channel, report.label, report.kind, report.time, None, report.reason
                )
                self._open[series] = episode
                self.episodes.append(episode)

    def labels(self) -> dict[tuple[str, str], dict[str, int]]:
        return {
            (node, channel): dict.fromkeys(LABELS, 0) | {NORMAL: counts.normal} | counts.others
            for node, channels in self._counts.items()
            for channel, counts in channels.items()
        }
