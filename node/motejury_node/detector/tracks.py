"""A series' recent story in a few numbers: its last jump, its present stray from the neighbours, its roughness."""

from typing import Final

from mypy_extensions import mypyc_attr

from motejury_node.detector.habits import Habits
from motejury_node.detector.window import Frame, Window, median3, side

_JUMP_STEPS: Final = 2.9
_JUMP_FORGOTTEN_AFTER: Final = 400


@mypyc_attr(acyclic=True)
class Jump:
    """The last step that held. An offset starts with one, and ends with its opposite."""

    def __init__(self) -> None:
        self.size = 0.0  # 0 when there is none
        self.age = 0
        self.slow_before = 0.0
        self.level_before = 0.0
        self.roughness_before = 0.0
        self.sharpness = 0.0  # the one step's share of the whole move
        self.shared = 0.0  # the share that the neighbours made too
        self.allies = 0.0
        self.best_ally = 0.0
        self.gap = 1.0
        self.remaining = 0.0  # the share that still separates us from the neighbours
        self.since_undone = 99

    def follow(self, window: Window, frame: Frame, unit: float, roughness: float, in_error: bool) -> None:
        self.age += 1
        self.since_undone = min(self.since_undone + 1, 99)
        if abs(frame.step) > _JUMP_STEPS * unit and frame.gap < 12.5:
            self._consider(window, frame, roughness, in_error)
        if self.size != 0.0:
            apart = frame.view.slow - self.slow_before if frame.view.voters else frame.x - self.level_before
            self.remaining += 0.3 * (apart / self.size - self.remaining)
            if not in_error and (self.remaining < 0.203 or self.age > _JUMP_FORGOTTEN_AFTER):
                self.size = 0.0

    def _consider(self, window: Window, frame: Frame, roughness: float, in_error: bool) -> None:
        last, older = frame.before, frame.before.before
        seen = window.compared_after(frame)
        later = window.compared_after(seen)
        held = seen.level - older.level
        if held / frame.step < 0.503:
            return
        if self.size != 0.0 and -1.807 < frame.step / self.size < -0.553:
            self.size, self.since_undone = 0.0, 0
            return
        if abs(frame.step) < abs(self.size) * (1.003 if in_error else min(self.remaining, 1.003)):
            return
        trend = median3(last.step, frame.after.step, 0.0)
        self.size = frame.step - trend if abs(trend) < 0.503 * abs(frame.step) else frame.step
        self.age = 0
        self.slow_before = median3(last.view.slow, older.view.slow, older.before.view.slow)
        self.level_before = older.level
        self.roughness_before = roughness
        around = abs(older.step) + abs(last.step) + abs(frame.after.step) + abs(frame.after.after.step)
        self.sharpness = abs(frame.step) / (abs(frame.step) + around)
        self.shared = 1.0 - (later.view.slow - self.slow_before) / held if frame.view.voters else 0.0
        self.allies = max(frame.view.their_second, seen.view.their_second)
        self.best_ally = max(frame.view.their_top, seen.view.their_top)
        self.gap = frame.gap
        self.remaining = 1.0


@mypyc_attr(acyclic=True)
class Stray:
    """The stretch since the series last agreed with its neighbours. A drift is long, steady and all our own."""

    def __init__(self) -> None:
        self.distance = 0.0  # smoothed
        self.age = 0
        self.level_before = 0.0
        self.slow_before = 0.0
        self.farthest = 0.0
        self.path = 0.0
        self.last_x = 0.0
        self.pace = 0.0  # per reading, smoothed
        self.fastest = 0.0
        self.area = 0.0  # under the distance, which tells a ramp from a curve
        self.roughness_before = 0.0
        self.largest_step = 0.0
        self.allies = 0.0
        self.jumped = 0.0
        self.sibling_upset = 0.0

    def follow(self, frame: Frame, habits: Habits, roughness: float, sibling_upset: float) -> None:
        floor = 0.5 * habits.unit
        if frame.view.voters:
            apart, usual = frame.view.mid, max(habits.mid.usual, floor)
        else:
            apart, usual = frame.x - habits.mid_level, max(habits.mid_move.usual, floor)
        before = self.distance
        self.distance += 0.35 * (apart - before)
        if abs(self.distance) < 0.803 * usual or side(self.distance, floor) * before < 1e-6 * floor:
            self.age, self.fastest, self.area, self.roughness_before = 0, 0.0, 0.0, roughness
            self.level_before, self.slow_before = frame.x - frame.step, frame.view.slow - frame.step + frame.their_step
            self.last_x = frame.before.x
            self.farthest = self.path = self.largest_step = self.allies = self.jumped = self.sibling_upset = 0.0
        self.age += frame.weight
        strayed = frame.view.slow - self.slow_before if frame.view.voters else frame.x - self.level_before
        self.area += frame.weight * strayed
        self.pace += 0.15 * (frame.x - self.last_x - frame.their_step - frame.weight * self.pace)
        self.last_x = frame.x
        self.fastest = max(self.fastest, self.pace if self.distance > 0.0 else -self.pace)
        self.farthest = max(self.farthest, abs(self.distance))
        self.path += abs(self.distance - before)
        self.largest_step = max(self.largest_step, frame.step if self.distance > 0.0 else -frame.step)
        if side(frame.x - habits.fast_level, floor) * self.distance > 0.0:
            self.allies = max(self.allies * 0.99, frame.view.their_second)
        self.jumped = max(self.jumped * 0.99, frame.jumped)
        self.sibling_upset = max(0.95 * self.sibling_upset, sibling_upset)


@mypyc_attr(acyclic=True)
class Texture:
    """How rough the last few readings were, here and at the neighbours."""

    def __init__(self) -> None:
        self.short = 0.0
        self.long = 0.0
        self.flips = 0.5
        self.since_spike = 99
        self.spike_size = 0.0
        self.their_unrest = 0.0
        self.their_changes = 0.0
        self.their_travel = 0.0  # since our value last changed
        self.their_changes_in_run = 0.0
        self.repeats = 0.0
        self.repeats_before_run = 0.0
        self.roughness_before_run = 0.0
        self.run_entry = 0.0  # the step that led to the present value

    def follow(self, frame: Frame, unit: float) -> None:
        # Capped against its own level, so that one huge step is not taken for lasting noise.
        size = min(abs(frame.step), 4.0 * max(self.short, unit))
        self.short += 0.25 * (size - self.short)
        self.long += 0.06 * (size - self.long)
        self.flips += 0.12 * ((1.0 if frame.step * frame.before.step < 0.0 else 0.0) - self.flips)
        self.their_unrest += 0.15 * (frame.jumped - self.their_unrest)
        self.their_changes += 0.1 * (frame.changed - self.their_changes)
        self.since_spike = min(self.since_spike + 1, 99)
        self.repeats += 0.06 * ((1.0 if frame.step == 0.0 else 0.0) - self.repeats)
        if frame.run == 0:
            self.repeats_before_run, self.roughness_before_run = self.repeats, self.short
            self.their_travel = self.their_changes_in_run = 0.0
            self.run_entry = abs(frame.step)
        else:
            self.their_travel += frame.their_step
            self.their_changes_in_run += frame.changed
