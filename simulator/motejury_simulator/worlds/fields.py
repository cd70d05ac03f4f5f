"""One physical quantity over a site: what all nodes share, what close nodes share, and what is each node's own."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from motejury_simulator.worlds.choices import between, many_between
from motejury_simulator.worlds.profiles import Profile
from motejury_simulator.worlds.quirks import Quirks
from motejury_simulator.worlds.recording import Floats
from motejury_simulator.worlds.signals import MODES, Patchwork, Signal, gusts, lagging, switching, wander

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0


@dataclass(frozen=True)
class Setting:
    """What a world's channels have in common."""

    kind: str
    start: float
    period: float
    steps: int
    spacing: float
    wildness: float


class Field:
    """Draws a climate once, then gives its departures from the usual level for any block of nodes."""

    def __init__(self, rng: Generator, profile: Profile, setting: Setting) -> None:
        self._rng, self._profile, self._setting = rng, profile, setting
        wildness, steps = setting.wildness, setting.steps
        self.level = rng.uniform(*profile.level)
        self._swing = between(rng, *profile.swing)
        low, high = profile.local
        self._local = low * (high / low) ** (0.7 * wildness + 0.3 * rng.random())
        self._turbulence = between(rng, *profile.turbulence) * (0.4 + 0.8 * wildness)
        self._noise = between(rng, *profile.noise)
        self._tails = rng.uniform(0.15, 0.4 + 0.5 * wildness)
        self._burstiness = rng.uniform(0.1 + 0.2 * wildness, 0.35 + 0.65 * wildness)
        self._eddy = self._span(MINUTE, 40 * MINUTE)
        self._inertia = self._span(5, 2 * MINUTE) if setting.kind in ("weather", "air") else self._span(20, 10 * MINUTE)
        self._slow = self._span(2 * HOUR, 20 * HOUR)
        self._spell = max(self._span(10 * MINUTE, 6 * HOUR), 3)
        self._shared_eddies = rng.uniform(0, 1 - 0.6 * wildness)
        self._sun_patches = wildness * rng.uniform(0, 1) * (setting.kind != "water")
        self._quirks = Quirks(rng, setting.period, wildness, self._local)
        self._max_lag = min(wildness * self._span(MINUTE, (4 if setting.kind == "water" else 1) * HOUR), steps)
        self._lead = int(self._max_lag) + 2

        hours = (setting.start + np.arange(-self._lead, steps + 2) * setting.period) / HOUR
        self._hours = hours[self._lead : -2]
        clouds = wander(rng, 1, len(hours), self._span(8 * HOUR, 2 * DAY))[0]
        self._sunshine = (np.clip(0.8 + 0.4 * clouds, 0.1, 1.5) * _daylight(hours)).astype(np.float32)
        self._daily = between(rng, *profile.daily) * self._rhythm(hours)
        self._weather = between(rng, *profile.weather) * self._synoptic(len(hours))
        self._sunshine = self._sunshine[self._lead : -2]
        self._stir = gusts(rng, 1, steps, self._spell, self._burstiness) * (1 + rng.uniform(0, 2) * self._sunshine)

        floored = rng.random() < wildness * (0.5 if setting.kind == "water" else 0.08)
        self._floor = float(np.quantile(self._daily + self._weather, rng.uniform(0.05, 0.4))) if floored else None
        self._floor_edge = between(rng, 4, 40)

        reach = setting.spacing * between(rng, 1.5, 8) / (1 + 2 * wildness)
        self._traits = [Patchwork(rng, reach, rng.standard_normal((MODES, 1), np.float32)) for _ in range(4)]
        self._regions = Patchwork(rng, reach, self._regional())
        self._eddies = Patchwork(rng, reach, wander(rng, MODES, steps, self._eddy, self._tails))

    def at(self, points: Floats, phases: Floats) -> Signal:
        """Indexed [node, step]. `phases` says how far into each step a node reads."""
        rng, nodes, steps = self._rng, len(points), self._setting.steps
        bias, daily_gain, weather_gain, lag = (
            0.8 * trait.at(points) + 0.6 * rng.standard_normal((nodes, 1), np.float32) for trait in self._traits
        )
        delay = self._max_lag * (0.5 + 0.5 * np.tanh(lag[:, 0])) - phases
        air = self._delayed(self._daily, delay) * np.exp(0.8 * self._local * daily_gain)
        if self._setting.kind == "indoor":  # each room follows the heating at its own pace
            pace = self._span(5 * MINUTE, HOUR) * many_between(rng, 0.3, 3, nodes)
            air += self._setting.wildness * rng.random((nodes, 1), np.float32) * (lagging(air, pace) - air)
        air += self._delayed(self._weather, delay) * np.exp(0.3 * self._local * weather_gain)
        air += self._local * (2 * bias + self._regions.at(points))
        air += 0.5 * self._local * lagging(wander(rng, nodes, steps, self._slow, self._tails), self._slow / 20)
        self._add_sun_patches(air)

        eddies = wander(rng, nodes, steps, self._eddy, self._tails)
        eddies *= gusts(rng, nodes, steps, self._spell, 0.8 * self._burstiness)
        eddies *= (1 - self._shared_eddies**2) ** 0.5
        eddies += self._shared_eddies * self._eddies.at(points)
        exposure = np.exp((0.1 + 0.4 * self._setting.wildness) * rng.standard_normal((nodes, 1), np.float32))
        air += 0.6 * self._turbulence * exposure * self._stir * eddies

        if self._floor is not None:  # ice holds a river at freezing, and night holds its chemistry still
            air = self._floor + np.logaddexp(0, (air - self._floor) * self._floor_edge) / self._floor_edge
        sensed = lagging(air, self._inertia * many_between(rng, 0.7, 1.4, nodes))
        sensed += self._noise * np.sqrt(exposure) * rng.standard_normal((nodes, steps), np.float32)
        self._quirks.add_to(sensed, self._sunshine)
        return sensed * np.float32(self._swing)

    def lit(self) -> Signal:
        """One where the channel has a signal at all, zero where it is dark."""
        if self._profile.rhythm != "daylight":
            return np.ones(1, np.float32)
        return _daylight(self._hours).astype(np.float32)

    def _span(self, shortest: float, longest: float) -> float:
        """A random duration between two given in seconds, in steps."""
        return between(self._rng, shortest, longest) / self._setting.period

    def _delayed(self, signal: Signal, delay: Floats) -> Signal:
        whole, part = np.divmod(self._lead - delay, 1)
        windows = sliding_window_view(signal, self._setting.steps)
        early, late = windows[whole.astype(int)], windows[whole.astype(int) + 1]
        return np.asarray(early + part[:, None].astype(np.float32) * (late - early))

    def _rhythm(self, hours: Floats) -> Signal:
        rng, hour = self._rng, hours % 24
        forcing = 2.6 * self._sunshine - 0.8
        if self._profile.rhythm == "traffic":
            forcing = (1.5 * np.exp(-(((hour - 8) / 1.5) ** 2)) + np.exp(-(((hour - 18) / 2) ** 2))).astype(np.float32)
        # Mixing in a plain wave spares the recording a start-up transient of the slow response.
        rhythm = 0.5 * lagging(forcing, self._span(20 * MINUTE, 3 * HOUR)) + 0.5 * np.cos((hour - 15) * np.pi / 12)
        if self._profile.rhythm == "office":
            working = (hour > rng.uniform(5, 9)) & (hour < rng.uniform(15, 20)) & ((hours // 24 + 3) % 7 < 5)
            heating = working.astype(np.float32)
            plant = lagging(heating, self._span(2 * MINUTE, 30 * MINUTE)) + lagging(heating, self._span(HOUR, 6 * HOUR))
            rhythm = 0.6 * rhythm + rng.uniform(0.1, 0.6 + 1.6 * self._setting.wildness) * (plant - 0.7)
        return np.asarray(rhythm, np.float32)

    def _synoptic(self, steps: int) -> Signal:
        """Days-long weather, with fronts or, in a river, changes of flow."""
        rng = self._rng
        weather = lagging(wander(rng, 1, steps, self._span(DAY, 4 * DAY), self._tails), self._span(HOUR, 10 * HOUR))
        fronts = lagging(switching(rng, 1, steps, self._span(8 * HOUR, 3 * DAY)), self._span(10 * MINUTE, 4 * HOUR))
        return np.ravel(weather + min(2 * self._local, 0.5) * rng.random() * fronts)

    def _regional(self) -> Signal:
        rng, steps = self._rng, self._setting.steps
        modes = lagging(wander(rng, MODES, steps, self._slow, self._tails), self._slow / between(rng, 4, 40))
        # Neighbours that agreed for days part for a while: a still night, a shower, a meeting.
        modes *= gusts(rng, 1, steps, 2 * self._slow, 0.1 + 0.4 * self._setting.wildness)
        if self._setting.kind != "indoor":
            return modes
        # A few of the modes are vents and thermostats, which move some rooms and not others.
        vents = switching(rng, 4, steps, self._span(2 * HOUR, DAY))
        modes[:4] += between(rng, 0.7, 2.5) * lagging(vents, self._span(3 * MINUTE, 30 * MINUTE))
        cycle = max(self._span(12 * MINUTE, 2 * HOUR), 3.3)
        turns = np.arange(steps) / cycle + wander(rng, 3, steps, 30 * cycle)
        running = (turns % 1 < rng.uniform(0.25, 0.6)) & (switching(rng, 3, steps, 15 * cycle) > 0)
        modes[4:7] += between(rng, 0.05, 2) * lagging(running.astype(np.float32), cycle / 3)
        return modes

    def _add_sun_patches(self, air: Signal) -> None:
        """The sun reaches some nodes at the same hours every day, unless a cloud passes."""
        rng = self._rng
        sunlit = np.flatnonzero(rng.random(len(air)) < self._sun_patches)
        noon = rng.uniform(7.5, 16.5, (len(sunlit), 1))
        width = many_between(rng, 0.4, 3, len(sunlit))[:, None]
        window = 0.5 + 0.5 * np.tanh((1 - np.abs(self._hours % 24 - noon) / width) * between(rng, 2, 8))
        clear = 0.6 + 0.4 * np.tanh(2 * wander(rng, 1, air.shape[1], self._span(20 * MINUTE, 4 * HOUR)))
        strength = max(self._local, 0.4 * self._setting.wildness) * many_between(rng, 0.5, 6, len(sunlit))[:, None]
        air[sunlit] += strength * window * lagging(clear * self._sunshine, self._span(3 * MINUTE, 20 * MINUTE))


def _daylight(hours: Floats) -> Floats:
    return np.maximum(np.cos((hours - 12) * np.pi / 12) + 0.1, 0) / 1.1
