"""Everything that one series remembers. Its size is fixed."""

from motejury_node.detector.habits import Habits
from motejury_node.detector.records import UNCHECKED
from motejury_node.detector.rhythm import Rhythm
from motejury_node.detector.tracks import Jump, Stray, Texture
from motejury_node.detector.window import Window


class Standing:
    """The verdict in force, and what is needed to tell when it ends."""

    def __init__(self) -> None:
        self.label: str = UNCHECKED
        self.kind = ""
        self.age = 0
        self.fault_odds = -9.0  # log odds
        self.doubt = 0.0  # the sum of the odds, while they are against the sensor but not yet enough
        self.in_error = False
        self.untrusted = False  # in error, or it would be but for the node's other channels
        self.side = 0.0  # above or below the neighbours, on the whole, during the error
        self.farthest = 0.0  # from the neighbours, during the error
        self.forgiven = 0.0  # the same for an error that eased away, as real faults seldom do
        self.since_error = 99
        self.since_event = 99
        self.event_share = 0.0
        self.level_before = 0.0
        self.last_good = 0.0
        self.last_good_mid = 0.0
        self.since_good = 0
        self.holds_for = 0  # readings, before the judge need be asked again
        # For the node's other channels to see: how unusual the newest readings are, and their repeats.
        self.upset = 0.0
        self.run = 0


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
        self.sibling_run = -1
        self.sibling_untrusted = False
