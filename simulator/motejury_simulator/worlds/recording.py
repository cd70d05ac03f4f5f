"""A network's readings on a grid of steps, with the truth about each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from motejury_node.detector.records import Place
from motejury_node.errors import UserError

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Chunk = tuple[list[float], list[str], list[str], list[float]]

WARM_UP = 100  # readings at the start of each series that random planting leaves alone and scoring skips


class Truth(IntEnum):
    NORMAL = 0
    ERROR = 1
    EVENT = 2
    FRINGE = 3  # an event's edge, or a change on one node: any label but `error` is right
    IGNORE = 4  # a fault too faint to count, such as the start of a drift
    OUTLIER = 5  # in labelled data only: `error`, `event` and `suspect` are all right


KINDS = ("", "spike", "stuck", "offset", "drift", "noise", "range", "local")


@dataclass(frozen=True)
class Episode:
    """One planted fault or event. `shape` is finer than a verdict's kind; steps run from `start` up to `stop`."""

    truth: Truth
    shape: str
    nodes: tuple[int, ...]
    channels: tuple[int, ...]
    start: int
    stop: int


@dataclass
class Recording:
    """Arrays are indexed [channel, step, node], and `times` [step, node]. NaN marks a reading that is missing.

    `clean` is what a sound sensor would have read, events included. `kind` indexes KINDS. Each node's times
    rise, and are filled in where it has no reading.
    """

    nodes: list[str]
    channels: list[str]
    places: dict[str, Place]
    period: float
    times: NDArray[np.float64]
    values: NDArray[np.float64]
    clean: NDArray[np.float64]
    truth: NDArray[np.int8]
    kind: NDArray[np.int8]
    episodes: list[Episode] = field(default_factory=list)

    @classmethod
    def sound(
        cls, places: dict[str, Place], channels: Sequence[str], period: float, times: Floats, values: Floats
    ) -> "Recording":
        """A recording with nothing planted in it yet."""
        truth, kind = np.zeros(values.shape, np.int8), np.zeros(values.shape, np.int8)
        return cls(list(places), list(channels), places, period, times, values, values.copy(), truth, kind)

    @property
    def steps(self) -> int:
        return len(self.times)

    def chunks(self, size: int = 50_000) -> Iterator[Chunk]:
        """Every reading in time order, at most `size` at once, as the lists that `Detector.replay` takes."""
        node_names, channel_names = np.array(self.nodes, object), np.array(self.channels, object)
        everyone = np.arange(len(self.nodes))
        stride = max(size // (len(self.nodes) * len(self.channels)), 1)
        done = np.zeros_like(everyone)
        for limit in [*self.times[stride::stride].min(axis=1), np.inf]:
            reached = self.steps_before(np.full(len(everyone), limit), everyone)
            counts = reached - done
            node = np.repeat(everyone, counts)
            step = np.arange(len(node)) + np.repeat(reached - np.cumsum(counts), counts)
            done = reached
            order = np.argsort(self.times[step, node], kind="stable")
            row, channel = np.nonzero(~np.isnan(self.values[:, step[order], node[order]].T))
            step, node = step[order[row]], node[order[row]]
            for first in range(0, len(row), size):
                c, s, n = (index[first : first + size] for index in (channel, step, node))
                yield (
                    self.times[s, n].tolist(),
                    node_names[n].tolist(),
                    channel_names[c].tolist(),
                    self.values[c, s, n].tolist(),
                )

    def locate(
        self, times: Sequence[float], nodes: Sequence[str], channels: Sequence[str]
    ) -> tuple[Indices, Indices, Indices]:
        """The [channel, step, node] index of each reading."""
        node, time = _numbered(nodes, self.nodes), np.asarray(times, float)
        step = np.minimum(self.steps_before(time, node), self.steps - 1)
        if len(strays := np.flatnonzero(self.times[step, node] != time)):
            raise UserError(f"The recording has no reading of {nodes[strays[0]]} at {times[strays[0]]}.")
        return _numbered(channels, self.channels), step, node

    def steps_before(self, time: Floats, node: Indices) -> Indices:
        """For each time, how many steps of its node come earlier: many binary searches at once."""
        found = np.zeros_like(node)
        for bit in reversed(range(self.steps.bit_length())):
            trial = np.minimum(found + (1 << bit), self.steps)
            found = np.where(self.times[trial - 1, node] < time, trial, found)
        return found


def _numbered(names: Sequence[str], known: list[str]) -> Indices:
    numbers = {name: number for number, name in enumerate(known)}
    try:
        return np.fromiter(map(numbers.__getitem__, names), np.intp, len(names))
    except KeyError as error:
        raise UserError(f"The recording has no node or channel named {error}.") from None
