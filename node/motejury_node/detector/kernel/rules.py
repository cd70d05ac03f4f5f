"""What is certain enough to need no judge."""

from motejury_node.detector.kernel import labels, tuning
from motejury_node.detector.kernel import scene as vote
from motejury_node.detector.kernel import slots as at
from motejury_node.detector.kernel.arrays import Floats
from motejury_node.detector.kernel.scene import Scene
from motejury_node.detector.kernel.traits import (
    BURSTS,
    COUNTS,
    HAS_ZERO,
    INERT,
    RESTS,
    SATURATES,
    SWITCHES,
    UNIFORM,
    Traits,
)


def flaw_of(value: float, last: float, state: Floats, traits: Traits) -> int:
    """Why a value is impossible, or 0. What was only guessed from the name yields where the series has come near."""
    if traits.codes and value in traits.codes:
        return labels.IS_CODE
    if value < traits.low or value > traits.high:
        return labels.TOO_LOW if value < traits.low else labels.TOO_HIGH
    near = tuning.NEAR_STEPS * state[at.STEP_SCALE] if state[at.MOVES] > tuning.SETTLING_READINGS else 0.0
    leap = abs(value - last) if state[at.POSSIBLE] else abs(value)
    if leap <= near:
        return 0
    if leap > tuning.NEAR_SHARE * abs(value):
        for least, most in traits.guessed_codes:
            if least <= value <= most:
                return labels.IS_CODE
    if state[at.JUDGED] > tuning.LEARNING_READINGS and overshoot(value, traits) > near:
        farthest = max(overshoot(state[at.LOWEST], traits), overshoot(state[at.HIGHEST], traits))
        if max(farthest, overshoot(last, traits)) <= 0.0:
            return labels.TOO_LOW if value < traits.guessed_low else labels.TOO_HIGH
    return 0


def overshoot(value: float, traits: Traits) -> float:
    """How far a value is beyond what the channel's name allows."""
    return max(traits.guessed_low - value, value - traits.guessed_high) - traits.slack


def possible(estimate: float, state: Floats, traits: Traits) -> float:
    """The nearest value that the channel can have."""
    if traits.turn:
        estimate %= traits.turn
    if overshoot(state[at.SLOW_LEVEL], traits) <= 0.0:
        estimate = max(traits.guessed_low, min(traits.guessed_high, estimate))
    if traits.flags & HAS_ZERO and state[at.LOWEST] >= 0.0:
        estimate = max(estimate, 0.0)
    return max(traits.low, min(traits.high, estimate))


def lowest_seen(state: Floats) -> float:
    return min(state[at.LOWEST], state[at.TODAY_LOWEST])


def highest_seen(state: Floats) -> float:
    return max(state[at.HIGHEST], state[at.TODAY_HIGHEST])


def is_resting(x: float, state: Floats, traits: Traits) -> bool:
    """Whether the value is at a floor or ceiling where a sound sensor stays for long."""
    if traits.flags & SATURATES:
        full = 100.0 if state[at.HIGHEST] > 2.0 else 1.0  # per cent, or a fraction
        return tuning.SATURATED * full <= x <= full / tuning.SATURATED
    if traits.flags & RESTS:
        return x == 0.0 or x <= lowest_seen(state) or x >= highest_seen(state)
    return x == 0.0 and traits.turn != 0.0  # weather stations write a calm as a direction of 0


def jumps(state: Floats, scene: Scene) -> float:
    """The sum of the lone steps that the series has made and not undone."""
    return state[at.OLD_JUMPS] + state[at.JUMPS] + scene.jump


def could_be_real(kind: int, state: Floats, scene: Scene, traits: Traits) -> bool:
    """What switches can do anything near its range for a while, and most quantities can change gradually alone."""
    if traits.flags & SWITCHES:
        if kind == labels.SPIKE:
            return (
                2.0 * lowest_seen(state) - highest_seen(state)
                < scene.x
                < 2.0 * highest_seen(state) - lowest_seen(state)
            )
        return kind != labels.STUCK or scene.run < tuning.LEARNING_READINGS
    if kind not in (labels.OFFSET, labels.DRIFT) or traits.flags & UNIFORM:
        return False
    residual = min(abs(scene.consensus[vote.MID_RESIDUAL]), abs(scene.consensus[vote.SLOW_RESIDUAL]))
    return abs(jumps(state, scene)) < max(tuning.JUMPED_SHARE * residual, tuning.STIR * scene.unit)


def is_glitch(state: Floats, scene: Scene, traits: Traits) -> bool:
    """What has mass behind it cannot leave by far and be back at the next reading, however many nodes say so."""
    if not traits.flags & (INERT | UNIFORM) or traits.flags & BURSTS or state[at.LABEL] == labels.ERROR:
        return False
    usual = max(highest_seen(state) - lowest_seen(state), tuning.NEAR_STEPS * scene.unit)
    is_back = abs(scene.step + scene.next_step) + abs(scene.last_step) < tuning.NEAR_SHARE * abs(scene.step)
    return is_back and abs(scene.step) > 2.0 * usual


def is_let_go(kind: int, state: Floats, scene: Scene, traits: Traits) -> bool:
    """Whether an error would rest on too little: a load that stays on, or a modest step that has held for long."""
    if traits.flags & SWITCHES:
        leap = abs(scene.x - state[at.LAST_ESTIMATE])
        onward = max(abs(scene.next_step), max(abs(scene.second_step), abs(scene.third_step)))
        return kind == labels.SPIKE and 0.0 < onward < 0.5 * leap and state[at.LABEL] != labels.ERROR
    if kind not in (labels.OFFSET, labels.DRIFT) or state[at.LABEL] != labels.ERROR:
        return False
    if traits.flags & UNIFORM or traits.turn or scene.failing_siblings:
        return False
    usual = max(scene.unit, max(0.5 * state[at.SWING], tuning.MOST_SCALES * state[at.SLOW_RESIDUAL_SCALE]))
    size = abs(jumps(state, scene)) / usual
    return size < tuning.MOST_SCALES and state[at.LABEL_AGE] > tuning.OFFSET_HELD * max(size * size, 1.0)


def is_counter(state: Floats, traits: Traits) -> bool:
    return traits.flags & COUNTS != 0 and state[at.FALLS] < tuning.COUNTER_FALLS


def counter_estimate(state: Floats, scene: Scene) -> float:
    """The value, unless the counter left its count and came back: it may only grow or start again."""
    good, x = state[at.LAST_ESTIMATE], scene.x
    if scene.flaw:
        return good
    later, step, second, third = x, scene.next_step, scene.second_step, scene.third_step
    for ahead in range(scene.readings_ahead if good > 0.0 else 0):
        later, step, second = later + step, second, third
        # Sums of steps carry rounding dust, hence the half step.
        if later > good - 0.5 * scene.unit:
            near = tuning.NEAR_STEPS * max(scene.unit, later - good)
            if x - later > near or good - x > max(near, tuning.NEAR_SHARE * good):
                return good + max(later - good, 0.0) / (ahead + 2.0)
    return x


def is_counter_leap(state: Floats, scene: Scene) -> bool:
    largest = max(state[at.STEP_PEAKS], state[at.STEP_PEAKS + at.RECORD])
    growth = scene.x - state[at.LAST_ESTIMATE]
    # A load that comes on makes the next steps large too.
    usual = max(largest, scene.next_step) * max(scene.gap, 1.0)
    return state[at.MOVES] > tuning.VOTES_AFTER and growth > tuning.COUNTER_LEAP * usual
