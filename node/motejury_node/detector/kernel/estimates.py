"""What a sound sensor would have read in place of an error: a blend of candidates, weighted by the judge."""

import math
from typing import Final

from motejury_node.detector.kernel import scene as vote
from motejury_node.detector.kernel import slots as at
from motejury_node.detector.kernel import tuning
from motejury_node.detector.kernel.arrays import Floats
from motejury_node.detector.kernel.floats import median3, shortest
from motejury_node.detector.kernel.judge import ESTIMATES, OUTPUTS
from motejury_node.detector.kernel.past import hour_of
from motejury_node.detector.kernel.scene import Scene

CANDIDATES: Final = OUTPUTS - ESTIMATES


def fill_candidates(corrections: Floats, state: Floats, scene: Scene, turn: float) -> None:
    """Each as the amount to add to the value."""
    said = scene.consensus
    corrections[0] = -said[vote.FAST_RESIDUAL]
    corrections[1] = -said[vote.MID_RESIDUAL]
    corrections[2] = state[at.HOURLY_RESIDUAL + hour_of(scene)] - said[vote.SLOW_RESIDUAL]
    corrections[3] = -state[at.JUMPS] - scene.jump
    corrections[4] = said[vote.VALUE] - scene.x  # for a series that has never been right
    # Halfway from the last estimate to where the series goes on.
    first = scene.next_step
    second = first + scene.second_step
    third = second + scene.third_step
    back = shortest(state[at.LAST_ESTIMATE] - scene.x, turn)
    corrections[5] = 0.5 * (back + median3(back, first, median3(back, second, third)))
    # The mean of the seven readings around it.
    before = -3.0 * scene.step - 2.0 * scene.last_step - scene.older_step
    corrections[6] = (before + first + second + third) / 7.0


def blend(corrections: Floats, odds: Floats) -> float:
    best = odds[ESTIMATES]
    for candidate in range(CANDIDATES):
        best = max(best, odds[ESTIMATES + candidate])
    total = correction = 0.0
    for candidate in range(CANDIDATES):
        weight = max(0.0, math.exp(odds[ESTIMATES + candidate] - best) - tuning.LEAST_SHARE)
        total += weight
        correction += weight * corrections[candidate]
    return correction / total
