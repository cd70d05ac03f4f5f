"""Verdicts against the truth. docs/worlds.md defines the figures."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from motejury_node.detector.records import ERROR, EVENT, NORMAL, SILENT, SUSPECT, UNCHECKED, Verdict
from motejury_simulator.worlds.recording import KINDS, WARM_UP, Floats, Indices, Recording, Truth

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
        self.estimate = np.full(shape, np.nan)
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
    by_series = (0, 2, 1)
    scored = scored_mask(recording).transpose(by_series)
    truth, label = (grid.transpose(by_series)[scored] for grid in (recording.truth, judged.label))
    faulty, accused, called_event = truth == Truth.ERROR, label == LABELS.index(ERROR), label == LABELS.index(EVENT)
    series_ends = np.cumsum(scored.sum(axis=2).ravel())

    alarms, faults = _Runs.of(accused, series_ends), _Runs.of(faulty, series_ends)
    true_alarms = 2 * alarms.count(faulty) >= alarms.sizes
    in_true_alarm = np.zeros_like(accused)
    in_true_alarm[alarms.members] = true_alarms[alarms.run]
    caught = faults.count(in_true_alarm) > 0
    false_alarms, hits = _count(~true_alarms), _count(accused & faulty)

    events = _Runs.of(truth == Truth.EVENT, series_ends)
    event_labels = events.count(called_event)
    found = (event_labels >= np.minimum(events.sizes, EVENT_LABELS_NEEDED)) & (event_labels > events.count(accused))

    channel, node, step = np.nonzero(scored & (recording.truth == Truth.ERROR).transpose(by_series))
    at = (channel, step, node)
    return {
        "readings_f1": _ratio(2 * hits, _count(accused) + _count(faulty)),
        "alarms_f1": _ratio(2 * _count(caught), _count(caught) + len(caught) + false_alarms),
        "idle_flags": _share((called_event | (label == LABELS.index(SUSPECT)))[truth == Truth.NORMAL]),
        "events_found": _share(found),
        "events_blamed": _share(accused[events.members]),
        "faults_excused": _share(called_event[faulty]),
        **_diagnosis(recording, judged, at, faults.run, accused[faulty]),
        "precision": _ratio(hits, _count(accused)),
        "recall": _ratio(hits, _count(faulty)),
        "false_alarms": float(false_alarms),
        "false_alarms_per_1000": _ratio(1000 * false_alarms, len(truth)),
        "healthy_accused": _share(accused[~faulty]),
        **_delays(recording.times[step, node], faults.run, in_true_alarm[faulty]),
    }


@dataclass(frozen=True)
class _Runs:
    """Marked readings grouped into runs: where each is among the scored readings, and which run it is in."""

    members: Indices
    run: Indices
    sizes: Indices

    @classmethod
    def of(cls, marked: Mask, series_ends: Indices) -> "_Runs":
        members = np.flatnonzero(marked)
        series = np.searchsorted(series_ends, members, side="right")
        run = np.zeros_like(members)
        run[1:] = np.cumsum((np.diff(members) > SAME_RUN) | (np.diff(series) > 0))
        return cls(members, run, np.bincount(run))

    def count(self, flags: Mask) -> Indices:
        return np.bincount(self.run[flags[self.members]], minlength=len(self.sizes))


def _diagnosis(
    recording: Recording, judged: Judged, faulty: tuple[Indices, Indices, Indices], fault: Indices, accused: Mask
) -> dict[str, float]:
    if not accused.any():
        return dict.fromkeys(("kind_named", "repaired"), 0.0 if len(fault) else math.nan)
    at = tuple(index[accused] for index in faulty)
    tried = np.bincount(fault[accused])
    right = np.bincount(fault[accused], judged.kind[at] == recording.kind[at])
    value, clean, estimate = recording.values[at], recording.clean[at], judged.estimate[at]
    before = np.bincount(at[0], np.abs(value - clean))
    after = np.bincount(at[0], np.abs(np.where(np.isnan(estimate), value, estimate) - clean))
    removed = 1 - after[before > 0] / before[before > 0]
    return {"kind_named": _share((2 * right >= tried)[tried > 0]), "repaired": _ratio(removed.sum(), len(removed))}


def _delays(times: Floats, fault: Indices, alarmed: Mask) -> dict[str, float]:
    """From a caught fault's first scored reading to the first in a true alarm."""
    caught, first = np.unique(fault[alarmed], return_index=True)
    if not len(caught):
        return dict.fromkeys(("delay_readings", "delay_seconds"), math.nan)
    began, noticed = np.searchsorted(fault, caught), np.flatnonzero(alarmed)[first]
    return {
        "delay_readings": float(np.median(noticed - began)),
        "delay_seconds": float(np.median(times[noticed] - times[began])),
    }


def _count(flags: Mask) -> int:
    return int(np.count_nonzero(flags))


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def _share(flags: Mask) -> float:
    return _ratio(_count(flags), len(flags))
