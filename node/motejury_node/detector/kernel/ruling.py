"""When the judge is asked, and how its odds become a label."""

from motejury_node.detector.kernel import judge as output
from motejury_node.detector.kernel import labels, past, rules, tuning
from motejury_node.detector.kernel import scene as vote
from motejury_node.detector.kernel import slots as at
from motejury_node.detector.kernel.arrays import Floats
from motejury_node.detector.kernel.floats import shortest
from motejury_node.detector.kernel.judge import Judge, sigmoid
from motejury_node.detector.kernel.scene import Scene
from motejury_node.detector.kernel.traits import Traits


def is_in_lasting_error(state: Floats) -> bool:
    """Whether a fault is under way that the next reading is likely to share."""
    return state[at.LABEL] == labels.ERROR and state[at.KIND] != labels.SPIKE and state[at.KIND] != labels.RANGE


def needs_judge(state: Floats, scene: Scene, turn: float) -> bool:
    """Most readings are calm, and so normal at once."""
    reach = tuning.STIR * scene.unit
    move = abs(shortest(scene.x + scene.next_step - state[at.FAST_LEVEL], turn))
    if (
        abs(scene.second_step if scene.second_step else scene.step) > reach
        or move > max(reach, tuning.STIR * state[at.FAST_SCALE])
        or (
            scene.run > state[at.RUN_PEAKS + at.USUAL]
            and past.surprise(state, scene.run) > tuning.STIR
            and not scene.is_resting
        )
    ):
        state[at.AWAKE] = tuning.AWAKE_READINGS
    if state[at.AWAKE]:
        state[at.AWAKE] -= 1.0
        return True
    # A fault that comes and goes may have taught the scales to let it pass.
    is_wary = state[at.LABEL] != labels.NORMAL or state[at.SINCE_ERROR] < 2.0 * tuning.DOZE_READINGS
    return is_wary or scene.flaw != 0 or state[at.ELAPSED] >= tuning.DOZE_READINGS


def rule_unweighed(state: Floats, scene: Scene) -> bool:
    """Give the label of an impossible value or of a series that is still learning. False for any other reading."""
    if scene.flaw:
        scene.label, scene.kind, scene.score = labels.ERROR, labels.RANGE, 1.0
    elif state[at.JUDGED] <= tuning.LEARNING_READINGS:
        scene.label = labels.UNCHECKED
    return scene.label != labels.NORMAL


def rule_counter(state: Floats, scene: Scene) -> None:
    estimate = rules.counter_estimate(state, scene)
    if rule_unweighed(state, scene):
        scene.estimate = estimate if scene.flaw else scene.x
    elif estimate != scene.x:
        scene.label, scene.kind, scene.score, scene.estimate = labels.ERROR, labels.SPIKE, 1.0, estimate
    elif rules.is_counter_leap(state, scene):
        scene.label, scene.kind, scene.score = labels.SUSPECT, labels.LOCAL, 0.5


def rule(state: Floats, scene: Scene, judge: Judge, traits: Traits) -> float:
    """Give the label of a reading that the judge has weighed, and return how far to learn from it."""
    if rule_unweighed(state, scene):
        if not scene.flaw:
            return 1.0
        judge.diagnose()  # for the estimate
        return 0.0
    if not state[at.MOVES] and not scene.step and 2.0 * state[at.JUDGED] < 3.0 * tuning.LEARNING_READINGS:
        return 1.0  # a new sensor that has not moved may only be waiting for something to measure
    odds, label = judge.odds, state[at.LABEL]
    error, apart, event = odds[output.ERROR], odds[output.APART], odds[output.EVENT]
    if not traits.uses_history:
        size = abs(scene.consensus[vote.MID_RESIDUAL]) / max(state[at.MID_RESIDUAL_SCALE], scene.unit)
        error, apart, event = size - tuning.SPATIAL_ONLY_SCALES, 2.0 * tuning.UNEASY, 2.0 * tuning.UNEASY
    if max(error, max(apart, event)) + traits.leaning > tuning.UNEASY:
        state[at.AWAKE] = max(state[at.AWAKE], 1.0)
    scene.score = sigmoid(error)
    if judge.is_overseen and traits.uses_history and rules.is_glitch(state, scene, traits):
        judge.diagnose()
        scene.label, scene.kind, scene.score = labels.ERROR, labels.SPIKE, max(scene.score, 0.5)
        return 0.0
    if error + traits.leaning > _error_threshold(state):
        kind = _likeliest_kind(judge)
        if judge.is_overseen and rules.is_let_go(kind, state, scene, traits):
            past.settle(state, scene)
        elif not (traits.uses_history and rules.could_be_real(kind, state, scene, traits)):
            scene.label, scene.kind = labels.ERROR, kind
            return 0.0
    doubt = apart + traits.leaning - tuning.SUSPECT_STARTS + (tuning.HYSTERESIS if label == labels.SUSPECT else 0.0)
    event += tuning.HYSTERESIS if label == labels.EVENT else 0.0
    is_new_event = label == labels.EVENT and state[at.LABEL_AGE] + 1.0 < tuning.LOOK_AHEAD
    if scene.voters and (is_new_event or event - tuning.EVENT_STARTS > max(doubt, 0.0)):
        scene.label = labels.EVENT
    elif doubt > 0.0:
        # A value that has stood still has not changed, here or anywhere.
        scene.label, scene.kind = (
            labels.SUSPECT,
            0 if scene.run > tuning.STIR and _likeliest_kind(judge) == labels.STUCK else labels.LOCAL,
        )
    return max(tuning.LEAST_TRUST, 1.0 - sigmoid(max(apart, event)))


def _error_threshold(state: Floats) -> float:
    if is_in_lasting_error(state):
        return tuning.ERROR_ENDS
    has_lasted = state[at.LABEL] == labels.SUSPECT and state[at.LABEL_AGE] > tuning.DOZE_READINGS
    return tuning.SUSPECT_TURNS_ERROR if has_lasted and state[at.KIND] == labels.LOCAL else tuning.ERROR_STARTS


def _likeliest_kind(judge: Judge) -> int:
    judge.diagnose()
    odds, best = judge.odds, output.KINDS
    for slot in range(output.KINDS, output.ESTIMATES):
        if odds[slot] > odds[best]:
            best = slot
    return labels.SPIKE + best - output.KINDS


def stand(state: Floats, scene: Scene) -> None:
    """Make the scene's verdict the one in force."""
    if scene.label == state[at.LABEL]:
        state[at.LABEL_AGE] += 1.0
    else:
        state[at.LABEL], state[at.LABEL_AGE], state[at.LEVEL_BEFORE] = float(scene.label), 0.0, state[at.FAST_LEVEL]
    state[at.KIND] = float(scene.kind)
    state[at.SINCE_ERROR] = 0.0 if scene.label == labels.ERROR else min(state[at.SINCE_ERROR] + 1.0, tuning.LONGEST_DAY)
