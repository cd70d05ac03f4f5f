"""A verdict's reason, in plain words with figures."""

import time
from typing import Final

from motejury_node.detector.kernel import labels, rules
from motejury_node.detector.kernel import scene as vote
from motejury_node.detector.kernel import slots as at
from motejury_node.detector.kernel.arrays import Floats
from motejury_node.detector.kernel.floats import DAY, shortest
from motejury_node.detector.kernel.scene import Scene
from motejury_node.detector.kernel.traits import HAS_ZERO, UNIFORM, Traits

ALONE: Final = "no neighbour could confirm it"
LEARNING: Final = "still learning this series"
LATE: Final = "arrived after newer readings"


def reason(state: Floats, scene: Scene, traits: Traits) -> str:
    if scene.flaw:
        return impossible(scene.value, scene.flaw, traits)
    if rules.is_counter(state, traits):
        if scene.label == labels.ERROR:
            return f"left its count by {_figure(scene.x - scene.estimate)} and came back"
        return f"grew by {_figure(scene.step)} at once, far more than ever before"
    if scene.label == labels.SUSPECT and scene.kind == labels.DRIFT:
        return _drift(state, traits)
    if scene.label == labels.EVENT:
        return _event(state, scene, traits.turn)
    symptom = _fault(state, scene) if scene.label == labels.ERROR else _doubt(state, scene)
    return symptom if scene.voters else f"{symptom}; {ALONE}"


def impossible(value: float, flaw: int, traits: Traits) -> str:
    if flaw == labels.TOO_LOW:
        return f"the value {value:g} is below {max(traits.low, traits.guessed_low):g}, the least possible"
    if flaw == labels.TOO_HIGH:
        return f"the value {value:g} is above {min(traits.high, traits.guessed_high):g}, the most possible"
    if any(least < most and least <= value <= most for least, most in traits.guessed_codes):
        return f"the value {value:g} looks like a temperature below zero that wrapped round"
    return f"the value {value:g} is a failure code"


def silence(pause: float, period: float) -> str:
    return f"no reading for {_duration(pause)}; one usually comes every {_duration(period)}"


def _fault(state: Floats, scene: Scene) -> str:
    wrong_by = scene.x - scene.estimate
    if scene.kind == labels.SPIKE:
        verb = "jumped" if wrong_by > 0.0 else "dropped"
        return f"{verb} {_figure(wrong_by)} and came back; the usual step is {_figure(scene.unit)}"
    if scene.kind == labels.STUCK:
        return _stillness(state, scene)
    if scene.kind == labels.NOISE:
        return (
            f"steps of about {_figure(max(state[at.ROUGHNESS], abs(scene.step)))}, where {_figure(scene.unit)} is usual"
        )
    distance = _distance(wrong_by, scene.voters)
    if scene.kind == labels.OFFSET and (jump := state[at.OLD_JUMPS] + state[at.JUMPS]):
        return f"{distance}, after a jump of {_figure(jump)}"
    return f"{distance}, for {state[at.LABEL_AGE] + 1.0:.0f} readings"


def _doubt(state: Floats, scene: Scene) -> str:
    if scene.kind != labels.LOCAL:
        return f"{_stillness(state, scene)}; it may be stuck, or really still"
    mid, slow = scene.consensus[vote.MID_RESIDUAL], scene.consensus[vote.SLOW_RESIDUAL]
    # The mid offsets catch up with a change that lasts.
    has_lasted = state[at.LABEL_AGE] > 0.0 and abs(slow) > abs(mid)
    return f"{_distance(slow if has_lasted else mid, scene.voters)}; it changed here alone, and may be real"


def _drift(state: Floats, traits: Traits) -> str:
    offset, voters = state[at.DRIFT_OFFSET], int(state[at.DRIFT_VOTES])
    distance, implied = _distance(offset, voters), state[at.DRIFT_LEVEL] - offset
    if traits.flags & (HAS_ZERO | UNIFORM) == HAS_ZERO and implied > 0.0:
        distance += f", or {_figure(state[at.DRIFT_LEVEL] / implied)} times as much"
    onset = time.strftime("%Y-%m-%d", time.gmtime(max(state[at.DRIFT_ONSET], 0.0) * DAY))
    return f"{distance}; it has been parting from them since {onset}"


def _stillness(state: Floats, scene: Scene) -> str:
    if not scene.run:
        return f"has all but stopped moving, where steps of {_figure(scene.unit)} are usual"
    if not state[at.MOVES]:
        return f"the same value {scene.run + 1.0:.0f} times, ever since it started"
    longest = max(state[at.RUN_PEAKS], state[at.RUN_PEAKS + at.RECORD])
    return f"the same value {scene.run + 1.0:.0f} times, where {longest + 1.0:.0f} in a row is the most that is usual"


def _event(state: Floats, scene: Scene, turn: float) -> str:
    move, theirs = shortest(scene.x - state[at.LEVEL_BEFORE], turn), scene.consensus[vote.MID_MOVE]
    verb = "turned" if turn else "rose" if move > 0.0 else "fell"
    if theirs * move <= 0.0:
        return f"{verb} {_figure(move)}, as did some of {_neighbours(scene.voters)}"
    return f"{verb} {_figure(move)}; {_neighbours(scene.voters)} {verb} {_figure(theirs)} on average"


def _distance(residual: float, voters: int) -> str:
    side = f"{_figure(residual)} {'above' if residual > 0.0 else 'below'}"
    if not voters:
        return f"{side} its earlier level"
    return f"{side} what {_neighbours(voters)} {'implies' if voters == 1 else 'imply'}"


def _figure(size: float) -> str:
    size = abs(size)
    return f"{size:.2g}" if size < 10.0 else f"{size:.0f}"


def _neighbours(count: int) -> str:
    return "1 neighbour" if count == 1 else f"{count} neighbours"


def _duration(seconds: float) -> str:
    if seconds < 120.0:
        return f"{_figure(seconds)} s"
    return f"{_figure(seconds / 60.0)} min" if seconds < 7200.0 else f"{_figure(seconds / 3600.0)} h"
