"""Cheap tests that spare most readings the neighbours' full comparison and the judge."""

import math
from typing import Final

from motejury_node.detector.habits import Habits
from motejury_node.detector.records import EVENT, NORMAL
from motejury_node.detector.state import State
from motejury_node.detector.window import Frame

_CALM_ODDS: Final = -3.0


def is_stirring(habits: Habits, frame: Frame) -> bool:
    """Whether the reading is far enough from the usual that it matters which neighbours take its side."""
    floor = 0.5 * habits.unit
    return (
        abs(frame.view.fast) > 2.9 * max(habits.fast.usual, floor)
        or abs(frame.view.mid) > 2.9 * max(habits.mid.usual, floor)
        or abs(frame.view.slow) > 3.9 * max(habits.slow.usual, floor)
        or abs(frame.x - habits.fast_level) > 2.9 * max(habits.fast_move.usual, floor)
        or abs(frame.x - habits.mid_level) > 3.4 * max(habits.mid_move.usual, floor)
    )


def is_uneventful(state: State, frame: Frame) -> bool:
    """Whether the series' own past explains the reading and the next so well that the neighbours can wait."""
    habits = state.habits
    return (
        state.standing.label == NORMAL
        and habits.learned > 50
        and frame.gap < 3.5
        and frame.after.run < habits.longest_run + 1.0
        and max(abs(frame.step), abs(frame.after.step)) < 2.6 * habits.unit
        and abs(frame.x - habits.fast_level) < habits.calm_reach
        and abs(frame.after.x - frame.before.x) < 4.1 * habits.unit
    )


def is_abrupt(state: State, frame: Frame) -> bool:
    """A large step, or the start of a freeze."""
    habits = state.habits
    if abs(frame.step) > 3.9 * habits.unit + 0.05 * habits.slow_move.usual:
        return True
    return frame.after.after.run >= 2 and run_surprise(state, whole_run(frame)) > 5.5


def is_calm(state: State, frame: Frame) -> bool:
    habits, standing = state.habits, state.standing
    if standing.fault_odds >= _CALM_ODDS or standing.label != NORMAL:
        return False
    floor = 0.5 * habits.unit
    swing = habits.swing()
    return (
        abs(frame.view.mid) < 3.9 * max(habits.mid.usual, floor) + 0.1 * swing
        and abs(frame.view.slow) < 4.4 * max(habits.slow.usual, floor) + 0.3 * swing
        and abs(frame.x - habits.fast_level) < 3.6 * max(habits.fast_move.usual, floor) + 0.05 * swing
        and abs(frame.x - habits.mid_level) < 3.9 * max(habits.mid_move.usual, floor) + 0.1 * swing
        and abs(frame.x - habits.slow_level) < 5.9 * swing
        and abs(frame.after.level - frame.before.x) < 4.9 * habits.unit + 0.05 * swing
        and state.texture.short < 2.6 * habits.unit + 0.03 * swing
    )


def has_moved(state: State, frame: Frame) -> bool:
    """Whether the series itself has moved enough for an event to be in question."""
    habits = state.habits
    return (
        state.standing.label == EVENT
        or abs(frame.after.level - frame.before.x) > 4.03 * habits.unit
        or abs(frame.after.level - habits.fast_level) > max(2.4 * habits.fast_move.usual, 0.103 * habits.unit)
        or abs(frame.x - habits.mid_level) > max(2.4 * habits.mid_move.usual, 0.103 * habits.unit)
    )


def whole_run(frame: Frame) -> int:
    """The length of the run that the reading is in, as far as it has been seen."""
    while frame.after.run > frame.run:
        frame = frame.after
    return frame.run


def run_surprise(state: State, run: int) -> float:
    """Minus the log of the chance of this many repeats, if repeats came independently."""
    return -run * math.log(min(0.99, state.habits.repeats + 0.01))
