"""Recordings with everything drawn at random, for training and for checks on unseen worlds."""

import numpy as np
from numpy.random import Generator

from motejury_node.detector.records import Place
from motejury_simulator.worlds.backgrounds import random_cut
from motejury_simulator.worlds.choices import between, pick
from motejury_simulator.worlds.events import plant_events
from motejury_simulator.worlds.faults import plant_faults
from motejury_simulator.worlds.fields import DAY
from motejury_simulator.worlds.layouts import LAYOUTS, make_layout
from motejury_simulator.worlds.profiles import WORLD_CHANNELS
from motejury_simulator.worlds.recording import Recording
from motejury_simulator.worlds.sampling import roughen
from motejury_simulator.worlds.synthetic import START, make_world

PERIODS = {
    "indoor": (5, 15, 30, 30, 60, 120, 120, 300, 600, 1800),
    "weather": (10, 60, 120, 120, 300, 600, 900, 1800, 3600, 3600),
    "water": (60, 300, 900, 900, 900, 1800, 3600),
    "air": (10, 60, 120, 300, 300, 900, 3600),
}
SPACINGS = {"indoor": (3, 12), "weather": (50, 40_000), "water": (200, 8000), "air": (30, 2000)}
VALUES = (30_000, 70_000)
STEPS = (600, 8000)


def random_recording(seed: int, background: Recording | None = None) -> Recording:
    """A random world, or a random cut of `background`, with events and faults planted in it."""
    rng = np.random.default_rng([seed, 8])
    nodes = 1 if rng.random() < 0.04 else int(between(rng, 2, 8) if rng.random() < 0.25 else between(rng, 6, 45))
    if background is None:
        recording = _random_world(rng, seed, nodes)
    else:
        nodes = min(nodes, len(background.nodes))
        recording = random_cut(rng, background, nodes, _steps(rng, nodes * len(background.channels)))
    plant_events(recording, seed, count=int(rng.poisson(recording.steps / between(rng, 300, 1200))))
    plant_faults(recording, seed, rate=between(rng, 0.3, 2.0))
    return recording


def _steps(rng: Generator, series: int) -> int:
    return int(np.clip(rng.uniform(*VALUES) / series, *STEPS))


def _random_world(rng: Generator, seed: int, nodes: int) -> Recording:
    kind = pick(rng, ("indoor", "weather", "water", "air"), (3.5, 3, 1.7, 1.8))
    offered = WORLD_CHANNELS[kind]
    count = min(pick(rng, (1, 1, 2, 2, 3, 4)), max(VALUES[1] // (STEPS[0] * nodes), 1))
    channels = offered[:count] if rng.random() < 0.6 else rng.permutation(offered)[:count].tolist()
    places = make_layout(pick(rng, LAYOUTS), nodes, seed, between(rng, *SPACINGS[kind]))
    if rng.random() < 0.3:
        places = dict.fromkeys(places, Place())
    world = make_world(
        kind,
        places,
        _steps(rng, nodes * count),
        float(pick(rng, PERIODS[kind])),
        seed,
        channels,
        start=START + int(rng.uniform(0, 7 * DAY)),
        wildness=rng.uniform(0.02, 1) ** 0.65,
        gaps=rng.random() < 0.7,
        aligned=rng.random() < 0.55,
    )
    roughen(rng, world.values)
    world.clean = world.values.copy()
    return world
