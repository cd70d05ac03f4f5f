"""Real recordings as worlds to plant in."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from motejury_node.detector.records import Place
from motejury_node.errors import UserError
from motejury_simulator.worlds.layouts import Site
from motejury_simulator.worlds.recording import Floats, Indices, Recording


def from_table(
    times: ArrayLike,
    nodes: ArrayLike,
    channels: ArrayLike,
    values: ArrayLike,
    places: Mapping[str, Place] | None = None,
) -> Recording:
    """Lay a long table, in any order, on a grid of steps. Readings keep their times; of repeats the first is kept."""
    time, value = np.asarray(times, float), np.asarray(values, float)
    node_column, channel_column = np.asarray(nodes, str), np.asarray(channels, str)
    if not len(time) == len(value) == len(node_column) == len(channel_column):
        raise UserError("Times, nodes, channels and values must be equally long.")
    usable = np.isfinite(time) & np.isfinite(value)
    if not usable.any():
        raise UserError("The table holds no readings.")
    time, value = time[usable], value[usable]
    node_names, node = np.unique(node_column[usable], return_inverse=True)
    channel_names, channel = np.unique(channel_column[usable], return_inverse=True)

    rows_by_node = np.split(np.argsort(node, kind="stable"), np.cumsum(np.bincount(node))[:-1])
    clocks = [np.unique(time[rows]) for rows in rows_by_node]
    period = _fastest_period(clocks)
    origin = float(np.quantile(time, 0.5, method="lower"))
    slots = [_slots(clock - origin, period) for clock in clocks]
    used = np.unique(np.concatenate(slots))  # an outage of the whole network takes no room

    grid_times = np.empty((len(used), len(clocks)))
    grid_values = np.full((len(channel_names), *grid_times.shape), np.nan)
    for number, (rows, clock, slot) in enumerate(zip(rows_by_node, clocks, slots, strict=True)):
        grid_times[:, number] = np.interp(used, slot, clock) + (used - used.clip(slot[0], slot[-1])) * period
        step = np.searchsorted(used, slot)
        grid_times[step, number] = clock
        backwards = rows[::-1]
        grid_values[channel[backwards], step[np.searchsorted(clock, time[backwards])], number] = value[backwards]
    placed = {name: (places or {}).get(name, Place()) for name in node_names.tolist()}
    return Recording.sound(placed, channel_names.tolist(), period, grid_times, grid_values)


def random_cut(rng: Generator, background: Recording, nodes: int, steps: int, channels: Indices) -> Recording:
    """A copy of a stretch of some nodes' sound readings: a neighbourhood or a scatter, at times thinned."""
    count = len(background.nodes)
    if rng.random() < 0.6:
        site = Site([background.places[name] for name in background.nodes])
        chosen = np.argsort(site.distances(int(rng.integers(count))))[:nodes]
    else:
        chosen = rng.permutation(count)[:nodes]
    stride = (
        1
        if rng.random() < 0.6
        else int(rng.integers(1, max(min(background.steps // 700, 15, int(3600 / background.period)), 1) + 1))
    )
    first = rng.integers(max(background.steps - steps * stride, 0) + 1)
    span = slice(first, first + steps * stride, stride)
    placed = rng.random() < 0.75
    names = [background.nodes[node] for node in chosen]
    return Recording.sound(
        {name: background.places[name] if placed else Place() for name in names},
        [background.channels[channel] for channel in channels],
        background.period * stride,
        background.times[span].take(chosen, axis=1),
        background.clean[:, span].take(chosen, axis=2)[channels],
    )


def _fastest_period(clocks: list[Floats]) -> float:
    """Nodes with few readings have no say: two in quick succession would make the grid huge."""
    enough = max(max(map(len, clocks)) // 4, 2)
    return min((float(np.median(np.diff(clock))) for clock in clocks if len(clock) >= enough), default=1.0)


def _slots(clock: Floats, period: float) -> Indices:
    """The nearest step of each reading, or the next free one."""
    rank = np.arange(len(clock))
    return np.asarray(np.maximum.accumulate(np.rint(clock / period).astype(np.intp) - rank) + rank)
