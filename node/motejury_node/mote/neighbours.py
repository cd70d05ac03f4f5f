"""A series on a mote: the kernel, with a fixed number of slots for the neighbours that the radio brings."""

from typing import Final

from motejury_node.detector.kernel import slots as at
from motejury_node.detector.kernel import tuning
from motejury_node.detector.kernel.arrays import zeros
from motejury_node.detector.kernel.beacon import Beacon, channel_key, is_gone
from motejury_node.detector.kernel.floats import clear
from motejury_node.detector.kernel.judge import Model
from motejury_node.detector.kernel.links import worst_predictor
from motejury_node.detector.kernel.series import Series
from motejury_node.detector.kernel.traits import Traits

DAY_SECONDS: Final = 86_400
UNKNOWN: Final = -1.0  # as a distance
SPARE: Final = tuning.NEIGHBOURS  # the slot after the neighbours', whose node may take a place at the next review


class MoteSeries(Series):
    """Everything is allocated at the start: a small heap soon has no large gap left."""

    def __init__(self, name: str, traits: Traits, model: Model, siblings: list[Series]) -> None:
        super().__init__(traits, model, siblings)
        self.name, self.key = name, channel_key(name)
        self.last = 0
        self.is_silent = False
        self.since_review = 0
        self.links = zeros(SPARE * at.LINK_SIZE)
        self.beacons = [Beacon("") for _ in range(SPARE + 1)]
        self.distances = zeros(SPARE + 1)
        # How far each one's clock is ahead of ours, and what its last packet made of that, if something else.
        self.leads = [0] * (SPARE + 1)
        self.odd_leads: list[int | None] = [None] * (SPARE + 1)

    def hear(self, node: str, distance: float, time: int, value: float, state: int) -> None:
        slot = self._slot_of(node, distance)
        if slot < 0:
            return
        self.distances[slot] = distance
        # Clocks that were never set, or start again, are brought into line. One stray packet moves nothing.
        lead, odd_lead, slack = (
            time - self.last,
            self.odd_leads[slot],
            tuning.MOST_SCALES * self.state[at.LONGEST_PAUSE],
        )
        if slack and not self.is_silent and abs(lead - self.leads[slot]) > slack:
            if odd_lead is None or abs(lead - odd_lead) > slack:
                self.odd_leads[slot] = lead
                return
            self.leads[slot] = lead
        self.odd_leads[slot] = None
        day, second = divmod(time - self.leads[slot], DAY_SECONDS)
        self.beacons[slot].add(float(day), float(second), value, state)

    def _slot_of(self, node: str, distance: float) -> int:
        nodes = [beacon.node for beacon in self.beacons]
        if node in nodes:
            return nodes.index(node)
        if nodes[SPARE] and not 0.0 <= distance < self.distances[SPARE]:
            return -1
        slot = SPARE if nodes[SPARE] else nodes.index("")
        beacon = self.beacons[slot]
        clear(beacon.summaries, 0, len(beacon.summaries))
        beacon.node, self.leads[slot], self.odd_leads[slot] = node, 0, None
        return slot

    def review(self) -> None:
        """For each reading. The spare takes the place of one that is gone, further away, or the worst predictor."""
        self.since_review = (self.since_review + 1) % tuning.REVIEW_EVERY
        if self.since_review % tuning.REVIEW_AFTER_CHANGE:
            return
        beacons = self.beacons
        if beacons[SPARE].node:
            slot = self._least_useful()
            if slot < SPARE:
                beacons[slot], beacons[SPARE] = beacons[SPARE], beacons[slot]
                self.distances[slot], self.leads[slot] = self.distances[SPARE], self.leads[SPARE]
                clear(self.links, slot * at.LINK_SIZE, at.LINK_SIZE)
            beacons[SPARE].node = ""
        self.neighbours = [beacon for beacon in beacons if beacon.node]

    def _least_useful(self) -> int:
        day, second = divmod(self.last, DAY_SECONDS)
        for slot, beacon in enumerate(self.beacons):
            if is_gone(beacon.summaries, float(day), float(second), self.state[at.PERIOD]):
                return slot
        distances = list(self.distances)
        if min(distances) >= 0.0:
            return SPARE if distances[SPARE] == max(distances) else distances.index(max(distances))
        return SPARE if self.since_review else worst_predictor(self.links)
