"""What the judge should find in each reading of a recording, and how much a mistake there costs.

This is where "large enough" is settled. A weight of zero leaves a reading to the judge.
"""

import numpy as np
from numpy.typing import NDArray

from motejury_node.detector.kernel import traits, tuning
from motejury_simulator.worlds import KINDS, Recording, Truth
from motejury_simulator.worlds.recording import Floats, Indices
from motejury_simulator.worlds.signals import Signal, lagging
from motejury_simulator.worlds.survey import Survey

Mask = NDArray[np.bool_]

# Columns of the answers. The first three are the judge's findings, and the next three their weights.
FINDINGS = 3
KIND, KIND_WEIGHT = 6, 7

BRIEF_FAULT_WEIGHT = 5.0  # it has few readings in which to be caught
FAULT_NEWS = 100  # readings, after which each one of a fault counts for less
LEAST_FAULT_WEIGHT = 0.2
MODEST_SWINGS, MODEST_SPREADS = 0.7, 4.5  # a modest offset is the larger of the two
OFFSET_HELD = 200  # readings, for a modest offset; four times as many for one twice the size
REAL_CHANGE_WEIGHT = 3.0  # to blame a real change is the worst mistake
LONGEST_STILLNESS = 8  # readings
USUAL_PERIOD = 600.0  # seconds. A faster series has more readings in which to raise a false alarm
EVENT_NEWS = 12  # readings, after which an event is over, or its level the new normal
NOVEL = 0.85  # times the largest move so far: a natural one of this size may be an event that nobody has labelled
RARE_LEVEL = 3.0  # swings from the median, likewise


def _ages(marked: Mask, unbroken: Mask) -> Indices:
    """For each step, how many marked ones have come since the last that was not `unbroken`."""
    total = np.cumsum(marked, axis=1)
    return np.asarray(total - np.maximum.accumulate(np.where(marked | unbroken, 0, total), axis=1))


def _by_series(recording: Recording) -> Signal:
    """The sound readings, indexed [channel, node, step], with each gap filled from before it or else after."""
    clean = np.moveaxis(recording.clean, 1, 2)
    is_known = ~np.isnan(clean)
    known = np.where(is_known, np.arange(recording.steps), is_known.argmax(axis=2)[..., None])
    filled = np.nan_to_num(np.take_along_axis(clean, np.maximum.accumulate(known, axis=2), axis=2))
    return np.asarray(filled - np.median(filled, axis=2, keepdims=True), np.float32)


def _novelty(clean: Signal, is_ordinary: Mask) -> Signal:
    """Each move, quick or slow, over the largest ordinary one that way which is well in the series' past."""
    novelty = np.zeros_like(clean)
    for memory in (round(1 / tuning.FAST_RATE), round(1 / tuning.MID_RATE)):
        move = clean - lagging(clean, memory)
        for signed in (move, -move):
            record = np.maximum.accumulate(signed * is_ordinary, axis=2)
            lag = min(2 * memory + 20, clean.shape[2] - 1)
            novelty[..., lag:] = np.maximum(novelty[..., lag:], signed[..., lag:] / (record[..., :-lag] + 1e-9))
    return novelty


def find_answers(recording: Recording, at: tuple[Indices, Indices, Indices], is_resting: Mask, run: Floats) -> Floats:
    channel, step, node = at
    missing, survey = np.isnan(recording.values), Survey(recording)
    series = [survey.scale(c, n) for c in range(len(recording.channels)) for n in range(len(recording.nodes))]
    swing, spread, flags, turn = (
        np.array([getattr(scale, name) for scale in series])[channel * len(recording.nodes) + node]
        for name in ("swing", "spread", "flags", "turn")
    )
    faults = (recording.truth == Truth.ERROR) & ~missing
    age, left = _ages(faults, missing)[at], _ages(faults[:, ::-1], missing[:, ::-1])[:, ::-1][at]
    truth, kind, faulty, seen = recording.truth[at], recording.kind[at], faults[at], np.cumsum(~missing, axis=1)[at]
    size = np.abs(recording.values[at] - recording.clean[at]) / np.maximum(
        MODEST_SWINGS * swing, MODEST_SPREADS * spread
    )

    # A gradual fault, or a rest where rests are usual, could be real. It is to be told, but not blamed.
    is_gradual = (kind == KINDS.index("drift")) & (flags & traits.UNIFORM == 0)
    is_rest = is_resting & (kind == KINDS.index("stuck")) & (flags & traits.RESTS != 0)
    is_rest |= (recording.values[at] == 0) & (flags & traits.RESTS != 0)
    # In time, a small step that holds is as likely to have been a recalibration.
    is_old = (
        (kind == KINDS.index("offset"))
        & (age > OFFSET_HELD * np.maximum(size, 0.7) ** 2)
        & (flags & traits.UNIFORM == 0)
        & (turn == 0)
    )
    could_be_real = is_gradual | is_rest | is_old
    error = faulty & ~could_be_real
    apart = faulty | ((truth == Truth.FRINGE) & (kind == KINDS.index("local")))
    event = truth == Truth.EVENT

    # Dense glitches are one fault, and a lone one is as much a fault as a long freeze.
    nearby = lagging(np.moveaxis(faults, 1, 2).astype(np.float32), 30.0)[channel, node, step]
    brief = np.maximum(1.0, BRIEF_FAULT_WEIGHT * (1 - 4 * nearby))
    lasting = np.clip(FAULT_NEWS / np.maximum(age, 1), LEAST_FAULT_WEIGHT, 1)
    fault_weight = np.where((age + left <= 4) | (age == 1), brief, lasting)
    sound_weight = np.clip((USUAL_PERIOD / recording.period) ** 0.25, 1, 2.5)
    sound_weight = np.where(event | (truth == Truth.FRINGE), REAL_CHANGE_WEIGHT, sound_weight)
    error_weight = np.where(faulty, fault_weight * np.where(could_be_real, 0.4, 1), sound_weight)

    clean, is_edge = _by_series(recording), truth == Truth.FRINGE
    is_novel = np.moveaxis(_novelty(clean, np.moveaxis(recording.truth, 1, 2) == Truth.NORMAL) > NOVEL, 2, 1)
    is_rare = np.abs(clean[channel, node, step]) > RARE_LEVEL * swing
    is_fresh = is_novel[at] & (_ages(is_novel, missing)[at] <= EVENT_NEWS)
    # How sure it is that there is nothing to tell.
    plain = np.where(is_fresh | is_rare, 0.03, np.where(is_novel[at] | is_edge, 0.4, 1))
    apart_weight = np.where(faulty, fault_weight * ~is_old, np.where(event | apart, 1, plain * ~is_edge))
    is_news = _ages(recording.truth == Truth.EVENT, missing)[at] <= EVENT_NEWS
    # Smoke and darkness are news for as long as they last.
    lingers = np.where(flags & traits.BURSTS, is_rare, flags & traits.RESTS != 0)
    is_over = is_rare & ~is_fresh & ~lingers
    event_weight = np.where(event, np.where(is_news, 2.5, np.where(lingers, 1.2, 0.15)), np.where(apart, 1, plain))
    event_weight = np.where(faulty, lasting, np.where(is_over & ~event, np.maximum(event_weight, 0.4), event_weight))
    event &= is_news | lingers

    # A planted change can leave a sensor pinned or perfectly still, which no real one does unless it is stuck.
    is_pinned = ~faulty & (truth != Truth.NORMAL) & (run > LONGEST_STILLNESS) & (~is_resting | (run > 200))
    is_pinned |= is_rest & (recording.values[at] != 0) & faulty
    counts = (seen > tuning.LEARNING_READINGS) & (truth != Truth.IGNORE) & ~is_pinned
    is_named = faulty & (kind != KINDS.index("range"))
    kind_weight = fault_weight * is_named * np.where(could_be_real, 0.2, 1)
    weights = np.column_stack([error_weight, apart_weight, event_weight]) * counts[:, None]
    return np.column_stack([error, apart, event, weights, (kind - 1) * is_named, kind_weight * counts])
