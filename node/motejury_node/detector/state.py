"""Everything that one series remembers. Its size is fixed."""

from typing import Final

from mypy_extensions import mypyc_attr

from motejury_node.detector.habits import Habits
from motejury_node.detector.records import EVENT, NORMAL, SPIKE, UNCHECKED
from motejury_node.detector.rhythm import Rhythm
from motejury_node.detector.tracks import Jump, Stray, Texture
from motejury_node.detector.window import Frame, Window, side

CERTAIN: Final = 9.0  # as log odds


@mypyc_attr(acyclic=True)
class Standing:
    """The verdict in force, and what is needed to tell when it ends."""

    def __init__(self) -> None:
        self.label: str = UNCHECKED
        self.kind = ""
        self.age = 0
        self.fault_odds = -CERTAIN
        self.doubt = 0.0  # the sum of the odds, while they are against the sensor but not yet enough
        self.untrusted = False  # in error, or it would be but for the node's other channels
        self.side = 0.0  # above or below the neighbours, on the whole, during the error
        self.farthest = 0.0  # from the neighbours, during the error
        self.forgiven = 0.0  # the same for an error that eased away, as real faults seldom do
        self.since_error = 99
        self.since_event = 99
        self.level_before_event = 0.0
        self.slow_before_event = 0.0
        self.event_share = 0.0
        self.last_good = 0.0
        self.last_good_mid = 0.0
        self.since_good = 0
        self.holds_for = 0  # readings, before the judge need be asked again
        # For the node's other channels to see: how unusual the newest readings are, and their repeats.
        self.upset = 0.0
        self.jolt = 0.0
        self.run = 0

    def is_lasting(self) -> bool:
        """Whether a fault is under way that the next reading is likely to share."""
        return self.untrusted and self.kind != SPIKE


class State:
    def __init__(self) -> None:
        self.window = Window()
        self.habits = Habits()
        self.jump = Jump()
        self.stray = Stray()
        self.texture = Texture()
        self.standing = Standing()
        self.rhythm = Rhythm()
        # The most that any of the node's other channels shows, and the shortest run among them.
        self.sibling_upset = 0.0
        self.sibling_jolt = 0.0
        self.sibling_run = -1
        self.sibling_untrusted = False

    def stand(self, frame: Frame, label: str, kind: str, odds: float, untrusted: bool) -> None:
        """Record this reading's verdict."""
        standing, view = self.standing, frame.view
        if label == standing.label:
            standing.age += 1
        else:
            standing.label, standing.age, standing.side = label, 0, 0.0
            if label == EVENT:
                standing.level_before_event = self.habits.fast_level
                standing.slow_before_event = frame.before.before.view.slow
            if untrusted:
                standing.farthest = 0.0
        standing.kind, standing.fault_odds, standing.untrusted, standing.doubt = kind, odds, untrusted, 0.0
        is_event = label == EVENT
        standing.event_share += 0.002 * ((1.0 if is_event else 0.0) - standing.event_share)
        standing.since_event = 0 if is_event else min(standing.since_event + 1, 99)
        standing.since_error = 0 if untrusted else min(standing.since_error + 1, 99)
        standing.forgiven *= 1.0 - 0.15 * self.rhythm.slow_rate()
        if untrusted:
            standing.farthest = max(standing.farthest, max(abs(view.mid), abs(view.slow)))
            way = side(view.mid if view.voters else frame.x - self.habits.mid_level, self.habits.unit)
            standing.side += max(0.15, 1.0 / (standing.age + 1)) * (way - standing.side)

    def stand_normal(self, frame: Frame) -> None:
        self.stand(frame, NORMAL, "", -CERTAIN, False)
