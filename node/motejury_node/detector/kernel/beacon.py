"""A series as its neighbours see it: its last few summaries."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from motejury_node.detector.kernel import tuning
from motejury_node.detector.kernel.arrays import Floats, zeros
from motejury_node.detector.kernel.floats import DAY

# A summary's state bits.
JUMPED: Final = 1  # this reading came with an unusually large step
FROZEN: Final = 2  # the value has repeated for unusually long
FAULTY: Final = 4  # leave me out
ROUGH: Final = 8  # the last few steps were larger than usual

# Slots of a beacon. Summaries follow, newest first: enough for every reading that a neighbour may be ahead.
BASE_DAY: Final = 0
LONGEST_PAUSE: Final = 1
HEARD: Final = 2
NEWEST: Final = 3
# Slots of a summary.
TIME: Final = 0  # seconds from the base day
VALUE: Final = 1
STATE: Final = 2
SUMMARY_SIZE: Final = 3
OLDEST: Final = NEWEST + SUMMARY_SIZE * (tuning.LOOK_AHEAD + 1)


@mypyc_attr(acyclic=True)
class Beacon:
    def __init__(self, node: str) -> None:
        self.node = node
        self.hosted = False
        self.summaries = zeros(OLDEST + SUMMARY_SIZE)

    def add(self, day: float, second: float, value: float, state: int) -> None:
        kept = self.summaries
        shift = (day - kept[BASE_DAY]) * DAY
        pause, longest = second + shift - kept[NEWEST + TIME], kept[LONGEST_PAUSE]
        if kept[HEARD]:
            if -tuning.MOST_SCALES * longest < pause < 0.0 or (pause == 0.0 and value == kept[NEWEST + VALUE]):
                return  # overtaken or repeated; a longer way back means that the clock was reset
            if kept[HEARD] > tuning.VOTES_AFTER and longest:
                pause = min(pause, tuning.SILENT_PAUSES * longest)
            kept[LONGEST_PAUSE] = max(longest * (1.0 - tuning.MID_RATE), pause)
        slot: i64 = OLDEST
        while slot >= NEWEST:
            if slot > NEWEST and kept[HEARD]:
                kept[slot + TIME] = kept[slot - SUMMARY_SIZE + TIME] - shift
                kept[slot + VALUE] = kept[slot - SUMMARY_SIZE + VALUE]
                kept[slot + STATE] = kept[slot - SUMMARY_SIZE + STATE]
            else:
                kept[slot + TIME], kept[slot + VALUE], kept[slot + STATE] = second, value, float(state)
            slot -= SUMMARY_SIZE
        kept[BASE_DAY] = day
        kept[HEARD] += 1.0


def channel_key(name: str) -> int:
    """CRC-16/XMODEM of the name in lower case, which MicroPython does not have built in."""
    key = 0
    for byte in name.lower().encode():
        key ^= byte << 8
        for _ in range(8):
            key = (key << 1 ^ (0x1021 if key & 0x8000 else 0)) & 0xFFFF
    return key


def is_gone(summaries: Floats, day: float, second: float, period: float) -> bool:
    age = (day - summaries[BASE_DAY]) * DAY + second - summaries[NEWEST + TIME]
    return summaries[HEARD] > 0.0 and age > tuning.GONE * patience(summaries, period)


def in_force(summaries: Floats, time: float) -> i64:
    """The slot of the summary in force at this time, or else of the oldest."""
    slot: i64 = NEWEST
    while slot < OLDEST and summaries[slot + TIME] > time:
        slot += SUMMARY_SIZE
    return slot


def patience(summaries: Floats, period: float) -> float:
    """For how many seconds a summary stands, to a listener with this period."""
    return tuning.STALE * max(summaries[LONGEST_PAUSE], tuning.HEARTBEAT * period)
