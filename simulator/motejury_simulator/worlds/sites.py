"""Sites that are not a smooth field: things that switch, shine, rain and soak. Arrays are indexed [node, step]."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from motejury_simulator.worlds.choices import between, many_between, pick
from motejury_simulator.worlds.recording import Floats
from motejury_simulator.worlds.sampling import quantised
from motejury_simulator.worlds.signals import gusts, lagging, switching, wander

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0


class Draws:
    """Random signals for one site. Durations are in seconds."""

    def __init__(self, rng: Generator, nodes: int, steps: int, start: float, period: float) -> None:
        self.rng, self.nodes, self.steps, self.period = rng, nodes, steps, period
        self.hours = (start + np.arange(steps) * period) / HOUR

    def span(self, shortest: float, longest: float) -> float:
        """In steps."""
        return between(self.rng, shortest, longest) / self.period

    def each(self, low: float, high: float) -> Floats:
        return many_between(self.rng, low, high, self.nodes)[:, None]

    def some(self, share: float) -> Floats:
        return (self.rng.random((self.nodes, 1)) < share).astype(float)

    def noise(self) -> Floats:
        return self.rng.standard_normal((self.nodes, self.steps))

    def own(self, shortest: float, longest: float, tails: float = 0.0) -> Floats:
        return wander(self.rng, self.nodes, self.steps, self.span(shortest, longest), tails).astype(float)

    def shared(self, shortest: float, longest: float, tails: float = 0.0) -> Floats:
        """One signal, which reaches each node a little sooner or later."""
        memory = self.span(shortest, longest)
        delays = self.rng.integers(min(int(memory * between(self.rng, 0.01, 1)), self.steps) + 1, size=self.nodes)
        signal = wander(self.rng, 1, self.steps + int(delays.max()), memory, tails)[0]
        return np.asarray(signal[delays[:, None] + np.arange(self.steps)], float)

    def blend(self, shortest: float, longest: float, tails: float = 0.0) -> Floats:
        own = between(self.rng, 0.05, 1)
        return np.asarray(
            own * self.own(shortest, longest, tails) + (1 - own**2) ** 0.5 * self.shared(shortest, longest, tails)
        )

    def cycling(self, shortest: float, longest: float) -> Floats:
        """One while each node's thermostat has it running."""
        cycle = max(self.span(shortest, longest), 2.3)
        turns = np.arange(self.steps) / (cycle * self.each(0.7, 1.5)) + wander(
            self.rng, self.nodes, self.steps, 20 * cycle
        )
        return (turns % 1 < self.each(0.2, 0.6)).astype(float)

    def uses(self, pause: float, length: float) -> Floats:
        """Above zero for about `length` steps after every `pause` or so."""
        used = np.zeros((self.nodes, self.steps))
        for row in used:
            varies = self.rng.random() < 0.5
            for first in self.rng.integers(
                self.steps, size=self.rng.poisson(self.steps / pause * between(self.rng, 0.3, 3))
            ):
                row[first : first + 1 + int(self.rng.exponential(length))] = self.rng.uniform(0.3, 1) if varies else 1
        return used

    def lagged(self, signal: Floats, memory: float | Floats) -> Floats:
        return lagging(signal.astype(np.float32), memory).astype(float)

    def read(self, signal: Floats, *resolutions: float) -> Floats:
        return quantised(signal, pick(self.rng, resolutions))


def cold_store(draw: Draws) -> dict[str, Floats]:
    """Each unit cycles with its own compressor, defrosts by the clock, and has its door opened."""
    rng = draw.rng
    level = rng.choice((-20.0, 4.0), (draw.nodes, 1), p=pick(rng, ((1, 0), (0, 1), (0.5, 0.5)))) + draw.each(0.2, 3)
    cooling = draw.lagged(draw.cycling(20 * MINUTE, 3 * HOUR), draw.span(5 * MINUTE, HOUR))
    cooling = draw.lagged(cooling, draw.span(MINUTE, 20 * MINUTE)) * draw.each(1, 6)
    defrosting = (draw.hours + draw.each(1, 12)) % pick(rng, (6, 8, 12)) < rng.uniform(0.25, 0.7)
    warming = defrosting * draw.some(pick(rng, (0, 1))) * draw.each(4, 15)
    warming += draw.uses(draw.span(2 * HOUR, DAY), draw.span(30, 4 * MINUTE)) * draw.each(1, 6) * pick(rng, (0, 1))
    warming = draw.lagged(warming, max(draw.span(5 * MINUTE, 40 * MINUTE), 1.5))
    air = warming - cooling + between(rng, 0.02, 0.4) * draw.own(4 * HOUR, DAY) + between(rng, 0.01, 0.1) * draw.noise()
    humidity = draw.each(45, 85) + draw.each(1, 5) * air + 0.3 * draw.noise()
    return {
        "temperature": draw.read(level + air, 0.01, 0.0625, 0.1, 0.1, 0.5),
        "humidity": draw.read(humidity.clip(0, 100), 0.1, 1),
    }


def plugs(draw: Draws) -> dict[str, Floats]:
    """Fridges, kettles, lamps and air conditioners, some of which idle for days."""
    rng = draw.rng
    running = draw.some(0.35) * draw.cycling(15 * MINUTE, 3 * HOUR) * draw.each(50, 1500)
    running *= (
        1 + draw.some(0.3) * draw.each(0.3, 6) * (np.diff(running, prepend=0) > 0) * rng.random(running.shape) ** 4
    )
    for _ in range(2):
        used = draw.uses(max(draw.span(2 * HOUR, 6 * DAY), 10), draw.span(2 * MINUTE, 8 * HOUR))
        running += draw.some(0.6) * used * draw.each(10, 2500)
    running *= 1 + draw.each(0.001, 0.15) * draw.own(MINUTE, HOUR) + draw.each(0.001, 0.04) * draw.noise()
    if rng.random() < 0.3:  # means over the period
        share = rng.random(running.shape)
        running = share * running + (1 - share) * np.roll(running, 1, axis=1)
    standby = draw.some(0.7) * draw.each(0.5, 40) * (1 + draw.each(0.003, 0.08) * draw.noise())
    power = (running + standby).clip(0)
    mains = 230 + 1.5 * draw.shared(10 * MINUTE, 3 * HOUR, 0.7) - power / 800 + between(rng, 0.03, 0.6) * draw.noise()
    return {
        "power": draw.read(power, 0.01, 0.1, 1, 1),
        "current": draw.read(power / mains, 0.001, 0.01),
        "voltage": draw.read(mains, 0.1, 1),
    }


def solar(draw: Draws) -> dict[str, Floats]:
    """Sun through clouds, on sensors and inverters that have a ceiling, shade of their own, and at times a lamp."""
    rng = draw.rng
    hours = draw.hours + between(rng, 0.01, 1.2) * rng.standard_normal((draw.nodes, 1))
    height = np.maximum(np.cos((hours - 12) * np.pi / 12) + rng.uniform(-0.3, 0.4), 0)
    cover = draw.blend(4 * HOUR, 2 * DAY) + rng.uniform(-1, 1)
    clouds = 0.5 + 0.5 * np.tanh(between(rng, 0.7, 6) * (draw.blend(30, 40 * MINUTE) + 1.5 * cover))
    shade = (
        draw.some(rng.random())
        * (
            np.tanh(
                draw.each(1, 20) * np.sin(hours * np.pi / 12 * rng.integers(1, 7, (draw.nodes, 1)) + draw.each(1, 7))
            )
            + 1
        )
        / 2
    )
    sun = height ** rng.uniform(1, 2) * (1 - rng.uniform(0.4, 0.9) * clouds) * (1 - draw.each(0.3, 0.9) * shade)
    sun *= 1 + between(rng, 0.0005, 0.03) * draw.noise()
    ceiling = np.where(draw.some(rng.random() ** 0.5), rng.uniform(0.05, 0.8), np.inf)
    lamps = draw.some(pick(rng, (0, 0.2, 1))) * draw.uses(
        draw.span(6 * HOUR, 2 * DAY), draw.span(10 * MINUTE, 5 * HOUR)
    )
    light = sun * draw.each(0.1, 2) + lamps * draw.each(0.003, 1) * (1 + draw.each(0.0001, 0.02) * draw.noise())
    dark = (
        draw.some(pick(rng, (0, 0.5)))
        * draw.each(1e-4, 3e-3)
        * (1 + draw.each(0.01, 0.5) * draw.own(MINUTE, 3 * HOUR)).clip(0)
    )
    return {
        "power": draw.read(5000 * np.minimum(sun * draw.each(0.8, 1.2), ceiling).clip(0), 0.1, 1, 10),
        "light": draw.read(between(rng, 300, 60_000) * np.minimum(light + dark, ceiling).clip(0), 0.01, 0.1, 1, 1),
    }


def _rainfall(draw: Draws) -> Floats:
    """In millimetres an hour."""
    wetness = draw.shared(3 * HOUR, DAY) + between(draw.rng, 0.05, 0.6) * draw.own(20 * MINUTE, 3 * HOUR)
    return np.asarray(
        3
        * np.maximum(wetness - draw.rng.uniform(0.7, 1.6), 0) ** 0.7
        * np.exp(draw.rng.uniform(0.4, 1.2) * draw.blend(3 * MINUTE, HOUR))
    )


def masts(draw: Draws) -> dict[str, Floats]:
    """Tipping buckets, vanes that swing about in light air, and cups that stop."""
    rng = draw.rng
    tip = pick(rng, (0.01, 0.1, 0.2, 0.5))
    tips = np.diff(np.floor(np.cumsum(_rainfall(draw), axis=1) * draw.period / HOUR / tip), prepend=0)
    gustiness = between(rng, 0.04, 0.5)
    east, north = (
        2 * draw.shared(8 * HOUR, 2 * DAY) + rng.normal(0, 2) + gustiness * (draw.own(MINUTE, 2 * HOUR) + draw.noise())
        for _ in range(2)
    )
    speed = np.hypot(east, north) * draw.each(0.6, 1.5)
    is_calm = speed < pick(rng, (0, 0.3, 0.8))
    direction = (
        draw.read(np.degrees(np.arctan2(east, north)) + 8 * rng.standard_normal((draw.nodes, 1)), 1, 1, 10, 22.5) % 360
    )
    return {
        "rain": quantised(tips * tip, tip),
        "wind_direction": np.where(is_calm, 0, direction),
        "wind_speed": np.where(is_calm, 0, draw.read(speed, 0.01, 0.1, 0.5)),
    }


def ground(draw: Draws) -> dict[str, Floats]:
    """Soil that soaks at once and dries slowly, thermometers at several depths, streams in flood, and batteries."""
    rng = draw.rng
    rain = _rainfall(draw)
    watering = draw.some(pick(rng, (0, 0, 1))) * draw.uses(max(draw.span(6 * HOUR, 4 * DAY), 8), 0.5)
    wet = rain / (rain.sum(axis=1, keepdims=True) + 1e-9) + watering / (watering.sum(axis=1, keepdims=True) + 1e-9)
    wet[:, 0] = 0
    soaked = draw.lagged(wet, draw.span(DAY, 10 * DAY) * draw.each(0.5, 2)[:, 0]) + draw.each(0.02, 0.3) * draw.lagged(
        wet, draw.span(HOUR, 8 * HOUR)
    )
    soaked /= soaked.max(axis=1, keepdims=True) + 1e-12
    air = 4 * np.cos((draw.hours - 15) * np.pi / 12) * np.exp(0.4 * draw.shared(DAY, 3 * DAY)) + 4 * draw.shared(
        2 * DAY, 6 * DAY
    )
    depth = draw.each(10 * MINUTE, 2 * DAY)[:, 0] / draw.period
    warmth = draw.lagged(draw.lagged(air + 0.5 * draw.own(10 * MINUTE, 2 * HOUR, 0.6), depth), depth / 4)
    flood = draw.lagged(soaked ** rng.uniform(1.5, 3), draw.span(10 * MINUTE, 2 * HOUR))
    charge = 100 - np.cumsum(draw.each(5, 60) / draw.steps * gusts(rng, draw.nodes, draw.steps, 200, 0.5), axis=1)
    charge += draw.each(0.01, 3) * switching(rng, draw.nodes, draw.steps, between(rng, 5, 500))
    return {
        "soil_moisture": draw.read(
            draw.each(10, 30) + draw.each(5, 20) * soaked + between(rng, 0.001, 0.05) * (warmth + draw.noise()),
            0.01,
            0.1,
        ),
        "temperature": draw.read(rng.uniform(0, 18) + warmth + 0.01 * draw.noise(), 0.01, 0.0625, 0.1),
        "flow": draw.read(
            draw.each(0.5, 5) * (1 + between(rng, 5, 60) * flood) * (1 + between(rng, 0.001, 0.02) * draw.noise()),
            0.001,
            0.01,
        ),
        "battery": draw.read(charge.clip(0, 100), 0.5, 1),
    }


SITES: dict[str, tuple[Callable[[Draws], dict[str, Floats]], tuple[str, ...]]] = {
    "cold-store": (cold_store, ("temperature", "humidity")),
    "plugs": (plugs, ("power", "current", "voltage")),
    "solar": (solar, ("light", "power")),
    "masts": (masts, ("rain", "wind_direction", "wind_speed")),
    "ground": (ground, ("soil_moisture", "temperature", "flow", "battery")),
}
