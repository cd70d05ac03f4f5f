"""Which of a roster's nodes a series takes for its neighbours."""

from motejury_node.detector.kernel import beacon as heard
from motejury_node.detector.kernel.beacon import Beacon
from motejury_node.detector.kernel.tuning import NEIGHBOURS
from motejury_node.detector.roster import Roster


def is_gone(beacon: Beacon, time: float, period: float) -> bool:
    return heard.is_gone(beacon.summaries, 0.0, time, period)


def nearest(roster: Roster, node: str, time: float, period: float) -> list[Beacon]:
    """One that is long gone makes way for the next, if there is one."""
    found = roster.nearest(node, NEIGHBOURS)
    gone = [beacon for beacon in found if is_gone(beacon, time, period)]
    if gone:
        further = roster.nearest(node, 2 * NEIGHBOURS)
        found = [beacon for beacon in further if not is_gone(beacon, time, period)] + gone
    return found[:NEIGHBOURS]


def filled_up(roster: Roster, node: str, chosen: list[Beacon], turn: int) -> tuple[list[Beacon], int]:
    """Without positions, free places go to the nodes heard, in turn. Returns the turn that was reached too."""
    chosen = chosen.copy()
    while len(chosen) < min(len(roster.beacons) - 1, NEIGHBOURS):
        turn += 1
        beacon = roster.heard(turn)
        if beacon.node != node and beacon not in chosen:
            chosen.append(beacon)
    return chosen, turn
