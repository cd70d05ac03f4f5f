"""Where the nodes are, from the coordinates beside their readings."""

import math

import numpy as np
from numpy.typing import NDArray

from motejury_node.detector.records import Place
from motejury_node.tables.problems import NeedsOptionError
from motejury_node.tables.readings.position_columns import PositionColumns
from motejury_node.tables.readings.values import NO_SERIES
from motejury_node.tables.sheet import Block, Sheet
from motejury_node.tables.sources import some

# About 200 m: more than a satellite fix wanders.
_STILL_DEGREES = 0.002
_STILL_METRES = 10.0


class Positions:
    """Gathers the least and greatest coordinates of each series, over the files of a recording."""

    def __init__(self) -> None:
        self._corners: dict[bool, dict[int, list[float]]] = {}  # by whether they are degrees

    def add(self, sheet: Sheet, block: Block, place: PositionColumns, series: NDArray[np.int32]) -> None:
        """`series` holds one series of each row's node."""
        corners = self._corners.setdefault(place.in_degrees, {})
        fixes = set(zip(series.tolist(), *(block.columns[column] for column in place.columns), strict=True))
        numbers, *cells = zip(*fixes, strict=True)
        try:
            firsts, seconds = map(sheet.numbers.parse_all, cells)
        except NeedsOptionError as error:
            raise error.at(sheet.name) from None
        for number, a, b in zip(numbers, firsts, seconds, strict=True):
            # A receiver with no fix writes 0, 0. Missing values and text fail either test.
            is_fix = (abs(a) <= 90 and abs(b) <= 180 and (a or b)) if place.in_degrees else math.isfinite(a + b)
            if number != NO_SERIES and is_fix:
                low_a, low_b, high_a, high_b = corners.get(number, (a, b, a, b))
                corners[number] = [min(low_a, a), min(low_b, b), max(high_a, a), max(high_b, b)]

    def finish(self, series_names: list[tuple[str, str]]) -> tuple[dict[str, Place], list[str]]:
        """The places of the nodes that stay put, and notes."""
        if not self._corners:
            return {}, []
        # No distance can be told between degrees and metres, so one kind serves the whole recording.
        in_degrees = max(self._corners, key=lambda kind: (len(self._corners[kind]), kind))
        corners: dict[str, list[float]] = {}
        for number, box in self._corners[in_degrees].items():
            corners.setdefault(series_names[number][0], []).extend(box)
        places = {}
        for node, box in corners.items():
            low_a, high_a, low_b, high_b = min(box[::2]), max(box[::2]), min(box[1::2]), max(box[1::2])
            if max(high_a - low_a, high_b - low_b) <= (_STILL_DEGREES if in_degrees else _STILL_METRES):
                a, b = (low_a + high_a) / 2, (low_b + high_b) / 2
                places[node] = Place(lat=a, lon=b) if in_degrees else Place(x=a, y=b)
        notes = ["took the nodes' positions from the readings (--nodes changes that)"] if places else []
        if unplaced := sorted({node for node, _ in series_names} - set(places)):
            notes.append(f"no fixed {'latitude and longitude' if in_degrees else 'x and y'} for {some(unplaced)}")
        return places, notes
