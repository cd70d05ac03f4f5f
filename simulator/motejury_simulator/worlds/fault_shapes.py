"""The ways in which one sensor goes wrong. Each turns a stretch of sound readings into faulty ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from motejury_node.detector.kernel import traits
from motejury_simulator.worlds.choices import between, either_sign, pick
from motejury_simulator.worlds.recording import Floats
from motejury_simulator.worlds.sampling import DECIMALS, quantised
from motejury_simulator.worlds.signals import gusts, wander
from motejury_simulator.worlds.survey import Scale

CODES = (-127.0, -9999.0, -999.0, 7999.0, 655.35, 6553.5, 65535.0)
PLAUSIBLE_CODES = (0.0, 0.0, 85.0, -40.0, 255.0)


@dataclass(frozen=True)
class Victim:
    """The readings about to go wrong. `size` is signed, and `varied` asks for a random variant of the shape."""

    rng: Generator
    clean: Floats
    previous: float
    scale: Scale
    size: float
    varied: bool

    def sometimes(self, chance: float) -> bool:
        return self.varied and self.rng.random() < chance

    def moved(self, change: Floats | float, base: Floats | float | None = None) -> Floats:
        """The readings, or `base`, changed in whole steps of the sensor's resolution, most of the time."""
        change = np.full(len(self.clean), change)
        if not self.sometimes(0.15):
            change = quantised(change, self.scale.resolution)
        return np.round((self.clean if base is None else base) + change, DECIMALS)

    def noise(self, deviation: float) -> Floats:
        return self.rng.normal(0, abs(deviation), len(self.clean))

    def progress(self) -> Floats:
        return np.arange(1, len(self.clean) + 1) / len(self.clean)

    def faint(self, values: Floats) -> NDArray[np.bool_]:
        """Where a gradual fault is still within what sets neighbours apart."""
        noticeable = min(max(2 * self.scale.spread, 5 * self.scale.step, 0.5 * self.scale.swing), abs(self.size) / 2)
        return np.abs(values - self.clean) < noticeable


@dataclass(frozen=True)
class Damage:
    """Readings where `spared` stay as they were; those where `faint` are too subtle to count either way."""

    values: Floats
    kind: str
    faint: NDArray[np.bool_] | bool = False
    spared: NDArray[np.bool_] | bool = False
    pinned: NDArray[np.bool_] | bool = False  # at the end of the sensor's range, whatever `kind` says


def spike(victim: Victim) -> Damage:
    heights = victim.rng.uniform(0.8, 1.2, len(victim.clean)) if victim.varied else 1.0
    return Damage(victim.moved(victim.size * heights), "spike")


def burst(victim: Victim) -> Damage:
    rng, count = victim.rng, len(victim.clean)
    heights = rng.uniform(1, between(rng, 1.05, 3), count)
    if victim.sometimes(0.5):
        heights *= rng.choice((-1, 1), count)
    spared = rng.random(count) > between(rng, 0.04, 0.6)
    spared[0] = False
    return Damage(victim.moved(victim.size * heights), "spike", spared=spared)


def stuck(victim: Victim) -> Damage:
    held = np.full(len(victim.clean), victim.previous)
    # A freeze is no fault while the truth stands still too, or while healthy runs are as long.
    faint = ~np.logical_or.accumulate(np.abs(victim.clean - held) > 2.5 * victim.scale.resolution * victim.varied)
    if victim.varied:
        faint |= np.arange(len(held)) + 3 < 2 * victim.scale.repeats
    return Damage(held, "stuck", faint)


def stuck_at(victim: Victim) -> Damage:
    return Damage(victim.moved(victim.size, victim.previous), "stuck")


def stuck_jitter(victim: Victim) -> Damage:
    scale, elsewhere = victim.scale, victim.sometimes(0.5)
    jitter = victim.noise(max(0.4 * scale.resolution, scale.step * between(victim.rng, 0.03, 0.3)))
    values = victim.moved(jitter + victim.size * elsewhere, victim.previous)
    return Damage(values, "stuck", False if elsewhere else np.logical_and.accumulate(victim.faint(values)))


def offset(victim: Victim) -> Damage:
    wobble = victim.noise(victim.size * between(victim.rng, 0.005, 0.08)) if victim.sometimes(0.25) else 0.0
    return Damage(victim.moved(victim.size + wobble), "offset")


def gain(victim: Victim) -> Damage:
    level = max(float(np.abs(victim.clean).mean()), victim.scale.swing)
    values = victim.moved(victim.clean * max(victim.size / level, -0.9))
    return Damage(values, "offset", victim.faint(values))


def drift(victim: Victim) -> Damage:
    rng, progress = victim.rng, victim.progress()
    if victim.sometimes(0.35):
        progress **= rng.uniform(1.3, 3)
    elif victim.sometimes(0.25):  # it levels off
        progress = np.minimum(progress * rng.uniform(1.2, 4), 1)
    change = victim.size * progress
    faint = victim.faint(victim.clean + change)
    if victim.sometimes(0.3):
        change += victim.noise(victim.scale.step * between(rng, 0.5, 4))
    return Damage(victim.moved(change), "drift", faint)


def noise(victim: Victim) -> Damage:
    rng, count = victim.rng, len(victim.clean)
    change = victim.noise(victim.size)
    if victim.sometimes(0.2):
        change = victim.size * rng.uniform(-1.7, 1.7, count)
    elif victim.sometimes(0.2):
        change = 0.7 * victim.size * rng.standard_t(3, count)
    elif victim.sometimes(0.15):
        change = np.copysign(change, victim.size)
    return Damage(victim.moved(change), "noise")


def clipping(victim: Victim) -> Damage:
    """The sensor cannot pass a level that the truth does pass."""
    side = 1.0 if victim.size > 0 else -1.0
    signed = side * victim.clean
    level = float(np.sort(signed)[int(len(signed) * victim.rng.uniform(0.1, 0.7))])
    unnoticed = bool(np.count_nonzero(signed > level) < 2 * victim.scale.repeats)
    faint = (signed - level < 2 * victim.scale.step) | unnoticed
    return Damage(np.full(len(signed), side * level), "stuck", faint, spared=signed <= level)


def code(victim: Victim) -> Damage:
    count, plausible = len(victim.clean), victim.sometimes(0.45)
    values = np.full(count, pick(victim.rng, PLAUSIBLE_CODES if plausible else CODES))
    spared = victim.rng.random(count) < (victim.rng.uniform(0.3, 0.9) if victim.sometimes(0.3) else 0)
    spared[0] = False
    kind = "range" if not plausible else "spike" if count <= 3 or spared.any() else "stuck"
    scale = victim.scale
    near = scale.reach if scale.flags & (traits.BURSTS | traits.SWITCHES) else max(5 * scale.step, scale.peak_step)
    return Damage(values, kind, np.abs(values - victim.clean) < near, spared)


def battery(victim: Victim) -> Damage:
    """As the voltage sags the reading runs away, flickers to the end of its range, and stays there."""
    rng = victim.rng
    progress = victim.progress() / rng.uniform(0.3, 0.9)
    steepness = rng.uniform(3, 7)
    change = victim.size * np.expm1(steepness * np.minimum(progress, 1)) / np.expm1(steepness)
    faint = victim.faint(victim.clean + change)
    flickers = rng.random(len(change)) < (progress - 0.6) * (rng.random() if victim.sometimes(0.6) else 0)
    pinned = (progress >= 1) | flickers
    runaway = victim.moved(change * (1 + victim.noise(between(rng, 0.001, 0.03))))
    rail = victim.moved(victim.size * between(rng, 1, 2.5), victim.previous)
    if victim.sometimes(0.2):  # the converter wraps round
        rail = victim.moved(either_sign(rng) * victim.size, victim.previous)
    return Damage(np.where(pinned, rail, runaway), "drift", faint & ~pinned, pinned=pinned)


def flicker(victim: Victim) -> Damage:
    """A loose contact or a flipped bit: many readings, alone or in runs, land on the same wrong levels."""
    rng, count = victim.rng, len(victim.clean)
    spared = rng.random(count) > rng.uniform(0.08, 0.7)
    if victim.sometimes(0.15):
        spared = np.arange(count) % 2 == 1
    spared[0] = False
    if victim.sometimes(0.5):
        return Damage(
            victim.moved(victim.size * rng.geometric(rng.uniform(0.5, 1), count).astype(float)), "spike", spared=spared
        )
    values = victim.moved(victim.size, victim.previous)
    return Damage(values, "spike", np.abs(values - victim.clean) < 0.4 * abs(victim.size), spared)


def restless(victim: Victim) -> Damage:
    """An offset that comes and goes, and is another each time."""
    rng, count = victim.rng, len(victim.clean)
    spell = np.cumsum(rng.random(count) < 1 / between(rng, 4, 120))
    sizes = victim.size * rng.choice((-1, 1, 1), spell[-1] + 1) * np.exp(rng.normal(0.2, 0.7, spell[-1] + 1))
    sizes[1:] *= rng.random(spell[-1]) < rng.uniform(0.3, 0.7)
    change = sizes[spell]
    return Damage(victim.moved(change), "offset", np.abs(change) < 0.7 * abs(victim.size), change == 0)


def fouling(victim: Victim) -> Damage:
    """Dirt or an insect in the optics: ragged bursts of too much, which only a twin shows to be false."""
    rng, count = victim.rng, len(victim.clean)
    bursts = np.maximum(wander(rng, 1, count, between(rng, 3, 60))[0] - rng.uniform(0.2, 1.3), 0) ** 0.7
    change = abs(victim.size) * bursts * gusts(rng, 1, count, between(rng, 0.3, 3), rng.uniform(0.2, 0.6))[0]
    is_faint = change < np.maximum(0.7 * np.abs(victim.clean), 4 * victim.scale.step)
    return Damage(victim.moved(change.astype(float)), "noise", is_faint, change == 0)


def blocked(victim: Victim) -> Damage:
    """A gauge full of leaves reads zero."""
    recently = np.convolve(victim.clean > 0, np.ones(12))[: len(victim.clean)]
    return Damage(np.zeros(len(victim.clean)), "stuck", recently < 6, victim.clean == 0)


def latched(victim: Victim) -> Damage:
    """A soaked hygrometer stays at the top of its range."""
    top = min(victim.scale.high, float(victim.clean.max()) + abs(victim.size))
    values = np.minimum(victim.moved((top - victim.previous) * victim.progress() * len(victim.clean) / 15), top)
    values[15:] = top
    has_dried = np.logical_or.accumulate((top - victim.clean > 1.5 * victim.scale.swing) & (values == top))
    return Damage(values, "stuck", ~has_dried | (top - victim.clean < 0.7 * victim.scale.swing))


@dataclass(frozen=True)
class Shape:
    """`lengths` are in steps. The smallest size worth planting is the most of `steps`, `spreads` and `swings`."""

    damage: Callable[[Victim], Damage]
    weight: float
    lengths: tuple[float, float]
    steps: float = 6.0
    spreads: float = 0.0
    swings: float = 0.2
    lasting: float = 0.06  # the chance that it goes on to the end of the recording


SHAPES = {
    "spike": Shape(spike, 4.0, (1, 2.6), steps=9, swings=0.25, lasting=0),
    "burst": Shape(burst, 1.0, (6, 200), steps=9, swings=0.3, lasting=0.02),
    "stuck": Shape(stuck, 1.5, (15, 400)),
    "stuck_at": Shape(stuck_at, 0.8, (4, 300), spreads=0.5, swings=0.4),
    "stuck_jitter": Shape(stuck_jitter, 0.15, (30, 400), spreads=2, swings=0.6),
    "offset": Shape(offset, 2.2, (8, 400), steps=8, spreads=1.2, swings=0.45),
    "gain": Shape(gain, 0.6, (10, 400), steps=8, spreads=1.5, swings=0.5),
    "drift": Shape(drift, 2.8, (30, 300), steps=12, spreads=4, swings=1.2, lasting=0.06),
    "noise": Shape(noise, 1.6, (15, 300), steps=3.5, swings=0.11),
    "clipping": Shape(clipping, 0.3, (60, 600)),
    "code": Shape(code, 0.5, (1, 100), lasting=0.03),
    "battery": Shape(battery, 0.4, (100, 1500), steps=100, spreads=20, swings=10, lasting=0.7),
}
USUAL_SHAPES = tuple(SHAPES)
SHAPES |= {
    "flicker": Shape(flicker, 0.5, (30, 2000), steps=15, spreads=3, swings=2, lasting=0.2),
    "restless": Shape(restless, 0.5, (100, 2000), steps=10, spreads=2, swings=0.8, lasting=0.2),
    "fouling": Shape(fouling, 1.0, (200, 3000), steps=10, swings=2, lasting=0.5),
    "blocked": Shape(blocked, 1.5, (100, 2000), lasting=0.3),
    "latched": Shape(latched, 0.25, (100, 1500), swings=3, lasting=0.3),
}
