"""Everything that one series remembers. Its size is fixed."""

from motejury_node.detector.habits import Habits
from motejury_node.detector.records import UNCHECKED
from motejury_node.detector.tracks import Jump, Stray, Texture
from motejury_node.detector.window import Window


class Standing:
    """The verdict in force, and what is needed to tell when it ends."""

    def __init__(self) -> None:
        self.label: str = UNCHECKED
        self.kind = ""
        self.age = 0
        self.fault_odds = -9.0  # log odds
        self.in_error = False
        self.untrusted = False  # in error, or it would be but for the node's other channels
        self.side = 0.0  # above or below the neighbours, on the whole, during the error
        self.since_error = 99
        self.since_event = 99
        self.level_before = 0.0
        self.last_good = 0.0
        self.last_good_mid = 0.0
        self.since_good = 0
        self.upset = 0.0  # how unusual the newest readings are, for the node's other channels to see


class State:
    def __init__(self) -> None:
        self.window = Window()
        self.habits = Habits()
        self.jump = Jump()
        self.stray = Stray()
        self.texture = Texture()
        self.standing = Standing()
