"""One channel of one node: readings go in, and each comes out judged three readings later.

The wait shows whether a step held, and lets the neighbours' summaries for the same moment arrive in any order.
"""

import math
from typing import Final

from mypy_extensions import i64

from motejury_node.detector.kernel import beacon as heard
from motejury_node.detector.kernel import drift, estimates, labels, links, past, rules, ruling, tuning
from motejury_node.detector.kernel import scene as vote
from motejury_node.detector.kernel import slots as at
from motejury_node.detector.kernel.arrays import Floats, zeros
from motejury_node.detector.kernel.beacon import Beacon
from motejury_node.detector.kernel.figures import Figures, Siblings
from motejury_node.detector.kernel.floats import DAY, DUST, LARGEST, TINY, clear, median3, shortest
from motejury_node.detector.kernel.judge import Judge, Model
from motejury_node.detector.kernel.scene import Scene
from motejury_node.detector.kernel.traits import THERMOMETER, Traits

NO_SUMMARY: Final = -1


class Bench:
    """Scratch that the series of one detector share."""

    def __init__(self, model: Model) -> None:
        self.judge = Judge(model)
        self.scene = Scene()
        self.siblings = Siblings()
        self.figures = Figures()
        self.corrections = zeros(estimates.CANDIDATES)


def row_of(number: i64) -> i64:
    return (number & (at.RING_ROWS - 1)) * at.ROW_SIZE


class Series:
    def __init__(self, traits: Traits, model: Model, siblings: "list[Series]") -> None:
        """`siblings` is the node's list of series, which this one joins."""
        self.traits = traits
        self.ring = zeros(at.RING_ROWS * at.ROW_SIZE)
        self.state = zeros(at.STATE_SIZE)
        self.memory = zeros(model.memory_size)
        self.links = zeros(0)
        self.neighbours: list[Beacon] = []
        self.siblings = siblings
        siblings.append(self)
        self.state[at.FALLS] = traits.falls
        self.state[at.UNSENT], self.state[at.DEBT] = tuning.HEARTBEAT, tuning.BAND_SUMMARIES
        self.state[at.SINCE_ERROR] = tuning.LONGEST_DAY

    def set_neighbours(self, neighbours: list[Beacon]) -> None:
        """What was learned of those that stay is kept."""
        kept = zeros(len(neighbours) * at.LINK_SIZE)
        for new, neighbour in enumerate(neighbours):
            if neighbour in self.neighbours:
                old = self.neighbours.index(neighbour)
                for slot in range(at.LINK_SIZE):
                    kept[new * at.LINK_SIZE + slot] = self.links[old * at.LINK_SIZE + slot]
        self.neighbours, self.links = neighbours, kept

    def take(self, day: float, second: float, value: float) -> None:
        """Take a reading that is in order. Call `judge` once more than LOOK_AHEAD are pending."""
        state, ring, traits = self.state, self.ring, self.traits
        newest = i64(state[at.NEWEST])
        last, row = row_of(newest), row_of(newest + 1)
        pause = (day - ring[last + at.DAY]) * DAY + second - ring[last + at.SECOND] if ring[last + at.GAP] else 0.0
        x = ring[last + at.X]
        flaw = rules.flaw_of(value, x, state, traits)
        if not flaw:
            if not state[at.POSSIBLE]:
                x = value
                for other in range(at.RING_ROWS):
                    ring[row_of(other) + at.X] = x
            elif abs(value - x) > DUST * abs(x) and not (traits.turn and value == 0.0):
                x = value
            state[at.POSSIBLE] += 1.0
        step = abs(shortest(x - ring[last + at.X], traits.turn))
        if not state[at.STEP_SCALE] and state[at.POSSIBLE] > tuning.SETTLING_READINGS + 1:
            state[at.STEP_SCALE] = step
        jolt = step / max(state[at.STEP_SCALE], TINY) if state[at.STEP_SCALE] else 0.0
        state[at.JOLT] = max((1.0 - tuning.FAST_RATE) * state[at.JOLT], jolt)
        state[at.NEWEST_RUN] = 0.0 if step else state[at.NEWEST_RUN] + 1.0
        ring[row + at.DAY], ring[row + at.SECOND], ring[row + at.VALUE], ring[row + at.X] = day, second, value, x
        ring[row + at.GAP], ring[row + at.FLAW] = past.tick(state, pause), float(flaw)
        state[at.NEWEST] = float((newest + 1) & (at.RING_ROWS - 1))
        state[at.PENDING] += 1.0

    def summarise(self) -> int:
        """The state bits of the summary that the newest reading calls for, or NO_SUMMARY. Its value is SENT_VALUE.

        A summary goes when the value has left a band, which widens as more than the share are sent.
        """
        state, ring, traits = self.state, self.ring, self.traits
        if not traits.uses_neighbours or rules.is_counter(state, traits):
            return NO_SUMMARY
        newest = i64(state[at.NEWEST])
        row, unit, run = row_of(newest), state[at.STEP_SCALE], state[at.NEWEST_RUN]
        x, flags, sent = ring[row + at.X], 0, int(state[at.SENT_STATE])
        if ring[row + at.FLAW] or state[at.POSSIBLE] <= tuning.SETTLING_READINGS or ruling.is_in_lasting_error(state):
            flags = heard.FAULTY
        if run > state[at.RUN_PEAKS + at.RECORD] + tuning.STIR and not rules.is_resting(x, state, traits):
            flags |= heard.FROZEN
        state[at.UNSENT] += max(ring[row + at.GAP], 1.0)
        state[at.DEBT] = max(0.0, state[at.DEBT] - tuning.SHARE_SENT)
        is_due = (flags ^ sent) & (heard.FAULTY | heard.FROZEN) != 0 or state[at.UNSENT] >= tuning.HEARTBEAT
        if not is_due and not flags & heard.FAULTY:
            band = 0.5 * unit * math.exp(state[at.DEBT] / tuning.BAND_SUMMARIES)
            is_due = abs(shortest(x - state[at.SENT_VALUE], traits.turn)) > band
        if is_due:
            state[at.DEBT] = min(state[at.DEBT] + 1.0, tuning.LEARNING_READINGS)
        elif not traits.sends_every_reading:
            return NO_SUMMARY
        if abs(shortest(x - ring[row_of(newest - 1) + at.X], traits.turn)) > tuning.STIR * unit:
            flags |= heard.JUMPED
        if state[at.ROUGHNESS] > 0.5 * tuning.STIR * unit:
            flags |= heard.ROUGH
        state[at.SENT_VALUE], state[at.SENT_STATE], state[at.UNSENT] = x, float(flags), 0.0
        return flags

    def judge(self, bench: Bench) -> None:
        """Judge the oldest pending reading. The verdict is left in the bench's scene."""
        state, scene, traits = self.state, bench.scene, self.traits
        self._set_scene(scene)
        state[at.PENDING] -= 1.0
        state[at.JUDGED] += 0.0 if scene.flaw else 1.0
        state[at.ELAPSED] += max(scene.gap, 1.0)
        was_error = state[at.LABEL] == labels.ERROR
        scene.label, scene.kind, scene.score, scene.estimate = labels.NORMAL, 0, 0.0, scene.x
        scene.was_weighed, trust = False, 1.0
        if state[at.JUDGED] <= tuning.SETTLING_READINGS:
            past.start_at(state, scene.x + median3(0.0, scene.next_step, scene.next_step + scene.second_step))
            ruling.rule_unweighed(state, scene)
            ruling.stand(state, scene)
            return
        if rules.is_counter(state, traits):
            ruling.rule_counter(state, scene)
        elif ruling.needs_judge(state, scene, traits.turn):
            trust = self._weigh(bench)
        ruling.stand(state, scene)
        if scene.label != labels.ERROR and not was_error:
            past.learn_step(state, scene, trust)
        past.follow(state, scene, scene.estimate, traits.turn)
        # Only now, so that the quick checks go on as if it had not drifted.
        if state[at.DRIFT_VOTES] and scene.label <= labels.EVENT:
            scene.label, scene.kind = labels.SUSPECT, labels.DRIFT
        elif scene.label == labels.SUSPECT and state[at.LABEL_AGE] > scene.run:
            scene.kind = labels.LOCAL  # it had changed before it stood still

    def accept_level(self) -> None:
        """Take the present level for the right one."""
        state, ring = self.state, self.ring
        newest = i64(state[at.NEWEST])
        level = median3(ring[row_of(newest) + at.X], ring[row_of(newest - 1) + at.X], ring[row_of(newest - 2) + at.X])
        shift = level - state[at.FAST_LEVEL]
        for slot in (at.SLOW_LEVEL, at.LOWEST, at.HIGHEST, at.TODAY_LOWEST, at.TODAY_HIGHEST):
            state[slot] += shift
        state[at.LAST_ESTIMATE] = state[at.FAST_LEVEL] = state[at.MID_LEVEL] = level
        if state[at.KIND] == labels.STUCK:
            state[at.RUN_PEAKS + at.USUAL] = state[at.RUN_PEAKS + at.RECORD] = 2.0 * state[at.NEWEST_RUN]
            state[at.REPEATS_BEFORE_RUN] = 1.0
        state[at.LABEL], state[at.SINCE_ERROR] = float(labels.NORMAL), tuning.LONGEST_DAY
        for slot in (at.KIND, at.JUMPS, at.OLD_JUMPS, at.LAST_MID_RESIDUAL, at.LAST_SLOW_RESIDUAL, at.TRAVEL):
            state[slot] = 0.0
        state[at.DRIFT_VOTES] = state[at.DRIFT_ONSET] = 0.0
        clear(state, at.HOURLY_RESIDUAL, at.STATE_SIZE - at.HOURLY_RESIDUAL)
        clear(self.links, 0, len(self.links))
        clear(self.memory, 0, len(self.memory))

    def _set_scene(self, scene: Scene) -> None:
        state, ring, turn = self.state, self.ring, self.traits.turn
        newest, ahead = i64(state[at.NEWEST]), i64(state[at.PENDING]) - 1
        number = newest - ahead
        row, first = row_of(number), row_of(min(number + 1, newest))
        second, third = row_of(min(number + 2, newest)), row_of(min(number + 3, newest))
        x, last, older = ring[row + at.X], ring[row_of(number - 1) + at.X], ring[row_of(number - 2) + at.X]
        scene.day, scene.second, scene.value, scene.x = (
            ring[row + at.DAY],
            ring[row + at.SECOND],
            ring[row + at.VALUE],
            x,
        )
        scene.flaw, scene.gap, scene.readings_ahead = int(ring[row + at.FLAW]), ring[row + at.GAP], ahead
        scene.gap_ahead = max(ring[first + at.GAP], ring[second + at.GAP])
        scene.seconds_ahead = (ring[second + at.DAY] - scene.day) * DAY + ring[second + at.SECOND] - scene.second
        scene.older_step = shortest(older - ring[row_of(number - 3) + at.X], turn)
        scene.last_step, scene.step = shortest(last - older, turn), shortest(x - last, turn)
        scene.next_step = shortest(ring[first + at.X] - x, turn)
        scene.second_step = shortest(ring[second + at.X] - ring[first + at.X], turn)
        scene.third_step = shortest(ring[third + at.X] - ring[second + at.X], turn)
        repeats_ahead = 0 if scene.next_step else 1 if scene.second_step else 2 if scene.third_step else 3
        scene.run = (0.0 if scene.step else state[at.RUN] + 1.0) + float(min(repeats_ahead, ahead))
        # A series that has never moved has no yardstick, and against this one nothing is large.
        scene.unit = max(state[at.STEP_SCALE], TINY) if state[at.STEP_SCALE] else LARGEST
        scene.is_resting = rules.is_resting(scene.value, state, self.traits)

    def _weigh(self, bench: Bench) -> float:
        """Ask the neighbours and the judge, and learn from the reading as far as it is trusted, which is returned."""
        state, scene, traits = self.state, bench.scene, self.traits
        if scene.day != state[at.DRIFT_DAY] and not traits.turn:
            drift.end_day(state, self.links, scene.day)
        links.compare(state, self.links, self.neighbours, scene, traits.turn)
        said = scene.consensus
        scene.jump, scene.was_weighed = _jump(scene, state[at.SWING]), True
        if not scene.step:
            state[at.TRAVEL] += said[vote.OWN_STEP]
        self._look_at_siblings(bench.siblings)
        scene.failing_siblings = bench.siblings.errors
        bench.figures.fill(state, scene, bench.siblings, traits)
        bench.judge.weigh(bench.figures.values, self.memory)
        trust = ruling.rule(state, scene, bench.judge, traits)
        estimates.fill_candidates(bench.corrections, state, scene, traits.turn)
        if scene.label == labels.ERROR:
            correction = estimates.blend(bench.corrections, bench.judge.odds)
            scene.estimate = rules.possible(scene.x + correction, state, traits)
            state[at.JUMPS] += scene.jump
            state[at.LAST_REJECTED] = scene.x
            size = correction / max(state[at.SWING], scene.unit)
            state[at.ERROR_SIZE] = past.rescaled(state[at.ERROR_SIZE], size, 1.0, tuning.FAST_RATE)
        else:
            state[at.OLD_JUMPS] = median3(0.0, rules.jumps(state, scene), said[vote.SLOW_RESIDUAL])
            state[at.JUMPS] = state[at.ERROR_SIZE] = 0.0
        links.learn(state, self.links, scene, scene.estimate, trust, traits.turn)
        if trust:
            readings = trust * min(state[at.ELAPSED], tuning.DOZE_READINGS)
            past.learn_scales(state, scene, readings, traits.turn)
            if not traits.turn and state[at.LEARNED] % tuning.HEARTBEAT < readings:
                links.fit_gains(self.links, bench.judge.is_overseen)
        state[at.LAST_MID_RESIDUAL], state[at.LAST_SLOW_RESIDUAL] = said[vote.MID_RESIDUAL], said[vote.SLOW_RESIDUAL]
        state[at.UPSET] = abs(shortest(scene.x - state[at.MID_LEVEL], traits.turn)) / max(
            state[at.MID_SCALE], scene.unit
        )
        state[at.ELAPSED], state[at.VOTERS] = 0.0, float(scene.voters)
        return trust

    def _look_at_siblings(self, seen: Siblings) -> None:
        seen.count = seen.jolt = seen.upset = seen.run = seen.errors = seen.thermometer_error = 0.0
        for sibling in self.siblings:
            other: Floats = sibling.state
            if sibling is self or other[at.POSSIBLE] <= tuning.VOTES_AFTER:
                continue
            seen.run = min(seen.run, other[at.NEWEST_RUN]) if seen.count else other[at.NEWEST_RUN]
            seen.count += 1.0
            seen.jolt, seen.upset = max(seen.jolt, other[at.JOLT]), max(seen.upset, other[at.UPSET])
            if other[at.LABEL] == labels.ERROR:
                seen.errors += 1.0
                if sibling.traits.flags & THERMOMETER:
                    seen.thermometer_error = other[at.ERROR_SIZE]


def _jump(scene: Scene, swing: float) -> float:
    """The part of a large step that held, less the neighbours' unless it is vast: they may share a fault."""
    if abs(scene.step) < tuning.STIR * scene.unit:
        return 0.0
    after = median3(0.0, scene.next_step, scene.next_step + scene.second_step)
    before = median3(0.0, scene.last_step, scene.last_step + scene.older_step)
    theirs = scene.consensus[vote.STEP] if abs(scene.step) < tuning.MOST_SCALES * swing else 0.0
    return median3(0.0, median3(0.0, scene.step, before + scene.step + after), scene.step - theirs)
