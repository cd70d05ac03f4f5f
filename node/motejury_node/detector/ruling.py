"""From evidence to a label. Labels start on strong evidence and end on weak, so a borderline case is one report."""

import math
from typing import Final

from motejury_node.detector import rules
from motejury_node.detector.channel import Channel
from motejury_node.detector.evidence import gather, is_calm, run_surprise
from motejury_node.detector.habits import TINY
from motejury_node.detector.records import DRIFT, ERROR, EVENT, NOISE, NORMAL, OFFSET, SPIKE, STUCK, SUSPECT
from motejury_node.detector.state import State
from motejury_node.detector.window import Frame, median3

# Log odds at which each label starts and ends.
ERROR_STARTS: Final = 1.0
ERROR_ENDS: Final = -0.5
SUSPECT_STARTS: Final = 0.0
SUSPECT_ENDS: Final = -1.5
EVENT_STARTS: Final = -0.5
EVENT_ENDS: Final = -1.5
CERTAIN: Final = 9.0
# The judge learned on continuous fields. Wind, rain and light are wilder by nature.
_WILD_HANDICAP: Final = 3.0
_SIBLING_UPSET: Final = 5.0


def rule(state: State, channel: Channel, node: str) -> None:
    """Judge the next reading, and leave the result in the series' standing."""
    window, standing = state.window, state.standing
    frame = window.at(window.judged)
    if channel.is_counter:
        _rule_on_counter(state, frame)
    elif not channel.uses_history:
        _rule_by_distance(state, frame, channel)
    elif frame.run and ((standing.in_error and standing.kind == STUCK) or rules.is_frozen(frame, channel, state)):
        _stand(state, frame, ERROR, STUCK, max(standing.fault_odds, 3.0), True)
    elif state.habits.unit == TINY:
        never_moved = state.texture.their_changes_in_run > 60.0
        _stand(state, frame, SUSPECT if never_moved else NORMAL, "", 0.0 if never_moved else -CERTAIN, False)
    elif is_calm(state, frame, window.at(window.judged + 1)) or (frame.resting and channel.is_zero_inflated):
        _stand(state, frame, NORMAL, "", -CERTAIN, False)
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
    evidence = gather(state)
    if judge.cases is not None:
        judge.cases.append((node, channel.name, frame.time, evidence))
    odds = judge.fault.log_odds(evidence) + channel.leaning
    if channel.is_zero_inflated or channel.turn != 0.0:
        odds -= _WILD_HANDICAP
    ongoing = standing.untrusted and standing.kind != SPIKE
    if odds > (ERROR_ENDS if ongoing else ERROR_STARTS):
        kind = _diagnose(state, frame)
        if channel.is_zero_inflated:
            # A lamp or a shower looks like any fault.
            _stand(state, frame, SUSPECT, "", odds, False)
        elif _could_be_real(state, kind):
            _stand(state, frame, SUSPECT, "", odds, True)
        else:
            _stand(state, frame, ERROR, kind, odds, True)
    elif frame.voters and judge.event.log_odds(evidence) > (EVENT_ENDS if standing.label == EVENT else EVENT_STARTS):
        _stand(state, frame, EVENT, "", odds, False)
    elif odds > (SUSPECT_ENDS if standing.label == SUSPECT else SUSPECT_STARTS) or _stands_out(state, frame, channel):
        _stand(state, frame, SUSPECT, "", odds, False)
    else:
        _stand(state, frame, NORMAL, "", odds, False)


def _stands_out(state: State, frame: Frame, channel: Channel) -> bool:
    """Far from both its own past and the neighbours, though not in a way that looks like a fault."""
    habits = state.habits
    floor = 0.5 * habits.unit
    own = habits.mid_move.in_usuals(abs(frame.x - habits.mid_level), floor)
    apart = habits.mid.in_usuals(abs(frame.mid), floor) if frame.voters else own
    return not channel.is_zero_inflated and min(own, apart) > (6.0 if state.standing.label == SUSPECT else 12.0)


def _could_be_real(state: State, kind: str) -> bool:
    """A fire or steam takes a few readings to build, and moves the node's other channels too."""
    stray, standing = state.stray, state.standing
    if kind == STUCK or stray.sibling_upset < _SIBLING_UPSET:
        return False
    if standing.untrusted and standing.kind != SPIKE:
        return not standing.in_error
    window = state.window
    start = stray.level_before
    way = 1.0 if window.at(window.judged).x > start else -1.0
    reach = largest = net = path = 0.0
    for number in range(window.judged, window.received):
        later = window.at(number)
        reach, largest = max(reach, way * (later.x - start)), max(largest, way * later.step)
        net, path = way * (later.x - start), path + abs(later.step)
    gradual = max(largest, stray.largest_step) < 0.8 * reach
    return gradual and net > 0.4 * reach and path < 2.0 * reach


def _diagnose(state: State, frame: Frame) -> str:
    window, habits, texture, standing = state.window, state.habits, state.texture, state.standing
    number = window.judged
    next1, next2, next3 = window.at(number + 1), window.at(number + 2), window.at(number + 3)
    unit = habits.unit
    run = max(frame.run, next2.run if next1.run else 0)
    if run >= 2 and run_surprise(state, run) > 3.5 and (run > habits.longest_run or state.jump.size == 0.0):
        return STUCK
    ongoing = standing.untrusted and standing.age >= 3
    if ongoing and texture.long < 0.3 * unit * (1.0 - habits.repeats) and texture.their_changes > 0.1:
        return STUCK
    after = median3(next1.x, next2.x, next3.x)
    steady_after = min(abs(next2.step), abs(next3.step))
    away = abs(frame.x - standing.last_good)
    if not ongoing and away > 2.0 * unit and abs(next3.x - standing.last_good) < 0.45 * away:
        if steady_after < 0.3 * away or abs(after - standing.last_good) < 0.2 * away:
            return SPIKE
    roughness = (
        max(texture.short, texture.long) if ongoing else median3(abs(next1.step), abs(next2.step), abs(next3.step))
    )
    if roughness > 2.2 * unit and roughness > 0.45 * abs(state.stray.distance):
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
        standing.level_before = state.habits.fast_level
    standing.kind, standing.fault_odds, standing.untrusted = kind, odds, untrusted
    standing.in_error = untrusted and label == ERROR
    standing.since_error = 0 if untrusted else min(standing.since_error + 1, 99)
    standing.since_event = 0 if not untrusted and label == EVENT else min(standing.since_event + 1, 99)
    if untrusted:
        apart = frame.mid if frame.voters else frame.x - state.habits.mid_level
        standing.side += max(0.15, 1.0 / (standing.age + 1)) * (math.copysign(1.0, apart) - standing.side)
