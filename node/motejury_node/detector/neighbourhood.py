"""Which of a roster's nodes a series takes for its neighbours."""

from motejury_node.detector.kernel import beacon as heard
from motejury_node.detector.kernel import slots as at
from motejury_node.detector.kernel.beacon import Beacon
from motejury_node.detector.kernel.floats import DAY, LARGEST, Floats
from motejury_node.detector.kernel.tuning import GONE, NEIGHBOURS
from motejury_node.detector.roster import Roster


def is_gone(beacon: Beacon, time: float, period: float) -> bool:
    summaries = beacon.summaries
    last = summaries[heard.BASE_DAY] * DAY + summaries[heard.NEWEST + heard.TIME]
    return summaries[heard.HEARD] > 0.0 and time - last > GONE * heard.patience(summaries, period)


def nearest(roster: Roster, node: str, time: float, period: float) -> list[Beacon]:
    """One that is long gone makes way for the next, if there is one."""
    found = roster.nearest(node, NEIGHBOURS)
    gone = [beacon for beacon in found if is_gone(beacon, time, period)]
    if gone:
        further = roster.nearest(node, 2 * NEIGHBOURS)
        found = [beacon for beacon in further if not is_gone(beacon, time, period)] + gone
    return found[:NEIGHBOURS]


def worst_predictor(links: Floats) -> int:
    misfits = [
        links[link + at.SPREAD] if links[link + at.PRESENT] else LARGEST for link in range(0, len(links), at.LINK_SIZE)
    ]
    return misfits.index(max(misfits))


def filled_up(roster: Roster, node: str, chosen: list[Beacon], turn: int) -> tuple[list[Beacon], int]:
    """Without positions, free places go to the nodes heard, in turn. Returns the turn that was reached too."""
    chosen = chosen.copy()
    while len(chosen) < min(len(roster.beacons) - 1, NEIGHBOURS):
        turn += 1
        beacon = roster.heard(turn)
        if beacon.node != node and beacon not in chosen:
            chosen.append(beacon)
    return chosen, turn
