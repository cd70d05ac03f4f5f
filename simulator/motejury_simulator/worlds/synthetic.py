"""A simulated network with nothing wrong in it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from motejury_node.detector.records import Place
from motejury_node.errors import UserError
from motejury_simulator.worlds.choices import between, pick, require_known
from motejury_simulator.worlds.fields import Field, Setting
from motejury_simulator.worlds.layouts import Site
from motejury_simulator.worlds.profiles import PROFILES
from motejury_simulator.worlds.recording import Floats, Recording
from motejury_simulator.worlds.sampling import draw_phases, draw_times, drop_readings, quantised
from motejury_simulator.worlds.sites import SITES, Draws
from motejury_simulator.worlds.survey import limits

WORLD_CHANNELS = {kind: tuple(profiles) for kind, profiles in PROFILES.items()} | {
    kind: channels for kind, (_, channels) in SITES.items()
}
START = 1_748_822_400.0  # a Monday, 00:00 UTC
BLOCK_VALUES = 200_000  # worked on at once, so that temporary arrays stay in the cache


def make_world(
    kind: str,
    places: Mapping[str, Place],
    steps: int,
    period: float = 60.0,
    seed: int = 0,
    channels: Sequence[str] | None = None,
    *,
    start: float = START,
    wildness: float = 0.3,
    gaps: bool = True,
    aligned: bool = False,
) -> Recording:
    """`wildness` runs from 0 (neighbours nearly agree) to 1 (streets and rivers). `aligned` clocks tick together."""
    require_known("world", [kind], WORLD_CHANNELS)
    channels = list(dict.fromkeys(channels or WORLD_CHANNELS[kind][:2]))
    require_known(f"{kind} channel", channels, WORLD_CHANNELS[kind])
    if not places or steps < 1 or not 0 < period < math.inf:
        raise UserError("A world needs at least one node, one step and a period above zero.")
    if not 0 <= wildness <= 1:
        raise UserError(f"Wildness runs from 0 to 1, not {wildness}.")

    rng = np.random.default_rng([seed, 2])
    site = Site(list(places.values()))
    phases = draw_phases(rng, len(places), aligned)
    times = draw_times(rng, start, period, steps, phases, 0.0 if aligned else between(rng, 0.002, 0.15))
    if kind in SITES:
        sensed = SITES[kind][0](Draws(rng, len(places), steps, start, period))
        values = np.array([sensed[name].T for name in channels])
    else:
        values = _sense(
            Setting(kind, start, period, steps, site.spacing, wildness), site.points, phases, channels, seed
        )
    if gaps:
        drop_readings(rng, values, wildness)
    return Recording.sound(dict(places), channels, period, times, values)


def _sense(setting: Setting, points: Floats, phases: Floats, channels: list[str], seed: int) -> Floats:
    profiles = PROFILES[setting.kind]
    coupled = any(profiles[name].per_degree for name in channels)
    fields, resolutions = {}, {}
    for number, (name, profile) in enumerate(profiles.items()):
        if name in channels or (coupled and name == "temperature"):
            rng = np.random.default_rng([seed, 3, number])
            # Tame worlds keep to fine sensors.
            resolutions[name] = pick(rng, profile.resolutions if setting.wildness else profile.resolutions[:1])
            fields[name] = Field(rng, profile, setting)

    values = np.empty((len(channels), setting.steps, len(points)))
    block = max(BLOCK_VALUES // setting.steps, 1)
    for first in range(0, len(points), block):
        nodes = slice(first, first + block)
        departures = {name: field.at(points[nodes], phases[nodes]) for name, field in fields.items()}
        for channel, name in enumerate(channels):
            profile, field, departure = profiles[name], fields[name], departures[name].astype(float)
            if profile.per_degree:
                departure += profile.per_degree * departures["temperature"]
            if profile.skewed:
                sensed = field.level * np.exp(3 * np.tanh(departure / 3)) * field.lit()
            else:
                sensed = field.level + departure
            values[channel, :, nodes] = quantised(sensed, resolutions[name]).clip(*limits(name)).T
    return values
