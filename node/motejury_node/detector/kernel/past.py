"""What a series learns from its own past. Every update is clipped, so that no single reading teaches much."""

import math

from motejury_node.detector.kernel import scene as vote
from motejury_node.detector.kernel import slots as at
from motejury_node.detector.kernel import tuning
from motejury_node.detector.kernel.arrays import Floats
from motejury_node.detector.kernel.floats import DAY, HOUR, TINY, clip, over, shortest
from motejury_node.detector.kernel.scene import Scene


def day_length(state: Floats) -> float:
    """In readings."""
    return max(tuning.SHORTEST_DAY, min(tuning.LONGEST_DAY, DAY / max(state[at.PERIOD], TINY)))


def rate_at(age: float, readings: float, span: float) -> float:
    """The rate that learns `readings` more into a memory of `span`, after `age` of them."""
    return over(max(1.0 / span, tuning.YOUTH / (age + tuning.YOUTH)), readings)


def rescaled(scale: float, size: float, floor: float, rate: float) -> float:
    return scale + rate * (min(abs(size), tuning.MOST_SCALES * max(scale, floor)) - scale)


def hour_of(scene: Scene) -> int:
    return math.floor(scene.second / HOUR) % 24


def surprise(state: Floats, run: float) -> float:
    """About minus the log of the chance of so many repeats."""
    return run * (1.0 - max(state[at.REPEATS], state[at.REPEATS_BEFORE_RUN]))


def tick(state: Floats, pause: float) -> float:
    """Note the seconds since the last reading, and return them in usual periods."""
    if pause <= 0.0:
        return 1.0
    gaps, period = state[at.GAPS] + 1.0, state[at.PERIOD]
    state[at.GAPS] = gaps
    if gaps == 1.0 or (gaps <= tuning.SETTLING_READINGS + 1 and pause < tuning.PERIOD_RATE * period):
        period = state[at.LONGEST_PAUSE] = pause
    elif pause != period:
        pace = 1.0 + max(tuning.PERIOD_RATE, 2.0 / gaps)
        period = max(period / pace, min(period * pace, pause))
    state[at.PERIOD] = period
    state[at.LONGEST_PAUSE] = max(
        state[at.LONGEST_PAUSE] * (1.0 - 1.0 / tuning.LONGEST_DAY), min(pause, patience(state))
    )
    return pause / period


def patience(state: Floats) -> float:
    """How long a pause may last before the sensor counts as silent."""
    return max(tuning.SILENT_PERIODS * state[at.PERIOD], tuning.SILENT_PAUSES * state[at.LONGEST_PAUSE])


def start_at(state: Floats, level: float) -> None:
    state[at.LAST_ESTIMATE] = state[at.FAST_LEVEL] = state[at.MID_LEVEL] = state[at.SLOW_LEVEL] = level
    state[at.LOWEST] = state[at.HIGHEST] = state[at.TODAY_LOWEST] = state[at.TODAY_HIGHEST] = level


def settle(state: Floats, scene: Scene) -> None:
    """The steps so far are no longer held against the series."""
    state[at.JUMPS] = state[at.OLD_JUMPS] = scene.jump = 0.0


def follow(state: Floats, scene: Scene, level: float, turn: float) -> None:
    """For every reading, sound or not. `level` is its best estimate."""
    gap = max(scene.gap, 1.0)
    state[at.LAST_ESTIMATE] = level
    state[at.FAST_LEVEL] += over(tuning.FAST_RATE, gap) * shortest(level - state[at.FAST_LEVEL], turn)
    state[at.MID_LEVEL] += over(tuning.MID_RATE, gap) * shortest(level - state[at.MID_LEVEL], turn)
    if scene.flaw:
        return
    if scene.step == 0.0:
        state[at.RUN] += 1.0
    else:
        state[at.RUN] = state[at.TRAVEL] = 0.0
        state[at.REPEATS_BEFORE_RUN], state[at.ROUGHNESS_BEFORE_RUN] = state[at.RECENT_REPEATS], state[at.ROUGHNESS]
    step, last, unit = scene.step, scene.last_step, scene.unit
    undone = -step * last / (step * step + last * last + unit * unit)
    state[at.ZIGZAG] += 0.5 * tuning.FAST_RATE * (undone - state[at.ZIGZAG])
    state[at.ROUGHNESS] = rescaled(state[at.ROUGHNESS], scene.step, scene.unit, tuning.FAST_RATE)


def learn_step(state: Floats, scene: Scene, trust: float) -> None:
    """For every reading that is no error and does not follow one, before `follow`."""
    span, size = day_length(state), abs(scene.step)
    if not scene.is_resting:
        repeat = 0.0 if size else 1.0
        state[at.RECENT_REPEATS] += tuning.MID_RATE * (repeat - state[at.RECENT_REPEATS])
        state[at.REPEATS] += rate_at(state[at.JUDGED], trust, span) * (repeat - state[at.REPEATS])
        if not size and scene.next_step:
            # A run that was doubted must not excuse the next.
            _peak(
                state,
                at.RUN_PEAKS,
                min(scene.run, 2.0 * (state[at.RUN_PEAKS + at.RECORD] + 1.0)) if trust < 0.5 else scene.run,
            )
    if size and scene.gap < tuning.STIR:
        rate = rate_at(state[at.MOVES] + 1.0, trust, span)
        state[at.MOVES] += 1.0
        state[at.STEP_SCALE] = rescaled(state[at.STEP_SCALE], size, TINY, rate)
        state[at.FALLS] += min(rate, 1.0 / tuning.VOTES_AFTER) * ((1.0 if scene.step < 0.0 else 0.0) - state[at.FALLS])
        _peak(state, at.STEP_PEAKS, size)


def learn_scales(state: Floats, scene: Scene, readings: float, turn: float) -> None:
    """For each reading that the judge saw and found no error. It stands for so many `readings`."""
    x, unit, span = scene.x, scene.unit, day_length(state)
    rate = rate_at(state[at.LEARNED], readings, span)
    long_rate = rate_at(state[at.LEARNED], readings, span * tuning.LONG_TERM_DAYS)
    state[at.LEARNED] += readings
    fast, mid = shortest(x - state[at.FAST_LEVEL], turn), shortest(x - state[at.MID_LEVEL], turn)
    slow = shortest(x - state[at.SLOW_LEVEL], turn)
    state[at.FAST_SCALE] = rescaled(state[at.FAST_SCALE], fast, unit, rate)
    state[at.MID_SCALE] = rescaled(state[at.MID_SCALE], mid, unit, rate)
    state[at.SWING] = rescaled(state[at.SWING], slow, unit, long_rate)
    state[at.SLOW_LEVEL] += long_rate * clip(slow, tuning.MOST_SCALES * max(state[at.SWING], unit))
    if abs(slow) > tuning.NO_DEPARTURE * unit:
        lasted = state[at.SIDE_SECONDS] if state[at.SIDE_SECONDS] * slow > 0.0 else 0.0
        state[at.SIDE_SECONDS] = lasted + math.copysign(state[at.ELAPSED] * state[at.PERIOD], slow)
    state[at.SQUARED_MOVES] += long_rate * (fast * fast - state[at.SQUARED_MOVES])
    state[at.TODAY_LOWEST], state[at.TODAY_HIGHEST] = min(state[at.TODAY_LOWEST], x), max(state[at.TODAY_HIGHEST], x)
    _peak(state, at.MOVE_PEAKS, abs(mid))

    hour = hour_of(scene)
    hourly_rate = tuning.HABIT_RATE * min(1.0, readings * state[at.PERIOD] / HOUR)
    state[at.HOURLY_MOVE + hour] += hourly_rate * (mid - state[at.HOURLY_MOVE + hour])
    if scene.voters:
        said = scene.consensus
        rate = rate_at(state[at.COMPARED], readings, span)
        long_rate = rate_at(state[at.COMPARED], readings, span * tuning.LONG_TERM_DAYS)
        state[at.COMPARED] += readings
        state[at.FAST_RESIDUAL_SCALE] = rescaled(state[at.FAST_RESIDUAL_SCALE], said[vote.FAST_RESIDUAL], unit, rate)
        state[at.MID_RESIDUAL_SCALE] = rescaled(state[at.MID_RESIDUAL_SCALE], said[vote.MID_RESIDUAL], unit, rate)
        residual = said[vote.SLOW_RESIDUAL]
        state[at.SLOW_RESIDUAL_SCALE] = rescaled(state[at.SLOW_RESIDUAL_SCALE], residual, unit, long_rate)
        residual = clip(residual, tuning.MOST_SCALES * max(state[at.SLOW_RESIDUAL_SCALE], unit))
        state[at.HOURLY_RESIDUAL + hour] += hourly_rate * (residual - state[at.HOURLY_RESIDUAL + hour])
        _peak(state, at.RESIDUAL_PEAKS, abs(said[vote.MID_RESIDUAL]))

    state[at.TODAY_READINGS] += readings
    if state[at.TODAY_READINGS] >= min(span, max(tuning.VOTES_AFTER, state[at.LEARNED] / tuning.YOUTH)):
        _end_day(state, scene)


def _peak(state: Floats, peaks: int, size: float) -> None:
    state[peaks] = max(state[peaks], size)


def _end_day(state: Floats, scene: Scene) -> None:
    """Today's extremes become part of what is usual."""
    rate = max(tuning.HABIT_RATE, 1.0 / (state[at.DAYS] + 1.0))
    for peaks in range(at.STEP_PEAKS, at.RUN_PEAKS + 1, at.RECORD + 1):
        floor = 1.0 if peaks == at.RUN_PEAKS else scene.unit
        state[peaks + at.USUAL] = rescaled(state[peaks + at.USUAL], state[peaks], floor, rate)
        state[peaks + at.RECORD] = max(state[peaks + at.RECORD] * (1.0 - tuning.RECORD_FADE), state[peaks])
        state[peaks] = 0.0
    state[at.LOWEST] += tuning.RECORD_FADE * (state[at.TODAY_LOWEST] - state[at.LOWEST])
    state[at.HIGHEST] += tuning.RECORD_FADE * (state[at.TODAY_HIGHEST] - state[at.HIGHEST])
    state[at.LOWEST] = min(state[at.LOWEST], state[at.TODAY_LOWEST])
    state[at.HIGHEST] = max(state[at.HIGHEST], state[at.TODAY_HIGHEST])
    state[at.TODAY_LOWEST] = state[at.TODAY_HIGHEST] = scene.x
    state[at.TODAY_READINGS] = 0.0
    state[at.DAYS] += 1.0
