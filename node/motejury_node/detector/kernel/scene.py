"""What is known of the reading that is being judged. It is scratch: a detector's series all share one."""

from typing import Final

from motejury_node.detector.kernel import tuning
from motejury_node.detector.kernel.arrays import zeros

# What each voting neighbour says.
SPREAD: Final = 0
FAST_RESIDUAL: Final = 1
MID_RESIDUAL: Final = 2
SLOW_RESIDUAL: Final = 3
AHEAD_RESIDUAL: Final = 4
STEP: Final = 5  # their moves, in our unit
FAST_MOVE: Final = 6
MID_MOVE: Final = 7
OWN_FAST_MOVE: Final = 8  # and in their own scales
OWN_AHEAD_MOVE: Final = 9
OWN_MID_MOVE: Final = 10
OWN_SLOW_MOVE: Final = 11
OWN_STEP: Final = 12
VALUE: Final = 13  # as they sent it
FAST_SCALE: Final = 14
SWING: Final = 15
GROWTH: Final = 16  # from their mid level, from −1 to 1
VOTE_SIZE: Final = 17


class Scene:
    def __init__(self) -> None:
        self.day = 0.0
        self.second = 0.0
        self.value = 0.0
        self.flaw = 0
        self.gap = 0.0
        self.gap_ahead = 0.0
        self.seconds_ahead = 0.0  # to the second reading after it
        self.readings_ahead = 0
        self.x = 0.0
        self.unit = 0.0  # the usual step, and the floor of every other scale
        # The steps into the two readings before it, into it, and into the three after it.
        self.older_step = 0.0
        self.last_step = 0.0
        self.step = 0.0
        self.next_step = 0.0
        self.second_step = 0.0
        self.third_step = 0.0
        self.run = 0.0  # repeats, with those ahead
        self.is_resting = False
        self.jump = 0.0  # the step, if it was large and held

        self.votes = zeros(tuning.NEIGHBOURS * VOTE_SIZE)
        self.consensus = zeros(VOTE_SIZE)  # their weighted mean. With no voters, residuals are from its own levels
        self.voters = 0
        self.discord = 0.0
        self.raw_distance = 0.0  # the log of that from the nearest one's own value, in its swings
        # Shares of the neighbours.
        self.jumped = 0.0
        self.rough = 0.0
        self.frozen = 0.0
        self.faulty = 0.0
        # Of the closest neighbour by each measure.
        self.correlation = 0.0
        self.we_follow = 0.0  # the share of its quick moves that we make too
        self.it_follows = 0.0

        self.failing_siblings = 0.0  # the node's other channels that are in error

        # The verdict.
        self.label = 0
        self.kind = 0
        self.score = 0.0
        self.estimate = 0.0
        self.was_weighed = False  # by the judge; if not, the neighbours were not heard either
