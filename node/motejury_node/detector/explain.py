"""The estimate of the true value, and the reason in plain words."""

import math

from motejury_node.detector.habits import TINY
from motejury_node.detector.records import DRIFT, EVENT, NOISE, OFFSET, SPIKE, STUCK
from motejury_node.detector.state import State
from motejury_node.detector.window import Frame


def _implied(state: State, frame: Frame, kind: str) -> float:
    """The last good reading is the best guide at first, then the recent offsets, then the long-term ones."""
    habits, standing = state.habits, state.standing
    if not frame.view.voters:
        return state.stray.level_before if kind == DRIFT else standing.last_good
    long_term = frame.view.slow - 0.5 * habits.hours[habits.hour].slow
    if kind == DRIFT:  # the recent offsets have learned its start
        return frame.x - 0.15 * frame.view.mid - 0.85 * long_term
    elapsed = standing.since_good + frame.run
    # The more the two offsets usually differ, the less the long-term one says about today.
    trust = elapsed / (elapsed + 30.0) * min(1.0, habits.mid.usual / max(habits.slow.usual, TINY))
    recent = frame.view.mid - standing.last_good_mid / (1.0 + 0.15 * elapsed) * (0.0 if kind == STUCK else 1.0)
    return frame.x - recent - trust * (long_term - recent)


def _blend(one: float, its_error: float, other: float, other_error: float) -> float:
    return one + (other - one) * its_error * its_error / (its_error * its_error + other_error * other_error)


def estimate(state: State, frame: Frame, kind: str) -> float:
    """What a sound sensor would have read in place of an error."""
    window, standing, jump = state.window, state.standing, state.jump
    habits = state.habits
    implied, doubt = _implied(state, frame, kind), 1.3 * max(habits.mid.usual, habits.unit)
    if kind == SPIKE:
        for after, following in enumerate(window.ahead(), 1):
            later = following.x
            if abs(later - standing.last_good) < 0.403 * abs(frame.x - standing.last_good):
                before = standing.since_good + 1
                return standing.last_good + (later - standing.last_good) * before / (before + after)
    elif kind == OFFSET and jump.size != 0.0:
        shifted = frame.x - jump.size
        if not frame.view.voters:
            return shifted
        if abs(shifted - implied) < 0.8 * abs(jump.size):
            return _blend(implied, doubt, shifted, max(jump.roughness_before, 0.5 * habits.unit))
    elif kind == NOISE:
        total, earlier, following = frame.x, frame, frame
        for _ in range(3):
            earlier, following = earlier.before, following.after
            total += earlier.x + following.x
        if not frame.view.voters:
            return total / 7.0
        return _blend(implied, doubt, total / 7.0, 0.4 * max(state.texture.long, state.texture.short, habits.unit))
    return implied


def _figure(size: float) -> str:
    size = abs(size)
    return f"{size:.2g}" if size < 10.0 else f"{size:.0f}"


def _neighbours(count: int) -> str:
    return "1 neighbour" if count == 1 else f"{count} neighbours"


def _distance(state: State, frame: Frame) -> str:
    if not frame.view.voters:
        move = frame.x - state.habits.mid_level
        return f"{_figure(move)} {'above' if move > 0.0 else 'below'} its recent level"
    verb = "implies" if frame.view.voters == 1 else "imply"
    way = "above" if frame.view.mid > 0.0 else "below"
    return f"{_figure(frame.view.mid)} {way} what {_neighbours(frame.view.voters)} {verb}"


def _symptom(state: State, frame: Frame, kind: str) -> str:
    habits, standing, texture = state.habits, state.standing, state.texture
    if kind == SPIKE:
        move = frame.x - standing.last_good
        verb = "jumped" if move > 0.0 else "dropped"
        return f"{verb} {_figure(move)} and came back; the usual step is {_figure(habits.unit)}"
    if kind == STUCK:
        held = f"the same value {frame.run + 1} times" if frame.run else "stopped moving"
        moved = (
            f"; {_neighbours(frame.view.voters)} moved {_figure(texture.their_travel)}"
            if frame.view.voters and frame.run
            else ""
        )
        return f"{held}, where {math.floor(habits.longest_run) + 1} in a row is the most that is usual{moved}"
    if kind == NOISE:
        return f"steps of about {_figure(max(texture.short, abs(frame.step)))}, where {_figure(habits.unit)} is usual"
    if kind == OFFSET:
        return f"{_distance(state, frame)}, after a jump of {_figure(state.jump.size)}"
    if kind == DRIFT:
        return f"{_distance(state, frame)}, built up over {state.stray.age} readings"
    if standing.untrusted:
        return f"{_distance(state, frame)}; the node's other channels moved too, so it may be real"
    if habits.unit == TINY:
        return f"the same value {frame.run + 1} times since it started, while the neighbours moved"
    if frame.run >= 2:
        return f"the same value {frame.run + 1} times; too few to tell a stuck sensor from a still spell"
    return f"{_distance(state, frame)}; too little to tell a fault from a local change"


def _event(state: State, frame: Frame, is_circular: bool) -> str:
    move = frame.x - state.standing.level_before_event
    theirs = move - (frame.view.slow - state.standing.slow_before_event)
    verb = "turned" if is_circular else "rose" if move > 0.0 else "fell"
    if theirs * move <= 0.0:
        return f"{verb} {_figure(move)}, as did some of {_neighbours(frame.view.voters)}"
    return f"{verb} {_figure(move)}; {_neighbours(frame.view.voters)} {verb} {_figure(theirs)} on average"


def reason(state: State, frame: Frame, is_circular: bool) -> str:
    standing = state.standing
    if standing.label == EVENT:
        return _event(state, frame, is_circular)
    symptom = _symptom(state, frame, standing.kind)
    return symptom if frame.view.voters else f"{symptom}; no neighbour could confirm it"


def duration(seconds: float) -> str:
    if seconds < 120.0:
        return f"{_figure(seconds)} s"
    return f"{_figure(seconds / 60.0)} min" if seconds < 7200.0 else f"{_figure(seconds / 3600.0)} h"
