"""What sound sensors do on their own, and a detector must let pass. Sizes are shares of the channel's swing."""

import numpy as np
from numpy.random import Generator

from motejury_simulator.worlds.choices import between, either_sign, many_between
from motejury_simulator.worlds.signals import Signal, gusts, pulse, wander

DAY = 86400.0


class Quirks:
    """Draws how much of each quirk a world has. A tame world has none."""

    def __init__(self, rng: Generator, period: float, wildness: float, local: float) -> None:
        self._rng, self._period, self._wildness, self._local = rng, period, wildness, local
        per_day = wildness / np.clip(DAY / period, 300, 1500)
        self._excursions = per_day * between(rng, 0.5, 8)
        self._spells = per_day * between(rng, 0.2, 2) * (rng.random() < 0.45)
        self._blips = per_day * between(rng, 0.3, 20) * (rng.random() < 0.6)
        self._nudges = per_day * between(rng, 0.3, 6) * (rng.random() < 0.6)
        self._shimmer = wildness * between(rng, 0.02, 0.25) * (rng.random() < 0.3)

    def add_to(self, sensed: Signal, sunshine: Signal) -> None:
        """`sensed` is indexed [node, step]."""
        rng, (nodes, steps) = self._rng, sensed.shape
        usual_step = np.abs(np.diff(sensed[:, :2000])).sum(axis=1) / min(steps, 2000)
        # A recording of a few hours sees only part of the swing.
        swing = min(float(np.median(sensed[:50].std(axis=1))), 1.0)
        for node, start in self._moments(self._excursions, nodes, steps):
            self._excursion(sensed[node, start:], float(usual_step[node]))
        for node, start in self._moments(self._spells, nodes, steps):
            self._spell(sensed[node, start:], swing)
        for node, start in self._moments(self._nudges, nodes, steps):
            self._nudge(sensed[node, start:], swing)
        for node, start in self._moments(self._blips, nodes, steps):
            sensed[node, start : start + 1 + (rng.random() < 0.2)] += (
                swing * between(rng, 0.02, 0.17) * either_sign(rng)
            )
        if self._shimmer:  # sun and gusts on a poorly shielded sensor
            exposure = many_between(rng, 0.15, 1, nodes)[:, None] * gusts(rng, nodes, steps, 40, 0.5)
            sensed += self._shimmer * exposure * sunshine**2 * wander(rng, nodes, steps, between(rng, 0.3, 3))

    def _moments(self, rate: float, nodes: int, steps: int) -> list[tuple[int, int]]:
        """Some nodes are far more prone than others."""
        rng, proneness = self._rng, self._rng.exponential(size=nodes)
        struck = rng.choice(nodes, rng.poisson(rate * nodes * steps), p=proneness / proneness.sum())
        return list(zip(struck.tolist(), rng.integers(steps, size=len(struck)).tolist(), strict=True))

    def _excursion(self, rest: Signal, usual_step: float) -> None:
        """A door, a passer-by or a parked van: one node rises or falls, and comes back as physics has it."""
        rng = self._rng
        rise = max(between(rng, 20, 1800) / self._period, 0.7)
        hold, decay = rise * between(rng, 1, 8), rise * between(rng, 1, 5)
        # Anything steeper could not be told from a fault by anyone.
        steepest = usual_step * rise * between(rng, 2, min(4 + 3 * rise, 25))
        size = min(steepest, max(3 * self._local, self._wildness)) * (1 if rng.random() < 0.65 else -1)
        age = np.arange(min(int(hold + 7 * decay), len(rest)), dtype=np.float64) + rng.random()
        rest[: len(age)] += size * pulse(age, rise, hold, decay)

    def _spell(self, rest: Signal, swing: float) -> None:
        """Hours of sun, a heater or a blocked vent. Unlike a drift, it wavers and levels off."""
        rng = self._rng
        rise = max(between(rng, 600, 10_000) / self._period, 2.5)
        hold, decay = rise * between(rng, 1.5, 10), rise * between(rng, 0.3, 2)
        age = np.arange(min(int(hold + 6 * decay), len(rest)), dtype=float)
        shape = pulse(age, rise, hold, decay) ** rng.uniform(1, 2.5)
        waver = 1 + between(rng, 0.02, 0.25) * wander(rng, 1, len(age), rise * between(rng, 0.5, 4), 0.5)[0]
        size = swing * between(rng, 0.3, 0.5 + 2.5 * self._wildness**2) * min(1, (rise / 20) ** 0.5)
        rest[: len(age)] += size * shape * waver * (1 if rng.random() < 0.7 else -1)

    def _nudge(self, rest: Signal, swing: float) -> None:
        """A knock, a breath or a recalibration: a sudden step that is too small to matter."""
        rng = self._rng
        fading = between(rng, 1.5, 1500)
        age = np.arange(min(int(6 * fading), len(rest)))
        size = swing * between(rng, 0.03, 0.25 if fading > 10 else 0.6) * either_sign(rng)
        rest[: len(age)] += size * np.exp(-age / fading)
