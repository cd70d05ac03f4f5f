"""From evidence to a label. Labels start on strong evidence and end on weak, so a borderline case is one report."""

import math
from typing import Final

from motejury_node.detector import rules
from motejury_node.detector.channel import Channel
from motejury_node.detector.diagnosis import could_be_real, diagnose
from motejury_node.detector.evidence import gather
from motejury_node.detector.gates import has_moved, is_abrupt, is_calm
from motejury_node.detector.habits import TINY
from motejury_node.detector.judge import SURE
from motejury_node.detector.records import ERROR, EVENT, NOISE, NORMAL, OFFSET, SPIKE, STUCK, SUSPECT
from motejury_node.detector.significance import matters
from motejury_node.detector.state import CERTAIN, State
from motejury_node.detector.window import Frame, side

# Log odds at which each label starts and ends. A spike or a jump has no later reading to wait for.
_SPIKE_STARTS: Final = 1.5
_JUMP_STARTS: Final = 2.0
_ERROR_STARTS: Final = 2.6
_ERROR_ENDS: Final = -1.2
_SUSPECT_STARTS: Final = 0.7
_SUSPECT_ENDS: Final = -0.5
_EVENT_STARTS: Final = -0.4
# Fair evidence, reading after reading, is as good as strong evidence once.
_FAIR: Final = 1.5
_ENOUGH_DOUBT: Final = 7.0
_LONGEST_DOUBT: Final = 40
# The judge learned on continuous fields. Wind, rain and light are wilder by nature.
_WILD_HANDICAP: Final = 3.0
# A sure verdict holds for so many readings, unless one of them is abrupt.
_HOLD: Final = 2


def rule(state: State, frame: Frame, channel: Channel, node: str) -> None:
    """Judge the next reading, and leave the result in the series' standing."""
    standing = state.standing
    if channel.is_counter:
        if rules.is_counter_glitch(frame, state):
            state.stand(frame, ERROR, SPIKE, CERTAIN, True)
        else:
            state.stand_normal(frame)
    elif not channel.uses_history:
        _rule_by_distance(state, frame, channel)
    elif frame.run and (standing.kind == STUCK or rules.is_frozen(frame, channel, state)):
        state.stand(frame, ERROR, STUCK, max(standing.fault_odds, 3.0), True)
    elif state.habits.unit == TINY:
        # It has never moved, so there is no telling a dead sensor from a coarse one.
        if state.texture.their_changes_in_run > 60.0:
            state.stand(frame, SUSPECT, "", 0.0, False)
        else:
            state.stand_normal(frame)
    elif (frame.weight == 0 and standing.label == NORMAL) or (frame.resting and channel.is_wild):
        state.stand_normal(frame)
    elif not channel.is_wild and rules.is_runaway(frame, state):
        _accuse(state, frame, channel, diagnose(state, frame), max(standing.fault_odds, SURE))
    elif is_abrupt(state, frame) and not (standing.holds_for and standing.kind == NOISE):
        _ask_judge(state, frame, channel, node)
    elif is_calm(state, frame):
        standing.holds_for = 0
        state.stand_normal(frame)
    elif standing.holds_for:
        standing.holds_for -= 1
        state.stand(frame, standing.label, standing.kind, standing.fault_odds, standing.untrusted)
    else:
        _ask_judge(state, frame, channel, node)


def _rule_by_distance(state: State, frame: Frame, channel: Channel) -> None:
    odds = state.habits.mid.in_usuals(abs(frame.view.mid), 0.5 * state.habits.unit) - 5.0 + channel.leaning
    wrong = odds > (_ERROR_ENDS if state.standing.untrusted else _ERROR_STARTS)
    state.stand(frame, ERROR if wrong else NORMAL, diagnose(state, frame) if wrong else "", odds, wrong)


def _ask_judge(state: State, frame: Frame, channel: Channel, node: str) -> None:
    standing = state.standing
    evidence = gather(state, frame)
    odds = _fault_odds(state, frame, channel, node, evidence)
    patient = standing.label != SUSPECT or standing.age < _LONGEST_DOUBT
    doubt = max(0.0, standing.doubt + odds) if patient else 0.0
    if odds > (_ERROR_ENDS if standing.is_lasting() else 0.0):
        kind = diagnose(state, frame)
        if standing.is_lasting() or odds > _bar(state, kind) or (odds > _FAIR and doubt > _ENOUGH_DOUBT):
            if kind == STUCK and standing.is_lasting() and not matters(state, frame, kind, channel):
                kind = standing.kind or OFFSET  # a short pause does not end another fault
            if matters(state, frame, kind, channel):
                _accuse(state, frame, channel, kind, odds)
                return
            odds, doubt = min(odds, _SUSPECT_ENDS), 0.0

    event_margin = _event_margin(state, frame, channel, evidence) if odds < 0.0 else -CERTAIN
    if event_margin > 0.0:
        state.stand(frame, EVENT, "", odds, False)
    elif odds > (_SUSPECT_ENDS if standing.label == SUSPECT else _SUSPECT_STARTS) or _stands_out(state, frame, channel):
        state.stand(frame, SUSPECT, "", odds, False)
        standing.doubt = doubt
    else:
        state.stand(frame, NORMAL, "", odds, False)
    standing.holds_for = _HOLD if odds <= -SURE and not -2.0 < event_margin < 1.5 else 0


def _fault_odds(state: State, frame: Frame, channel: Channel, node: str, evidence: list[float]) -> float:
    judge = channel.judge
    odds = judge.fault.log_odds(evidence)
    if judge.cases is not None:
        judge.cases.append((node, channel.name, frame.time, odds, evidence))
    if abs(odds) < SURE:
        odds += channel.leaning
    if channel.is_wild:
        return odds - _WILD_HANDICAP
    if rules.is_glitch(frame, state) or rules.is_far_out(frame, state):
        return max(odds, SURE)
    return max(odds, 0.0) if rules.is_still_offset(frame, state) else odds


def _bar(state: State, kind: str) -> float:
    if kind == SPIKE:
        return _SPIKE_STARTS
    return _JUMP_STARTS if kind == OFFSET and state.jump.age < 3 else _ERROR_STARTS


def _accuse(state: State, frame: Frame, channel: Channel, kind: str, odds: float) -> None:
    if channel.is_zero_inflated:
        state.stand(frame, SUSPECT, "", odds, False)  # a lamp or a shower looks like any fault
    elif could_be_real(state, frame, kind):
        state.stand(frame, SUSPECT, "", odds, True)
    else:
        state.stand(frame, ERROR, kind, odds, True)
    state.standing.holds_for = _HOLD if odds >= SURE and state.standing.age > 3 and kind != SPIKE else 0


def _event_margin(state: State, frame: Frame, channel: Channel, evidence: list[float]) -> float:
    """Above zero for an event. What lasts, or keeps happening, stops being unusual."""
    standing = state.standing
    if standing.label == EVENT and standing.age < 2:
        return 1.0
    if not frame.view.voters or not has_moved(state, frame):
        return -CERTAIN
    # The same share of readings is several events a day at one a minute, and one a fortnight at one an hour.
    slowness = max(0.0, min(1.0, math.log(state.rhythm.period / 60.0 + 1e-9) / math.log(60.0)))
    bar = _EVENT_STARTS - 3.6 * slowness + (10.0 + 50.0 * slowness) * standing.event_share
    if standing.label == EVENT:
        bar += (0.13 + 0.3 * slowness) * standing.age - 2.0
    elif not _could_start_event(state, frame):
        return -CERTAIN
    elif _is_routine(state, frame) or (standing.since_event < 50 and not is_abrupt(state, frame)):
        bar += 2.0
    return channel.judge.event.log_odds(evidence) - bar


def _could_start_event(state: State, frame: Frame) -> bool:
    """More than a flicker of the last digit, with a neighbour on our side, and not the way back from the last event."""
    habits, standing = state.habits, state.standing
    level, view = frame.after.level, state.window.compared_after(frame).view
    move = level - habits.fast_level
    if max(frame.gap, frame.after.gap) > 3.5:
        return False  # nobody saw how it got here
    if abs(move) < 1.03 * habits.unit or max(abs(move), abs(level - habits.mid_level)) < 2.53 * habits.unit:
        return False
    if side(move, habits.unit) * view.their_fast < 0.053 * abs(move) and view.their_top < 3.03:
        return False
    before = standing.level_before_event
    return standing.since_event == 99 or abs(level - before) > 0.903 * abs(habits.fast_level - before)


def _is_routine(state: State, frame: Frame) -> bool:
    """Sunrise, or the heating coming on: this hour has brought much the same move on other days."""
    hour = state.habits.hours[state.habits.hour]
    move = frame.x - state.habits.mid_level
    return hour.count > 0.0 and side(move, state.habits.unit) * hour.move > 0.403 * abs(move)


def _stands_out(state: State, frame: Frame, channel: Channel) -> bool:
    """Far from both its own past and the neighbours, though not in a way that looks like a fault."""
    habits = state.habits
    floor = 0.5 * habits.unit
    own = habits.mid_move.in_usuals(abs(frame.x - habits.mid_level), floor)
    apart = habits.mid.in_usuals(abs(frame.view.mid), floor) if frame.view.voters else own
    return not channel.is_zero_inflated and min(own, apart) > (6.03 if state.standing.label == SUSPECT else 12.03)
