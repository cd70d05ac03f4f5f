"""Verdicts against the truth. docs/worlds.md defines the figures."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from motejury_node.detector.records import DRIFT, ERROR, EVENT, NORMAL, SILENT, SUSPECT, UNCHECKED, Verdict
from motejury_simulator.worlds.recording import KINDS, WARM_UP, Indices, Recording, Truth

Mask = NDArray[np.bool_]

LABELS = (NORMAL, EVENT, ERROR, SUSPECT, UNCHECKED)
NO_VERDICT = -1
RECOVERY = 2  # ordinary readings after a fault that are not scored
LULL = 60  # nor are those between two faulty readings this close
SAME_RUN = 5  # marked readings this close belong to one alarm, fault or event
EVENT_LABELS_NEEDED = 3


class Judged:
    """Verdicts on a recording's [channel, step, node] grid. `label` indexes LABELS and `kind` indexes KINDS."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        shape = recording.values.shape
        self.label = np.full(shape, NO_VERDICT, np.int8)
        self.kind = np.zeros(shape, np.int8)
        self.estimate = np.full(shape, np.nan, np.float32)
        self.score = np.zeros(shape, np.float32)

    def add(self, verdicts: Iterable[Verdict]) -> None:
        kept = [verdict for verdict in verdicts if verdict.kind != SILENT]
        at = self._recording.locate([v.time for v in kept], [v.node for v in kept], [v.channel for v in kept])
        self.label[at] = [LABELS.index(verdict.label) for verdict in kept]
        self.kind[at] = [KINDS.index(verdict.kind) for verdict in kept]
        self.estimate[at] = [verdict.estimate for verdict in kept]
        self.score[at] = [verdict.score for verdict in kept]


def scored_mask(recording: Recording) -> Mask:
    """The readings that count: all but warm-ups, faint faults, and ordinary readings hard by a fault."""
    scored = np.zeros(recording.values.shape, bool)
    for channel, node in np.ndindex(len(recording.channels), len(recording.nodes)):
        steps = np.flatnonzero(~np.isnan(recording.values[channel, :, node]))
        truth = recording.truth[channel, steps, node]
        counts = truth != Truth.IGNORE
        counts[:WARM_UP] = False
        faulty = np.flatnonzero(truth == Truth.ERROR)
        gaps = np.diff(faulty, append=len(steps) + LULL + 1)
        for last, gap in zip(faulty[gaps > 1].tolist(), gaps[gaps > 1].tolist(), strict=True):
            excused = slice(last + 1, last + (gap if gap <= LULL else RECOVERY + 1))
            counts[excused] &= truth[excused] != Truth.NORMAL
        scored[channel, steps, node] = counts
    return scored


def confusion(recording: Recording, judged: Judged) -> dict[str, dict[str, int]]:
    """For each truth, how many scored readings got each label."""
    scored = scored_mask(recording)
    truth, label = recording.truth[scored], judged.label[scored]
    return {
        actual.name.lower(): {
            name: int(np.count_nonzero(label[truth == actual] == number)) for number, name in enumerate(LABELS)
        }
        for actual in Truth
        if actual != Truth.IGNORE
    }


def score(recording: Recording, judged: Judged) -> dict[str, float]:
    """Every figure; NaN where there is nothing to measure. A reading without a verdict counts as not flagged."""
    scored = scored_mask(recording)
    # Unscored readings do not part two alarms, but they do part two events or two faults to be named.
    figures = _fault_figures(_Row(recording, judged, scored, scored))
    readings = _Row(recording, judged, ~np.isnan(recording.values), scored)
    return figures | _event_figures(readings) | _diagnosis_figures(readings)


@dataclass(frozen=True)
class _Runs:
    """Marked readings grouped into runs: where each is in the row, and which run it is in."""

    members: Indices
    run: Indices
    sizes: Indices

    def count(self, flags: Mask) -> Indices:
        return np.bincount(self.run[flags[self.members]], minlength=len(self.sizes))


class _Row:
    """The `included` readings in a row, one series after another."""

    def __init__(self, recording: Recording, judged: Judged, included: Mask, scored: Mask) -> None:
        self.recording, self.judged = recording, judged
        self._mask = included.swapaxes(1, 2)
        self._series_ends = np.cumsum(self._mask.sum(axis=2).ravel())
        self.truth, self._label = recording.truth.swapaxes(1, 2)[self._mask], judged.label.swapaxes(1, 2)[self._mask]
        self.is_gradual = recording.kind.swapaxes(1, 2)[self._mask] == KINDS.index(DRIFT)
        self.truth[~scored.swapaxes(1, 2)[self._mask]] = Truth.IGNORE

    def labelled(self, *labels: str) -> Mask:
        return np.asarray(np.logical_or.reduce([self._label == LABELS.index(label) for label in labels]))

    def runs(self, marked: Mask) -> _Runs:
        members = np.flatnonzero(marked)
        series = np.searchsorted(self._series_ends, members, side="right")
        run = np.zeros_like(members)
        run[1:] = np.cumsum((np.diff(members) > SAME_RUN) | (np.diff(series) > 0))
        return _Runs(members, run, np.bincount(run))

    def on_grid(self, marked: Mask) -> tuple[Indices, Indices, Indices]:
        grid = np.zeros(self._mask.shape, bool)
        grid[self._mask] = marked
        channel, node, step = np.nonzero(grid)
        return channel, step, node


def _fault_figures(readings: _Row) -> dict[str, float]:
    faulty = readings.truth == Truth.OUTLIER
    accused = readings.labelled(ERROR) | (faulty & readings.labelled(EVENT, SUSPECT))
    faulty |= readings.truth == Truth.ERROR
    accused |= faulty & readings.is_gradual & readings.labelled(SUSPECT)
    alarms, faults = readings.runs(accused), readings.runs(faulty)
    true_alarms = 2 * alarms.count(faulty) >= alarms.sizes
    in_true_alarm = np.zeros_like(accused)
    in_true_alarm[alarms.members] = true_alarms[alarms.run]
    false_alarms, hits = _count(~true_alarms), _count(accused & faulty)

    alarmed = np.flatnonzero(in_true_alarm[faults.members])
    caught, first = np.unique(faults.run[alarmed], return_index=True)
    began, noticed = np.searchsorted(faults.run, caught), alarmed[first]
    _, step, node = readings.on_grid(faulty)
    times = readings.recording.times[step, node]
    return {
        "readings_f1": _ratio(2 * hits, _count(accused) + _count(faulty)),
        "alarms_f1": _ratio(2 * len(caught), len(caught) + len(faults.sizes) + false_alarms),
        "precision": _ratio(hits, _count(accused)),
        "recall": _ratio(hits, _count(faulty)),
        "false_alarms": float(false_alarms),
        "false_alarms_per_1000": _ratio(1000 * false_alarms, len(faulty)),
        "healthy_accused": _ratio(_count(accused) - hits, len(faulty) - _count(faulty)),
        "delay_readings": float(np.median(noticed - began)) if len(caught) else math.nan,
        "delay_seconds": float(np.median(times[noticed] - times[began])) if len(caught) else math.nan,
    }


def _event_figures(readings: _Row) -> dict[str, float]:
    called, blamed = readings.labelled(EVENT), readings.labelled(ERROR)
    events = readings.runs(readings.truth == Truth.EVENT)
    calls = events.count(called)
    found = (calls >= np.minimum(events.sizes, EVENT_LABELS_NEEDED)) & (calls > events.count(blamed))
    return {
        "idle_flags": _share(readings.labelled(EVENT, SUSPECT)[readings.truth == Truth.NORMAL]),
        "events_found": _share(found),
        "events_blamed": _share(blamed[events.members]),
        "faults_excused": _share(called[readings.truth == Truth.ERROR]),
    }


def _diagnosis_figures(readings: _Row) -> dict[str, float]:
    recording, judged = readings.recording, readings.judged
    faulty, accused = readings.truth == Truth.ERROR, readings.labelled(ERROR)
    fault = readings.runs(faulty).run[accused[faulty]]
    if not len(fault):
        return dict.fromkeys(("kind_named", "repaired"), 0.0 if faulty.any() else math.nan)
    at = readings.on_grid(faulty & accused)
    tried, right = np.bincount(fault), np.bincount(fault, judged.kind[at] == recording.kind[at])
    value, clean, estimate = recording.values[at], recording.clean[at], judged.estimate[at]
    before = np.bincount(at[0], np.abs(value - clean))
    after = np.bincount(at[0], np.abs(np.where(np.isnan(estimate), value, estimate) - clean))
    removed = 1 - after[before > 0] / before[before > 0]
    return {"kind_named": _share((2 * right >= tried)[tried > 0]), "repaired": _ratio(removed.sum(), len(removed))}


def _count(flags: Mask) -> int:
    return int(np.count_nonzero(flags))


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def _share(flags: Mask) -> float:
    return _ratio(_count(flags), len(flags))
