"""Runs of one label (or one kind of suspect) in a series. All are counted, and each label's longest are kept."""

import heapq
from collections import Counter
from dataclasses import dataclass, field

from motejury_node.detector.records import DRIFT, ERROR, EVENT, SILENT, SUSPECT, Verdict

FLAGGED = (ERROR, EVENT, SUSPECT)


@dataclass
class Episode:
    readings: int
    first: Verdict
    end: float
    reason: str
    kinds: Counter[str] = field(default_factory=Counter)

    def __lt__(self, other: "Episode") -> bool:
        return (self.readings, self.end - self.first.time) < (other.readings, other.end - other.first.time)

    @property
    def kind(self) -> str:
        return self.kinds.most_common(1)[0][0]


class Episodes:
    """Series are known by number. A silence is an episode of its own, under the label `silent`."""

    def __init__(self, most_kept: int) -> None:
        self.open: dict[int, Episode] = {}
        self.counts: Counter[str] = Counter()
        self.kinds: dict[str, Counter[str]] = {ERROR: Counter(), SUSPECT: Counter()}
        self._most_kept = most_kept
        self._longest: dict[str, list[Episode]] = {label: [] for label in (*FLAGGED, SILENT)}

    def follow(self, series: int, verdict: Verdict) -> None:
        """For each flagged verdict, and each of a series that has an open episode."""
        episode = self.open.get(series)
        if episode and not _is_alike(episode.first, verdict):
            if episode.first.kind == SILENT:
                episode.end = verdict.time
            self._close(self.open.pop(series))
            episode = None
        if verdict.label in FLAGGED:
            episode = episode or self.open.setdefault(series, Episode(0, verdict, verdict.time, verdict.reason))
            episode.readings += verdict.kind != SILENT
            episode.end = verdict.time
            episode.kinds[verdict.kind] += 1
            if verdict.kind == DRIFT and verdict.label == SUSPECT:
                episode.reason = verdict.reason  # the latest knows the offset best

    def finish(self, end: float) -> None:
        while self.open:
            _, episode = self.open.popitem()
            if episode.first.kind == SILENT:
                episode.end = max(end, episode.end)
            self._close(episode)

    def longest(self, label: str) -> list[Episode]:
        return sorted(self._longest[label], reverse=True)

    def _close(self, episode: Episode) -> None:
        label = _label(episode.first)
        self.counts[label] += 1
        if label in self.kinds and episode.kind:
            self.kinds[label][episode.kind] += 1
        kept = self._longest[label]
        (heapq.heappush if len(kept) < self._most_kept else heapq.heappushpop)(kept, episode)


def _is_alike(one: Verdict, other: Verdict) -> bool:
    return _label(one) == _label(other) and (one.label != SUSPECT or one.kind == other.kind)


def _label(verdict: Verdict) -> str:
    return SILENT if verdict.kind == SILENT else verdict.label
