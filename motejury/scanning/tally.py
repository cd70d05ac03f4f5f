"""What only the verdicts tell of a scan: the count of each label, and how far each suspect went."""

import math
from typing import Final

from motejury_node.detector.records import DRIFT, ERROR, EVENT, LOCAL, NORMAL, SILENT, SUSPECT, UNCHECKED, Verdict

LABELS: Final = (NORMAL, EVENT, SUSPECT, ERROR, UNCHECKED)
# A series' recent level and usual swing follow about this many readings.
SWING_READINGS: Final = 200


class Remark:
    """On a run of suspects of one kind: a local change's furthest reading, or a drift's latest."""

    def __init__(self, verdict: Verdict) -> None:
        self.time = verdict.time
        self.kind = verdict.kind
        self.reason = verdict.reason
        self.size = 0.0


class _Series:
    def __init__(self) -> None:
        self.normal = 0
        self.others: dict[str, int] = {}
        self.remarks: list[Remark] = []
        self.suspect_kind = ""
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
        kind = verdict.kind if verdict.label == SUSPECT else ""
        if kind:
            if kind != series.suspect_kind:
                series.remarks.append(Remark(verdict))
            remark = series.remarks[-1]
            if kind == DRIFT:
                remark.time, remark.reason = verdict.time, verdict.reason
            elif (size := series.swings_to(verdict.value)) > remark.size:
                remark.time, remark.size, remark.reason = verdict.time, size, verdict.reason
        series.suspect_kind = kind
        if verdict.label != ERROR and kind != LOCAL:
            series.learn(verdict.value)

    def remarks(self, node: str, channel: str) -> list[Remark]:
        """In order of time."""
        return self._series[node][channel].remarks

    def labels(self) -> dict[tuple[str, str], dict[str, int]]:
        return {
            (node, channel): dict.fromkeys(LABELS, 0) | {NORMAL: series.normal} | series.others
            for node, channels in self._series.items()
            for channel, series in channels.items()
        }
