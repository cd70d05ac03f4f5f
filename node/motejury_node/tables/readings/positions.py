"""Where the nodes are, from the latitude and longitude beside their readings."""

import numpy as np
from numpy.typing import NDArray

from motejury_node.detector.records import Place
from motejury_node.tables.problems import NeedsOptionError
from motejury_node.tables.readings.values import NO_SERIES
from motejury_node.tables.sheet import Block, Sheet
from motejury_node.tables.sources import some

# About 200 m: more than a satellite fix wanders.
_STILL_DEGREES = 0.002


class Positions:
    """Gathers the least and greatest latitude and longitude of each series, over the files of a recording."""

    def __init__(self) -> None:
        self._corners: dict[int, list[float]] = {}

    def add(self, sheet: Sheet, block: Block, columns: tuple[int, int], series: NDArray[np.int32]) -> None:
        """`series` holds one series of each row's node."""
        fixes = set(zip(series.tolist(), *(block.columns[column] for column in columns), strict=True))
        numbers, *cells = zip(*fixes, strict=True)
        try:
            lats, lons = map(sheet.numbers.parse_all, cells)
        except NeedsOptionError as error:
            raise error.at(sheet.name) from None
        for number, lat, lon in zip(numbers, lats, lons, strict=True):
            # A receiver with no fix writes 0, 0. Missing values and text fail the comparisons.
            if number != NO_SERIES and abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon):
                south, west, north, east = self._corners.get(number, (lat, lon, lat, lon))
                self._corners[number] = [min(south, lat), min(west, lon), max(north, lat), max(east, lon)]

    def finish(self, series_names: list[tuple[str, str]]) -> tuple[dict[str, Place], list[str]]:
        """The places of the nodes that stay put, and notes."""
        corners: dict[str, list[float]] = {}
        for number, box in self._corners.items():
            corners.setdefault(series_names[number][0], []).extend(box)
        places = {}
        for node, box in corners.items():
            south, north, west, east = min(box[::2]), max(box[::2]), min(box[1::2]), max(box[1::2])
            if max(north - south, east - west) <= _STILL_DEGREES:
                places[node] = Place(lat=(south + north) / 2, lon=(west + east) / 2)
        notes = ["took the nodes' positions from the readings (--nodes changes that)"] if places else []
        if unplaced := sorted({node for node, _ in series_names} - set(places)):
            notes.append(f"no fixed latitude and longitude for {some(unplaced)}")
        return places, notes
