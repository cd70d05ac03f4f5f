"""What is certain enough to need no judge: impossible values, long freezes and the grossest faults."""

from typing import Final

from motejury_node.detector.channel import Channel
from motejury_node.detector.gates import run_surprise
from motejury_node.detector.records import OFFSET
from motejury_node.detector.state import State
from motejury_node.detector.window import Frame, side

_NEGATIVE_CODES: Final = frozenset(
    {-99.9, -99.99, -127.0, -999.0, -999.9, -6999.0, -7999.0, -9999.0, -32768.0, -99999.0}
)
_POSITIVE_CODES: Final = frozenset({999.9, 6999.0, 7999.0, 9999.0, 32767.0, 65535.0, 99999.0})
_POWER_ON_TEMPERATURE: Final = 85.0  # a DS18B20 before its first conversion
# Frost in hundredths of a degree, read as an unsigned 16-bit number.
_WRAPPED_FROST_FROM: Final = 605.0
_WRAPPED_FROST_TO: Final = 655.36


def _is_usual_code(value: float, channel: Channel) -> bool:
    may_leap_high = channel.is_counter or channel.is_zero_inflated
    return value in _NEGATIVE_CODES or (value in _POSITIVE_CODES and not may_leap_high)


def why_impossible(value: float, channel: Channel, state: State, has_history: bool) -> str:
    """Empty for a possible value. A usual failure code is a real value where the series has come near it."""
    if channel.codes and value in channel.codes:
        return "is a failure code"
    code = ""
    if not -99.0 < value < 999.0 and _is_usual_code(value, channel):
        code = "is a failure code"
    elif channel.is_temperature and _WRAPPED_FROST_FROM < value < _WRAPPED_FROST_TO:
        code = "looks like a temperature below zero that wrapped round"
    elif channel.is_temperature and value == _POWER_ON_TEMPERATURE and has_history:
        code = "is a thermometer's power-on code"
    if code:
        reach = max(0.12 * abs(value), 6.0 * state.habits.unit if state.habits.moves > 4 else 0.0)
        if not has_history or abs(value - state.window.newest.x) > reach:
            return code
    if value < channel.low:
        return f"is below {channel.low:g}, the least possible"
    if value > channel.high:
        return f"is above {channel.high:g}, the most possible"
    if channel.is_saturating and value > 112.0 and 2.0 < state.habits.slow_level < 105.0:
        return "is far above 100%"
    return ""


def is_resting(value: float, channel: Channel, state: State) -> bool:
    """Whether the value is at a floor or ceiling where a sound sensor stays for long."""
    habits = state.habits
    if channel.is_zero_inflated:
        return value <= 0.0 or value <= habits.lowest + 0.01 * (habits.highest - habits.lowest)
    if channel.turn != 0.0:
        return value == 0.0  # how weather stations write a calm
    if channel.is_saturating:
        full = 1.0 if habits.highest < 1.1 else 100.0
        # Many hygrometers level off a little short of saturation.
        return value >= 0.99 * full or (value >= 0.94 * full and value >= habits.highest - 0.6 * habits.unit)
    return False


def is_frozen(frame: Frame, channel: Channel, state: State) -> bool:
    habits = state.habits
    if frame.run < 30 or habits.moves < 30:
        return False
    if channel.is_zero_inflated and (frame.run < 150 or habits.falls < 0.25 or habits.repeats > 0.25):
        return False  # a lamp, a running total or a battery gauge
    times_the_longest = frame.run / (habits.longest_run + 1.0)
    if times_the_longest > 3.03 and abs(state.texture.their_travel) > max(3.03 * habits.unit, habits.swing()):
        return True
    return times_the_longest > 6.03 and run_surprise(state, frame.run) > 45.0


def is_glitch(frame: Frame, state: State) -> bool:
    """One wild reading between two that agree. Nothing physical does that, however many nodes show it."""
    height = abs(frame.x - frame.level)
    return (
        height > 3.03 * state.habits.swing()
        and height > 15.1 * state.habits.unit
        and height > 3.03 * state.habits.step_peak
        and abs(frame.after.x - frame.before.x) < 0.103 * height
        and abs(frame.before.x - state.standing.last_good) < 0.103 * height
    )


def is_runaway(frame: Frame, state: State) -> bool:
    """Far outside all that the series has known, and not in step with the neighbours. A dying battery does this."""
    habits, view = state.habits, frame.view
    beyond, span = habits.beyond(frame.x), habits.settled_span()
    if state.standing.is_lasting():
        return habits.learned >= 200 and beyond > 0.703 * span and (not view.voters or abs(view.slow) > 0.203 * beyond)
    if beyond < 1.003 * span or habits.learned * state.rhythm.slow_rate() < 2.0 or view.voters < 2:
        return False
    return side(frame.x - habits.slow_level, habits.unit) * view.slow > 0.603 * beyond and view.slow_least > 2.03


def is_far_out(frame: Frame, state: State) -> bool:
    """Much further from every neighbour than the series has ever been. Less keeps an error than starts one."""
    habits, standing, view = state.habits, state.standing, frame.view
    if habits.learned < 200 or view.mid * view.slow <= 0.0 or view.mid_least < 4.03:
        return False
    apart = min(abs(view.mid), abs(view.slow))
    if standing.is_lasting():
        return view.mid * standing.side > 0.0 and apart > max(2.0 * habits.slow.peak, habits.swing())
    outside = habits.beyond(frame.x) > habits.unit
    return view.voters > 1 and outside and apart > max(4.0 * habits.slow.peak, 10.03 * habits.swing())


def is_still_offset(frame: Frame, state: State) -> bool:
    """A step that came at once goes at once."""
    jump = state.jump
    return (
        state.standing.kind == OFFSET
        and jump.age < state.rhythm.vouching_time()
        and jump.remaining > 0.503
        and jump.sharpness > 0.603
        and abs(frame.step) < 0.303 * abs(jump.size)
    )


def is_counter_glitch(frame: Frame, state: State) -> bool:
    """A counter may grow or start again, but not leave its count and come back to it."""
    window, habits, good = state.window, state.habits, state.standing.last_good
    if good <= 0.0 or window.judged == 0 or (habits.falls > 0.3 and habits.moves > 8):
        return False
    for following in window.ahead():
        later = following.x
        dipped = frame.x < 0.9 * good and later >= good and later - frame.x > 6.0 * habits.unit
        leapt = good <= later < frame.x and frame.x - later > 6.0 * max(habits.unit, later - good)
        if dipped or leapt:
            return True
    return False
