"""Whether a likely fault is large enough to report.

Sound sensors have small glitches and short freezes too, and to report those would bury the real faults. Sizes
are measured in swings: how far the series usually is from its long-term level.
"""

import math

from motejury_node.detector.channel import Channel
from motejury_node.detector.gates import run_surprise, whole_run
from motejury_node.detector.records import NOISE, OFFSET, SPIKE, STUCK
from motejury_node.detector.state import State
from motejury_node.detector.window import Frame


def matters(state: State, frame: Frame, kind: str, channel: Channel) -> bool:
    habits, view = state.habits, frame.view
    strictness = math.exp(-0.4 * channel.leaning)
    # A series that has not seen a whole day has not seen its whole swing.
    days = habits.learned * state.rhythm.period / 86_400.0
    unseen = min(3.0, max(1.0, 1.0 / math.sqrt(days + 1e-9)))
    swing = strictness * unseen * max(habits.swing(), 0.21 * (habits.highest - habits.lowest))
    apart = max(abs(view.mid), abs(view.slow)) if view.voters else abs(frame.x - habits.mid_level)
    if kind == SPIKE:
        return _spike_matters(state, frame, swing)
    if kind == STUCK:
        return _freeze_matters(state, frame, swing, apart, strictness)
    if kind == NOISE:
        roughness = max(state.texture.short, max(abs(frame.after.step), abs(frame.step)))
        return state.standing.is_lasting() or roughness > 0.103 * swing
    if state.standing.is_lasting():
        if state.standing.age < state.rhythm.vouching_time() or not view.voters:
            return apart > 0.303 * swing
        # Neighbours that have parted this far before cannot vouch for a level for long.
        return apart > min(1.5 * habits.slow.peak, 4.0 * swing)
    jump, forgiven = state.jump, 1.5 * state.standing.forgiven
    if kind == OFFSET and jump.age < 10:
        # A modest jump that even one neighbour made too is no fault.
        return abs(jump.size) > (2.5 if jump.best_ally > 10.0 else 0.353) * swing and apart > 0.303 * swing
    return apart > max(2.5 * swing if kind == OFFSET else 0.8 * swing, forgiven) and _is_own_doing(state, frame, swing)


def _spike_matters(state: State, frame: Frame, swing: float) -> bool:
    """A modest spike counts only if it is sharp, and alone in time, on the node and in the neighbourhood."""
    height = abs(frame.x - state.standing.last_good)
    return height > 2.03 * swing or (
        height > 0.223 * swing
        and max(abs(frame.after.step), abs(frame.after.after.step)) > 0.603 * height
        and height > 3.03 * state.texture.long
        and state.sibling_jolt < 4.03
        and state.texture.their_unrest < 0.153
    )


def _freeze_matters(state: State, frame: Frame, swing: float, apart: float, strictness: float) -> bool:
    """The run must be unlike this series while the neighbours moved, or else have started with a jump."""
    habits, texture, view = state.habits, state.texture, frame.view
    run = whole_run(frame)
    if run < 2 or apart > 3.0 * swing:
        return apart > 2.0 * swing
    if texture.run_entry > max(0.303 * swing, 4.03 * habits.unit) and apart > 0.303 * swing:
        return True
    surprise = run_surprise(state, run)
    unlike = run > strictness * 1.8 * habits.longest_run and surprise > strictness * 9.0
    if not view.voters or (view.frozen > 0.39 and surprise > 25.0) or run > 4.03 * habits.longest_run + 12.0:
        return unlike
    travel = abs(texture.their_travel)
    return (unlike and travel > 0.103 * swing) or (run > 0.703 * habits.longest_run + 4.0 and travel > swing)


def _is_own_doing(state: State, frame: Frame, swing: float) -> bool:
    """A drift is the series moving off, and still moving: not its neighbours, and not both at different rates."""
    stray = state.stray
    way = math.copysign(1.0, stray.distance)
    moved = way * (frame.x - stray.level_before)
    if frame.view.voters and moved > 1.35 * abs(frame.view.slow - stray.slow_before):
        return False
    return moved > 0.303 * swing and way * stray.pace >= 0.2 * stray.fastest
