"""How readings are taken and lost: clocks, resolution, gaps, and the loggers that paper over gaps."""

import numpy as np
from numpy.random import Generator

from motejury_simulator.worlds.choices import between
from motejury_simulator.worlds.recording import Floats

DECIMALS = 9


def quantised(values: Floats, resolution: float) -> Floats:
    return np.round(np.rint(values / resolution) * resolution, DECIMALS)


def draw_phases(rng: Generator, nodes: int, aligned: bool) -> Floats:
    """How far into each step the nodes read."""
    return np.zeros(nodes) if aligned else rng.uniform(0, 0.8, nodes)


def draw_times(rng: Generator, start: float, period: float, steps: int, phases: Floats, jitter: float) -> Floats:
    """Indexed [step, node]. Whole milliseconds, where the period allows, survive being written as text."""
    times = rng.random((steps, len(phases)))
    times *= jitter
    times += phases
    times += np.arange(steps)[:, None]
    times *= period
    times += start
    return times.round(3, out=times) if period >= 0.1 else times


def drop_readings(rng: Generator, values: Floats, wildness: float) -> None:
    """Lose single packets, and stretches of one node's."""
    _, steps, nodes = values.shape
    loss = between(rng, 0.001, 0.005 + 0.3 * wildness**2)
    for node in range(nodes):
        values[:, rng.integers(steps, size=rng.binomial(steps, loss * rng.uniform(0.2, 1.8))), node] = np.nan
    for node in rng.integers(nodes, size=rng.poisson(wildness * steps * nodes / 3000)):
        start = rng.integers(steps)
        values[:, start : start + int(between(rng, 3, 200)), node] = np.nan


def roughen(rng: Generator, values: Floats) -> None:
    """Give a recording some of the habits of real deployments."""
    channels, steps, nodes = values.shape
    if rng.random() < 0.15:  # the gateway is down
        start = rng.integers(steps)
        values[:, start : start + int(between(rng, 5, steps / 8))] = np.nan
    if rng.random() < 0.45:
        _linger(rng, values)
    habit = rng.random()
    if habit < 0.2:
        _fill_gaps(values, interpolate=habit < 0.14)
    elif habit < 0.28:  # some nodes report less often
        for node in np.flatnonzero(rng.random(nodes) < 0.4):
            values[:, np.arange(steps) % rng.integers(2, 5) > 0, node] = np.nan
    elif habit < 0.32:  # report on change, with a heartbeat
        unchanged = (np.diff(values, axis=1, prepend=np.nan) == 0).all(axis=0)
        values[:, unchanged & (np.arange(steps) % 10 > 0)[:, None]] = np.nan
    if nodes > 3 and rng.random() < 0.15:  # one node joins late, and one leaves
        values[:, : rng.integers(steps // 2), rng.integers(nodes)] = np.nan
        values[:, rng.integers(steps // 2, steps) :, rng.integers(nodes)] = np.nan
    if channels > 1 and rng.random() < 0.2:  # not every node has every sensor
        values[-1][:, rng.random(nodes) < 0.3] = np.nan


def _linger(rng: Generator, values: Floats) -> None:
    """Hold a value until the truth has moved a little, as fog, still nights and sticky converters do."""
    rate = between(rng, 0.0005, 0.01)
    for channel in values:
        for series in channel.T:
            moves = np.abs(np.diff(series))
            slack = float(np.nansum(moves)) / max(int(np.count_nonzero(moves > 0)), 1)
            for start in rng.integers(len(series), size=rng.poisson(rate * len(series))):
                stretch = series[start : start + int(between(rng, 3, 25))]
                near = np.logical_and.accumulate(np.abs(stretch - stretch[0]) < slack * rng.uniform(0.5, 2.5))
                stretch[near] = stretch[0]


def _fill_gaps(values: Floats, interpolate: bool) -> None:
    """Draw a line across each gap, or repeat the last value for a few readings."""
    for channel in values:
        for series in channel.T:
            known, lost = np.flatnonzero(~np.isnan(series)), np.flatnonzero(np.isnan(series))
            if not len(known):
                continue
            last = known[np.maximum(np.searchsorted(known, lost) - 1, 0)]
            if interpolate:
                inside = lost[(lost > known[0]) & (lost < known[-1]) & (lost - last <= 150)]
                series[inside] = np.interp(inside, known, series[known]).round(4)
            else:
                series[lost] = np.where(np.abs(lost - last) <= 3, series[last], np.nan)
