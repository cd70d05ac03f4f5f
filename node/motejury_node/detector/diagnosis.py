"""What kind of fault a reading shows, and whether it might be no fault at all."""

from typing import Final

from motejury_node.detector.gates import run_surprise, whole_run
from motejury_node.detector.records import DRIFT, NOISE, OFFSET, SPIKE, STUCK, SUSPECT
from motejury_node.detector.state import State
from motejury_node.detector.window import Frame, median3, side

_SIBLING_UPSET: Final = 5.03


def diagnose(state: State, frame: Frame) -> str:
    habits, texture, standing, jump = state.habits, state.texture, state.standing, state.jump
    unit, run = habits.unit, whole_run(frame)
    if (
        run >= 2
        and run_surprise(state, run) > 3.5
        and (run > habits.longest_run or not (jump.size or standing.untrusted))
    ):
        return STUCK
    if standing.untrusted and standing.age >= 3:
        is_coarse = habits.repeats > 0.303
        if texture.long < 0.303 * unit * (1.0 - habits.repeats) and texture.their_changes > 0.103 and not is_coarse:
            return STUCK  # but for a flicker in the last digit
        if standing.kind == SPIKE and _comes_back(state, frame):
            return SPIKE
        roughness = max(texture.short, texture.long)
    elif _comes_back(state, frame):
        return SPIKE
    else:
        roughness = median3(abs(frame.after.step), abs(frame.after.after.step), abs(frame.after.after.after.step))
    if roughness > 2.21 * unit and roughness > 0.453 * abs(state.stray.distance):
        return NOISE
    if abs(jump.size) > 0.453 * min(state.stray.farthest, abs(frame.view.mid) + unit):
        return OFFSET
    return NOISE if standing.kind == NOISE and standing.age >= 3 and texture.long > 1.603 * unit else DRIFT


def _comes_back(state: State, frame: Frame) -> bool:
    good = state.standing.last_good
    next1, next2, next3 = frame.after, frame.after.after, frame.after.after.after
    away = abs(frame.x - good)
    settles = min(abs(next2.step), abs(next3.step)) < 0.303 * away
    stays = abs(median3(next1.x, next2.x, next3.x) - good) < 0.203 * away
    return away > 2.03 * state.habits.unit and abs(next3.x - good) < 0.453 * away and (settles or stays)


def could_be_real(state: State, frame: Frame, kind: str) -> bool:
    """A fire or steam takes a few readings to build, and moves the node's other channels too."""
    stray, standing = state.stray, state.standing
    if kind == STUCK:
        return False
    if standing.is_lasting():
        return standing.label == SUSPECT
    if stray.sibling_upset < _SIBLING_UPSET:
        return False
    way = side(frame.x - stray.level_before, state.habits.unit)
    reach = net = path = 0.0
    largest = stray.largest_step
    for later in [frame, *state.window.ahead()]:
        net = way * (later.x - stray.level_before)
        reach, largest, path = max(reach, net), max(largest, way * later.step), path + abs(later.step)
    return largest < 0.807 * reach and net > 0.407 * reach and path < 2.03 * reach
