"""What the judge is shown: ratios and counts, none of which depends on the unit.

Signed figures are positive in the direction in which the reading departs, so a fall looks like a rise.
"""

import math
from typing import Final

from mypy_extensions import i64

from motejury_node.detector.kernel import labels, tuning
from motejury_node.detector.kernel import scene as vote
from motejury_node.detector.kernel import slots as at
from motejury_node.detector.kernel import traits as can
from motejury_node.detector.kernel.arrays import Floats, zeros
from motejury_node.detector.kernel.floats import HOUR, LARGEST, TINY, clip, median3, shortest
from motejury_node.detector.kernel.past import day_length, hour_of, surprise
from motejury_node.detector.kernel.rules import highest_seen, lowest_seen, overshoot
from motejury_node.detector.kernel.scene import Scene
from motejury_node.detector.kernel.traits import Traits

FIGURES: Final = 110


class Siblings:
    """What the node's other channels show."""

    def __init__(self) -> None:
        self.count = 0.0
        self.jolt = 0.0
        self.upset = 0.0
        self.run = 0.0  # the shortest
        self.errors = 0.0
        self.thermometer_error = 0.0  # its size


class Figures:
    def __init__(self) -> None:
        self.values = zeros(FIGURES)
        self.names: list[str] | None = None  # collected only if asked for
        self._next: i64 = 0

    def fill(self, state: Floats, scene: Scene, siblings: Siblings, traits: Traits) -> None:
        self._next = 0
        unit, turn, said = scene.unit, traits.turn, scene.consensus
        fast, mid = shortest(scene.x - state[at.FAST_LEVEL], turn), shortest(scene.x - state[at.MID_LEVEL], turn)
        departure = (
            fast / max(state[at.FAST_SCALE], unit)
            + mid / max(state[at.MID_SCALE], unit)
            + said[vote.MID_RESIDUAL] / max(state[at.MID_RESIDUAL_SCALE], unit)
        )
        way = -1.0 if departure < -tuning.NO_DEPARTURE else 1.0
        self._put("rising", way)
        self._steps(state, scene, way, turn)
        self._levels(state, scene, traits, way, way * fast, way * mid)
        self._runs(state, scene)
        self._residuals(state, scene, way)
        self._neighbours(state, scene, way)
        self._story(state, scene, way, turn)
        self._context(state, scene, siblings, traits)

    def _put(self, name: str, figure: float) -> None:
        self.values[self._next] = figure
        self._next += 1
        if self.names is not None:
            self.names.append(name)

    def _log(self, name: str, ratio: float) -> None:
        self._put(name, math.copysign(math.log(1.0 + min(abs(ratio), tuning.LARGEST_RATIO)), ratio))

    def _steps(self, state: Floats, scene: Scene, way: float, turn: float) -> None:
        unit, step = scene.unit, way * scene.step
        first, second, third = way * scene.next_step, way * scene.second_step, way * scene.third_step
        self._log("last step", way * scene.last_step / unit)
        self._log("step", step / unit)
        self._log("next step", first / unit)
        self._log("second step", second / unit)
        self._log("third step", third / unit)
        self._log("step in roughness", step / max(state[at.ROUGHNESS], unit))
        self._log("step in daily peaks", step / max(state[at.STEP_PEAKS + at.USUAL], unit))
        self._log("step in records", step / max(state[at.STEP_PEAKS + at.RECORD], unit))
        self._log("roughness", state[at.ROUGHNESS] / unit)
        self._log("roughness ahead", median3(abs(first), abs(second), abs(third)) / unit)
        self._put("zigzag", tuning.MOST_SCALES * state[at.ZIGZAG])
        away = way * shortest(scene.x - state[at.LAST_ESTIMATE], turn)
        size = abs(away) + unit
        self._log("from last estimate", away / unit)
        self._log("from last estimate in swings", tuning.MOST_SCALES * away / max(state[at.SWING], unit))
        self._put("share of the step before", clip(way * scene.last_step / size, 2.0))
        self._put("onward share after one", clip(first / size, 2.0))
        self._put("onward share after two", clip((first + second) / size, 2.0))
        self._put("onward share after three", clip((first + second + third) / size, 2.0))
        around = abs(scene.older_step) + abs(scene.last_step) + abs(first) + abs(second) + abs(third)
        self._put("sharpness", abs(step) / (abs(step) + around + unit))

    def _levels(self, state: Floats, scene: Scene, traits: Traits, way: float, fast: float, mid: float) -> None:
        x, unit = scene.x, scene.unit
        swing, mid_scale = max(state[at.SWING], unit), max(state[at.MID_SCALE], unit)
        self._log("fast move", fast / max(state[at.FAST_SCALE], unit))
        self._log("mid move", mid / mid_scale)
        self._log("mid move in daily peaks", mid / max(state[at.MOVE_PEAKS + at.USUAL], unit))
        self._log("mid move in records", mid / max(state[at.MOVE_PEAKS + at.RECORD], unit))
        self._log("usual move at this hour", way * state[at.HOURLY_MOVE + hour_of(scene)] / mid_scale)
        self._log("slow move", way * shortest(x - state[at.SLOW_LEVEL], traits.turn) / swing)
        self._log("hours on this side", way * state[at.SIDE_SECONDS] / HOUR)
        lowest, highest = state[at.LOWEST], state[at.HIGHEST]
        span = max(highest - lowest, unit)
        self._log("beyond the range", (x - highest if way > 0.0 else lowest - x) / span)
        self._log("steps below the highest", abs(highest_seen(state) - x) / unit)
        self._log("steps above the lowest", abs(x - lowest_seen(state)) / unit)
        self._log("swing", swing / unit)
        self._log("daily peak step", state[at.STEP_PEAKS + at.USUAL] / unit)
        self._log("range in swings", span / swing)
        has_zero = 1.0 if traits.flags & can.HAS_ZERO else 0.0
        level, floor = abs(state[at.MID_LEVEL]), tuning.DARK * span
        self._put("ratio to the mid level", has_zero * way * math.log((abs(x) + floor) / (level + floor)))
        self._log("level in swings", has_zero * level / swing)
        self._log("slow level in mid levels", has_zero * abs(state[at.SLOW_LEVEL]) / (level + floor))
        self._log(
            "from last estimate in levels",
            has_zero * way * (x - state[at.LAST_ESTIMATE]) / (tuning.FAINT * level + unit),
        )
        self._put("their growth", has_zero * way * scene.consensus[vote.GROWTH])
        self._put("resting", 1.0 if scene.is_resting else 0.0)
        self._put("impossible", 1.0 if scene.flaw or overshoot(x, traits) > 0.0 else 0.0)

    def _runs(self, state: Floats, scene: Scene) -> None:
        run = scene.run
        self._log("run", run)
        self._log("run's surprise", surprise(state, run))
        self._log("run in daily peaks", run / (state[at.RUN_PEAKS + at.USUAL] + 1.0))
        self._log("run in records", run / (max(state[at.RUN_PEAKS], state[at.RUN_PEAKS + at.RECORD]) + 1.0))
        self._put("repeats", state[at.REPEATS])
        self._put("repeats before the run", state[at.REPEATS_BEFORE_RUN])
        self._log("roughness before the run", state[at.ROUGHNESS_BEFORE_RUN] / scene.unit)
        self._log("neighbours' travel in the run", tuning.MOST_SCALES * abs(state[at.TRAVEL]))

    def _residuals(self, state: Floats, scene: Scene, way: float) -> None:
        unit, said = scene.unit, scene.consensus
        swing, fast_scale = max(state[at.SWING], unit), max(state[at.FAST_RESIDUAL_SCALE], unit)
        mid_scale, slow_scale = max(state[at.MID_RESIDUAL_SCALE], unit), max(state[at.SLOW_RESIDUAL_SCALE], unit)
        mid, slow = way * said[vote.MID_RESIDUAL], way * said[vote.SLOW_RESIDUAL]
        self._log("fast residual", way * said[vote.FAST_RESIDUAL] / fast_scale)
        self._log("residual ahead", way * said[vote.AHEAD_RESIDUAL] / fast_scale)
        self._log("mid residual", mid / mid_scale)
        self._log("mid residual in daily peaks", mid / max(state[at.RESIDUAL_PEAKS + at.USUAL], unit))
        self._log("mid residual in records", mid / max(state[at.RESIDUAL_PEAKS + at.RECORD], unit))
        self._log("mid residual in swings", tuning.MOST_SCALES * mid / swing)
        self._log("slow residual", slow / slow_scale)
        self._log("slow residual in swings", tuning.MOST_SCALES * slow / swing)
        self._log("usual residual at this hour", way * state[at.HOURLY_RESIDUAL + hour_of(scene)] / slow_scale)
        self._log("residual scale in moves", tuning.MOST_SCALES * mid_scale / max(state[at.MID_SCALE], unit))
        # Near 1 if the step led away from the neighbours, and near −1 if it led back.
        size = abs(scene.step) + unit
        self._put("mid parting", clip((abs(mid) - abs(state[at.LAST_MID_RESIDUAL])) / size, 1.0))
        self._put("slow parting", clip((abs(slow) - abs(state[at.LAST_SLOW_RESIDUAL])) / size, 1.0))

    def _neighbours(self, state: Floats, scene: Scene, way: float) -> None:
        unit, said, votes = scene.unit, scene.consensus, scene.votes
        heard = 1.0 if scene.voters else 0.0
        # The one or two most on our side. At an event's edge they are all that a node has.
        least: float = LARGEST
        fast = second_fast = mid = second_mid = slow = second_slow = -LARGEST
        scatter = 0.0
        end: i64 = scene.voters * vote.VOTE_SIZE
        for row in range(0, end, vote.VOTE_SIZE):
            least = min(least, way * votes[row + vote.MID_RESIDUAL] / votes[row + vote.SPREAD])
            scatter += abs(votes[row + vote.VALUE] - said[vote.VALUE])
            move = max(way * votes[row + vote.OWN_FAST_MOVE], way * votes[row + vote.OWN_AHEAD_MOVE])
            fast, second_fast = max(fast, move), median3(fast, second_fast, move)
            move = way * votes[row + vote.OWN_MID_MOVE]
            mid, second_mid = max(mid, move), median3(mid, second_mid, move)
            move = way * votes[row + vote.OWN_SLOW_MOVE]
            slow, second_slow = max(slow, move), median3(slow, second_slow, move)
        several = 1.0 if scene.voters > 1 else 0.0
        self._log("voters", float(scene.voters))
        self._log("their step", way * said[vote.STEP] / unit)
        self._log("their fast move", way * said[vote.FAST_MOVE] / max(state[at.FAST_SCALE], unit))
        self._log("their mid move", way * said[vote.MID_MOVE] / max(state[at.MID_SCALE], unit))
        self._log("least residual", heard * least)
        self._log("largest fast move our way", heard * fast)
        self._log("second fast move our way", several * second_fast)
        self._log("second mid move our way", several * second_mid)
        self._log("largest slow move our way", heard * slow)
        self._log("second slow move our way", several * second_slow)
        self._log("discord", scene.discord)
        self._put("share jumped", scene.jumped)
        self._put("share rough", scene.rough)
        self._put("share frozen", scene.frozen)
        self._put("share faulty", scene.faulty)
        self._put("correlation", min(scene.correlation, 1.0))
        self._put("we follow", min(scene.we_follow, 2.0))
        self._put("it follows", min(scene.it_follows, 2.0))
        # These use nothing learned of the pair, and so show a fault that was there from the start.
        self._put("raw distance from the nearest", scene.raw_distance)
        self._put("raw distance beyond its least", scene.raw_distance - state[at.LEAST_RAW_DISTANCE])
        spread = scatter / max(scene.voters, 1) + said[vote.SWING] + TINY
        self._log("raw distance", heard * way * (scene.x - said[vote.VALUE]) / spread)
        ours, instead = abs(scene.x - said[vote.VALUE]), abs(state[at.LAST_ESTIMATE] - said[vote.VALUE])
        self._put("raw parting", heard * (ours - instead) / (ours + instead + spread))
        self._log(
            "our moves in theirs",
            heard * max(state[at.FAST_SCALE], state[at.ROUGHNESS]) / (said[vote.FAST_SCALE] + TINY),
        )

    def _story(self, state: Floats, scene: Scene, way: float, turn: float) -> None:
        unit, label = scene.unit, state[at.LABEL]
        scale = max(state[at.MID_RESIDUAL_SCALE] if scene.voters else state[at.MID_SCALE], unit)
        self._log("readings in error", state[at.LABEL_AGE] + 1.0 if label == labels.ERROR else 0.0)
        self._log("readings suspect", state[at.LABEL_AGE] + 1.0 if label == labels.SUSPECT else 0.0)
        self._log("nearness of the last error", tuning.LEARNING_READINGS / (state[at.SINCE_ERROR] + 1.0))
        self._log("jumps in this error", way * (state[at.JUMPS] + scene.jump) / scale)
        self._log("jumps let pass", way * state[at.OLD_JUMPS] / scale)
        rejected = abs(shortest(scene.x - state[at.LAST_REJECTED], turn))
        accepted = abs(shortest(scene.x - state[at.LAST_ESTIMATE], turn))
        is_recent = state[at.SINCE_ERROR] < tuning.LONGEST_DAY
        self._put("likeness to the last error", accepted / (accepted + rejected + unit) if is_recent else 0.0)

    def _context(self, state: Floats, scene: Scene, siblings: Siblings, traits: Traits) -> None:
        self._log("period", state[at.PERIOD])
        self._log("gap", scene.gap - 1.0)
        self._log("gap ahead", scene.gap_ahead - 1.0 if scene.readings_ahead == tuning.LOOK_AHEAD else -1.0)
        self._log("periods since last asked", state[at.ELAPSED] - 1.0)
        self._log("days learned", min(state[at.LEARNED] / day_length(state), tuning.LONG_TERM_DAYS))
        self._put("few moves seen", tuning.VOTES_AFTER / (state[at.MOVES] + tuning.VOTES_AFTER))
        self._log("siblings' jolt", siblings.jolt)
        self._log("siblings' upset", siblings.upset)
        self._log("siblings' shortest run", siblings.run)
        self._put("share of siblings in error", siblings.errors / max(siblings.count, 1.0))
        flags = traits.flags
        self._log("its thermometer's error", siblings.thermometer_error if flags & can.COMPENSATED else 0.0)
        self._put("inert", 1.0 if flags & can.INERT else 0.0)
        self._put("uniform", 1.0 if flags & can.UNIFORM else 0.0)
        self._put("switches", 1.0 if flags & can.SWITCHES else 0.0)
        self._put("bursts", 1.0 if flags & can.BURSTS else 0.0)
        self._put("leaps", 1.0 if flags & can.LEAPS else 0.0)
        self._put("holds", 1.0 if flags & can.HOLDS else 0.0)
        self._put("rests", 1.0 if flags & can.RESTS else 0.0)
        self._put("saturates", 1.0 if flags & can.SATURATES else 0.0)
        self._put("has zero", 1.0 if flags & can.HAS_ZERO else 0.0)
        self._put("compensated", 1.0 if flags & can.COMPENSATED else 0.0)
        self._put("circular", 1.0 if traits.turn else 0.0)


def figure_names() -> list[str]:
    figures, scene = Figures(), Scene()
    names: list[str] = []
    figures.names, scene.unit = names, 1.0
    figures.fill(zeros(at.STATE_SIZE), scene, Siblings(), Traits())
    return names
