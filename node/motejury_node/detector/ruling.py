"""From evidence to a label. Labels start on strong evidence and end on weak, so a borderline case is one report."""

import math
from typing import Final

from motejury_node.detector import rules
from motejury_node.detector.channel import Channel
from motejury_node.detector.evidence import gather, is_abrupt, is_calm, run_surprise, whole_run
from motejury_node.detector.habits import TINY
from motejury_node.detector.judge import SURE
from motejury_node.detector.records import DRIFT, ERROR, EVENT, NOISE, NORMAL, OFFSET, SPIKE, STUCK, SUSPECT
from motejury_node.detector.state import State
from motejury_node.detector.window import Frame, median3

# Log odds at which each label starts and ends.
ERROR_STARTS: Final = 2.0
ERROR_ENDS: Final = -0.5
SUSPECT_STARTS: Final = 0.7
SUSPECT_ENDS: Final = -0.5
EVENT_STARTS: Final = -0.5
EVENT_ENDS: Final = -1.5
CERTAIN: Final = 9.0
# The judge learned on continuous fields. Wind, rain and light are wilder by nature.
_WILD_HANDICAP: Final = 3.0
_SIBLING_UPSET: Final = 5.0
# A sure verdict holds for so many readings, unless one of them is abrupt.
_HOLD: Final = 2


def rule(state: State, frame: Frame, channel: Channel, node: str) -> None:
    """Judge the next reading, and leave the result in the series' standing."""
    standing = state.standing
    if channel.is_counter:
        _rule_on_counter(state, frame)
    elif not channel.uses_history:
        _rule_by_distance(state, frame, channel)
    elif frame.run and ((standing.in_error and standing.kind == STUCK) or rules.is_frozen(frame, channel, state)):
        _stand(state, frame, ERROR, STUCK, max(standing.fault_odds, 3.0), True)
    elif state.habits.unit == TINY:
        never_moved = state.texture.their_changes_in_run > 60.0
        _stand(state, frame, SUSPECT if never_moved else NORMAL, "", 0.0 if never_moved else -CERTAIN, False)
    elif frame.resting and channel.is_zero_inflated:
        _stand(state, frame, NORMAL, "", -CERTAIN, False)
    elif is_abrupt(state, frame) and not (standing.holds_for and standing.kind == NOISE):
        _ask_judge(state, frame, channel, node)
    elif is_calm(state, frame):
        standing.holds_for = 0
        _stand(state, frame, NORMAL, "", -CERTAIN, False)
    elif standing.holds_for:
        standing.holds_for -= 1
        _stand(state, frame, standing.label, standing.kind, standing.fault_odds, standing.untrusted)
    else:
        _ask_judge(state, frame, channel, node)


def _rule_on_counter(state: State, frame: Frame) -> None:
    if rules.is_counter_glitch(frame, state):
        _stand(state, frame, ERROR, SPIKE, CERTAIN, True)
    else:
        _stand(state, frame, NORMAL, "", -CERTAIN, False)


def _rule_by_distance(state: State, frame: Frame, channel: Channel) -> None:
    odds = state.habits.mid.in_usuals(abs(frame.mid), 0.5 * state.habits.unit) - 5.0 + channel.leaning
    wrong = odds > (ERROR_ENDS if state.standing.in_error else ERROR_STARTS)
    _stand(state, frame, ERROR if wrong else NORMAL, _diagnose(state, frame) if wrong else "", odds, wrong)


def _ask_judge(state: State, frame: Frame, channel: Channel, node: str) -> None:
    standing, judge = state.standing, channel.judge
    evidence = gather(state, frame)
    odds = judge.fault.log_odds(evidence)
    if judge.cases is not None:
        judge.cases.append((node, channel.name, frame.time, odds, evidence))
    if abs(odds) < SURE:
        odds += channel.leaning
    ongoing = standing.untrusted and standing.kind != SPIKE
    if channel.is_zero_inflated or channel.turn != 0.0:
        odds -= _WILD_HANDICAP
    elif rules.is_glitch(frame, state) or rules.is_far_out(
        frame, state, ongoing, 2.0 if ongoing else 4.0, 1.0 if ongoing else 4.0
    ):
        odds = max(odds, SURE)
    # Fair evidence, reading after reading, is as good as strong evidence once.
    doubt = max(0.0, standing.doubt + odds - 0.0) if standing.age < 40.0 or standing.label != SUSPECT else 0.0
    if odds > (-0.5 if ongoing else 2.6) or (doubt > 7.0 and odds > 0.0):
        kind = _diagnose(state, frame)
        if _matters(state, frame, kind, channel):
            _accuse(state, frame, channel, kind, odds)
            return
        odds, doubt = min(odds, ERROR_ENDS), 0.0
    event_odds = _event_odds(state, frame, channel, evidence) if odds < 0.0 else -CERTAIN
    if event_odds > 0.0:
        _stand(state, frame, EVENT, "", odds, False)
    elif odds > (SUSPECT_ENDS if standing.label == SUSPECT else SUSPECT_STARTS) or _stands_out(state, frame, channel):
        _stand(state, frame, SUSPECT, "", odds, False)
        standing.doubt = doubt
    else:
        _stand(state, frame, NORMAL, "", odds, False)
    standing.holds_for = _HOLD if odds <= -SURE and not -2.0 < event_odds < 1.5 else 0


def _accuse(state: State, frame: Frame, channel: Channel, kind: str, odds: float) -> None:
    standing = state.standing
    if channel.is_zero_inflated:
        _stand(state, frame, SUSPECT, "", odds, False)  # a lamp or a shower looks like any fault
    elif _could_be_real(state, frame, kind):
        _stand(state, frame, SUSPECT, "", odds, True)
    else:
        _stand(state, frame, ERROR, kind, odds, True)
    standing.holds_for = _HOLD if odds >= SURE and standing.age > 3 and kind != SPIKE else 0


def _matters(state: State, frame: Frame, kind: str, channel: Channel) -> bool:
    """Sound sensors have small glitches and short freezes too. To report those would bury the real faults."""
    habits, standing, texture = state.habits, state.standing, state.texture
    strictness = math.exp(-0.4 * channel.leaning)
    swing = strictness * habits.swing()
    apart = max(abs(frame.mid), abs(frame.slow)) if frame.voters else abs(frame.x - habits.mid_level)
    if kind == SPIKE:
        return abs(frame.x - standing.last_good) > 0.22 * swing
    if kind == NOISE:
        return standing.untrusted or max(texture.short, abs(frame.after.step), abs(frame.step)) > 0.1 * swing
    if kind == STUCK:
        run = whole_run(frame)
        if run < 2:
            return apart > 2.0 * swing
        unlike = run > strictness * 1.8 * habits.longest_run and run_surprise(state, run) > strictness * 9.0
        return unlike or (texture.run_entry > max(0.3 * swing, 4.03 * habits.unit) and apart > 0.3 * swing)
    jump, stray = state.jump, state.stray
    if standing.untrusted and standing.kind != SPIKE:
        if standing.age < 60.0 or not frame.voters:
            return apart > 0.3 * swing
        # Neighbours that have parted this far before cannot vouch for a level for long.
        return apart > min(1.5 * habits.slow.peak, 4.0 * swing)
    if kind == OFFSET and jump.age < 20:
        return abs(jump.size) > 0.35 * swing and apart > 0.3 * swing
    own_part = (frame.x - stray.level_before) * math.copysign(1.0, stray.distance)
    return apart > max(1.0 * swing, 1.5 * standing.forgiven) and own_part > 0.3 * swing


def _event_odds(state: State, frame: Frame, channel: Channel, evidence: list[float]) -> float:
    """Above zero for an event. What lasts or keeps happening stops being unusual."""
    standing = state.standing
    if not frame.voters or not _has_moved(state, frame):
        return -CERTAIN
    bar = -0.5 + 20.0 * standing.event_share
    if standing.label == EVENT:
        bar += 0.15 * standing.age - 1.5
    elif standing.since_event < 50 and not is_abrupt(state, frame):
        bar += 2.0
    return channel.judge.event.log_odds(evidence) - bar


def _has_moved(state: State, frame: Frame) -> bool:
    habits = state.habits
    return (
        state.standing.label == EVENT
        or abs(frame.after.level - habits.fast_level) > 2.4 * habits.fast_move.usual
        or abs(frame.x - habits.mid_level) > 2.4 * habits.mid_move.usual
    )


def _stands_out(state: State, frame: Frame, channel: Channel) -> bool:
    """Far from both its own past and the neighbours, though not in a way that looks like a fault."""
    habits = state.habits
    floor = 0.5 * habits.unit
    own = habits.mid_move.in_usuals(abs(frame.x - habits.mid_level), floor)
    apart = habits.mid.in_usuals(abs(frame.mid), floor) if frame.voters else own
    return not channel.is_zero_inflated and min(own, apart) > (6.0 if state.standing.label == SUSPECT else 12.0)


def _could_be_real(state: State, frame: Frame, kind: str) -> bool:
    """A fire or steam takes a few readings to build, and moves the node's other channels too."""
    stray, standing = state.stray, state.standing
    if kind == STUCK:
        return False
    if standing.untrusted and standing.kind != SPIKE:
        return not standing.in_error
    if stray.sibling_upset < _SIBLING_UPSET:
        return False
    start = stray.level_before
    way = 1.0 if frame.x - start > -1e-6 * state.habits.unit else -1.0
    reach = largest = net = path = 0.0
    for later in [frame, *state.window.ahead()]:
        reach, largest = max(reach, way * (later.x - start)), max(largest, way * later.step)
        net, path = way * (later.x - start), path + abs(later.step)
    gradual = max(largest, stray.largest_step) < 0.807 * reach
    return gradual and net > 0.407 * reach and path < 2.03 * reach


def _diagnose(state: State, frame: Frame) -> str:
    habits, texture, standing = state.habits, state.texture, state.standing
    next1, next2, next3 = frame.after, frame.after.after, frame.after.after.after
    unit = habits.unit
    run = whole_run(frame)
    if run >= 2 and run_surprise(state, run) > 3.5 and (run > habits.longest_run or state.jump.size == 0.0):
        return STUCK
    ongoing = standing.untrusted and standing.age >= 3
    if ongoing and texture.long < 0.3 * unit * (1.0 - habits.repeats) and texture.their_changes > 0.1:
        return STUCK
    after = median3(next1.x, next2.x, next3.x)
    steady_after = min(abs(next2.step), abs(next3.step))
    away = abs(frame.x - standing.last_good)
    if not ongoing and away > 2.03 * unit and abs(next3.x - standing.last_good) < 0.453 * away:
        if steady_after < 0.303 * away or abs(after - standing.last_good) < 0.203 * away:
            return SPIKE
    roughness = (
        max(texture.short, texture.long) if ongoing else median3(abs(next1.step), abs(next2.step), abs(next3.step))
    )
    if roughness > 2.21 * unit and roughness > 0.45 * abs(state.stray.distance):
        return NOISE
    if state.jump.size != 0.0 and abs(state.jump.size) > 0.45 * min(state.stray.farthest, abs(frame.mid) + unit):
        return OFFSET
    return standing.kind if ongoing and standing.kind == NOISE and texture.long > 1.6 * unit else DRIFT


def _stand(state: State, frame: Frame, label: str, kind: str, odds: float, untrusted: bool) -> None:
    standing = state.standing
    if label == standing.label:
        standing.age += 1
    else:
        standing.label, standing.age, standing.side = label, 0, 0.0
        if untrusted:
            standing.farthest = 0.0
        standing.level_before = state.habits.fast_level
    standing.kind, standing.fault_odds, standing.untrusted = kind, odds, untrusted
    standing.doubt = 0.0
    standing.event_share += 0.002 * ((1.0 if label == EVENT else 0.0) - standing.event_share)
    standing.in_error = untrusted and label == ERROR
    standing.since_error = 0 if untrusted else min(standing.since_error + 1, 99)
    standing.since_event = 0 if not untrusted and label == EVENT else min(standing.since_event + 1, 99)
    standing.forgiven *= 1.0 - 0.15 * state.rhythm.slow_rate()
    if untrusted:
        standing.farthest = max(standing.farthest, abs(frame.mid), abs(frame.slow))
        apart = frame.mid if frame.voters else frame.x - state.habits.mid_level
        standing.side += max(0.15, 1.0 / (standing.age + 1)) * (math.copysign(1.0, apart) - standing.side)
