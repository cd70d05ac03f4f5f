"""Measures a recording, so that what is planted has a size that means the same in any unit and any network."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from motejury_node.detector.kernel import traits
from motejury_node.detector.kernel.floats import LARGEST
from motejury_node.detector.quantities import guess_quantity
from motejury_node.detector.records import Place
from motejury_node.errors import UserError
from motejury_simulator.worlds.choices import require_index
from motejury_simulator.worlds.layouts import Site
from motejury_simulator.worlds.recording import WARM_UP, Floats, Indices, Recording
from motejury_simulator.worlds.sampling import DECIMALS

NEIGHBOURHOOD = 40  # nodes; a larger network has more local trouble, but no more that is network-wide


@dataclass(frozen=True)
class Scale:
    """The sizes that matter to one series, in its unit."""

    resolution: float
    step: float  # the usual change from one reading to the next
    spread: float  # of its difference from the closest match among its neighbours
    swing: float  # its standard deviation
    repeats: float  # the length of a long healthy run of one value
    low: float
    high: float
    peak_step: float  # the largest that it makes now and then
    reach: float  # from its least value to its greatest
    level: float  # its mean, without the sign
    flags: int  # what the quantity can do
    turn: float


def limits(channel: str) -> tuple[float, float]:
    """What a sound sensor can read."""
    quantity = guess_quantity(channel)
    if quantity.slack:
        return quantity.low, quantity.high if quantity.high < LARGEST else math.inf
    return 0.0 if quantity.flags & (traits.HAS_ZERO | traits.COMPENSATED) else -math.inf, math.inf


class Survey:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.site = Site([recording.places.get(name, Place()) for name in recording.nodes])
        self.wide_share = min(NEIGHBOURHOOD / len(recording.nodes), 1.0)
        # A few hours show only part of a day's swing.
        self.shortness = min(max(86_400 / (recording.steps * recording.period), 1.0) ** 0.5, 3.0)
        self._scales: dict[tuple[int, int], Scale] = {}

    @cached_property
    def ready(self) -> Indices:
        """Indexed [channel, node]: the first step after the series' warm-up."""
        values = self.recording.values
        seen, ready = np.zeros(values[:, 0].shape, np.intp), np.zeros(values[:, 0].shape, np.intp)
        for step in range(self.recording.steps):
            if not (warming := seen < WARM_UP).any():
                break
            ready += warming
            seen += ~np.isnan(values[:, step])
        return ready

    def scale(self, channel: int, node: int) -> Scale:
        if (channel, node) not in self._scales:
            self._scales[channel, node] = self._measure(channel, node)
        return self._scales[channel, node]

    def step_near(self, channel: int, node: int, start: int) -> float:
        """The usual step, or that around `start` if the series is rougher there."""
        steps = np.abs(np.diff(_present(self.recording.clean[channel, max(start - 15, 0) : start + 15, node])))
        return max(self.scale(channel, node).step, float(steps.sum()) / max(len(steps), 1))

    def has_twin(self, channel: int, node: int) -> bool:
        """Whether a neighbour makes nearly every step that this series does."""
        steps = np.nan_to_num(np.diff(self.recording.clean[channel], axis=0))
        ours, theirs = steps[:, node], steps[:, self.site.nearest(node, 3)]
        return bool((ours @ theirs > 0.85 * np.linalg.norm(ours) * np.linalg.norm(theirs, axis=0)).any())

    def require_inside(self, node: int, channels: list[int], start: int, length: int) -> None:
        require_index("node", node, len(self.recording.nodes))
        require_index("step", start, self.recording.steps)
        for channel in channels:
            require_index("channel", channel, len(self.recording.channels))
        if length < 1:
            raise UserError("What is planted must last at least one step.")

    def _measure(self, channel: int, node: int) -> Scale:
        clean = self.recording.clean[channel]
        series = _present(clean[:, node])
        low, high = limits(self.recording.channels[channel])
        if len(series) and not low <= series.min() <= series.max() <= high:  # another unit, or a sensor that overshoots
            low, high = min(low, series.min()), max(high, series.max())
        quantity = guess_quantity(self.recording.channels[channel])
        flags, turn = quantity.flags, quantity.turn
        changes = np.abs(np.diff(np.unwrap(series, period=turn) if turn else series)).round(DECIMALS)
        moves = np.flatnonzero(changes)
        if not len(moves):
            return Scale(0.01, 0.01, 0.01, 0.01, len(series), low, high, 0.01, 0.01, 0.0, flags, turn)
        sizes = np.sort(changes[moves])
        # The largest steps are left out, because a real recording has faults of its own.
        step = float(sizes[: len(sizes) - len(sizes) // 200].sum()) / len(changes)
        resolution = float(sizes[len(sizes) // 50])
        step = max(step, 0.6 * resolution)
        runs = np.sort(np.diff(moves, prepend=-1))
        swing = max(_deviation(series), step)
        thinned = clean[:: max(len(clean) // 300, 1)]
        differences = (_present(thinned[:, node] - thinned[:, other]) for other in self.site.nearest(node, 3))
        spread = min([swing, *(_deviation(difference) for difference in differences if len(difference) > 20)])
        repeats, peak_step = float(runs[len(runs) * 98 // 100]), float(sizes[len(sizes) * 997 // 1000])
        spread, reach, level = max(spread, step), float(np.ptp(series)), abs(float(series.mean()))
        return Scale(resolution, step, spread, swing, repeats, low, high, peak_step, reach, level, flags, turn)


def _present(series: Floats) -> Floats:
    return series[~np.isnan(series)]


def _deviation(series: Floats) -> float:
    """The standard deviation that the central 90% of the values imply."""
    ordered, tail = np.sort(series), len(series) // 20
    return float(ordered[-1 - tail] - ordered[tail]) / 3.3
