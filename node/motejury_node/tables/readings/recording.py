"""A recording in memory, at 20 bytes a value."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from motejury_node.detector.records import Place

# Sorting a window at a time keeps the memory that it needs small.
_WINDOW = 1 << 18


@dataclass(frozen=True)
class Chunk:
    """The arguments of Detector.replay. `position` counts the values up to this chunk's end."""

    times: list[float]
    nodes: list[str]
    channels: list[str]
    values: list[float]
    position: int


class Readings:
    """Values in order of time, node and channel, so that the order of a file's rows and columns changes nothing.

    `series` indexes `series_names`, which are (node, channel) pairs. The arrays are taken over and sorted in place.
    `places` holds the positions that the files themselves give, if they were asked for.
    """

    def __init__(
        self,
        times: NDArray[np.float64],
        series: NDArray[np.int32],
        values: NDArray[np.float64],
        series_names: list[tuple[str, str]],
        notes: list[str],
        places: dict[str, Place],
    ) -> None:
        self.places = places
        self.times, self.series, self.values, self.notes = times, series, values, notes
        used = np.zeros(len(series_names), bool)
        used[series] = True
        by_name = sorted(np.flatnonzero(used).tolist(), key=series_names.__getitem__)
        ranks = np.zeros(len(series_names), np.int32)
        ranks[by_name] = np.arange(len(by_name))
        self.series_names = [series_names[index] for index in by_name]
        self.nodes = sorted({node for node, _ in self.series_names})
        self.channels = sorted({channel for _, channel in self.series_names})
        self._sort(ranks)

    def __len__(self) -> int:
        return len(self.times)

    def chunks(self, start: int = 0, size: int = 20_000) -> Iterator[Chunk]:
        nodes, channels = np.array(self.series_names, object).reshape(-1, 2).T
        for first in range(start, len(self), size):
            part = slice(first, min(first + size, len(self)))
            series = self.series[part]
            times, values = self.times[part].tolist(), self.values[part].tolist()
            yield Chunk(times, nodes[series].tolist(), channels[series].tolist(), values, part.stop)

    def fingerprint(self, position: int) -> str:
        """Of the first `position` values, so it still matches after later rows are added to the file."""
        digest = blake2b(self.times[:position].data, digest_size=16)
        digest.update(self.values[:position].data)
        names = b"".join(blake2b("\0".join(name).encode(), digest_size=4).digest() for name in self.series_names)
        digest.update(np.frombuffer(names, np.uint32)[self.series[:position]].data)
        return digest.hexdigest()

    def _sort(self, ranks: NDArray[np.int32]) -> None:
        if (self.times[1:] < self.times[:-1]).any():
            self._reorder(slice(None), np.argsort(self.times, kind="stable"))
        first = 0
        while first < len(self):
            last_time = self.times[min(first + _WINDOW, len(self)) - 1]
            window = slice(first, int(np.searchsorted(self.times, last_time, "right")))
            times = self.times[window]
            self.series[window] = ranks[self.series[window]]
            keys = np.cumsum(np.diff(times, prepend=times[0]) > 0) * len(ranks) + self.series[window]
            self._reorder(window, np.argsort(keys, kind="stable"))
            first = window.stop

    def _reorder(self, part: slice, order: NDArray[np.intp]) -> None:
        for array in (self.times, self.series, self.values):
            array[part] = array[part][order]
