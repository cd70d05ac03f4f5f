"""Recordings with everything drawn at random, for training and for checks on unseen worlds."""

import numpy as np
from numpy.random import Generator

from motejury_node.detector.records import Place
from motejury_simulator.worlds.backgrounds import random_cut
from motejury_simulator.worlds.choices import between, pick
from motejury_simulator.worlds.deployments import make_twins, rename, vary
from motejury_simulator.worlds.events import EVENT_SHAPES, plant_events
from motejury_simulator.worlds.faults import FAULT_SHAPES, plant_faults
from motejury_simulator.worlds.fields import DAY
from motejury_simulator.worlds.layouts import LAYOUTS, make_layout
from motejury_simulator.worlds.local_changes import plant_local_changes
from motejury_simulator.worlds.recording import Recording
from motejury_simulator.worlds.sampling import roughen
from motejury_simulator.worlds.synthetic import START, WORLD_CHANNELS, make_world

PERIODS = {
    "indoor": (5, 15, 30, 30, 60, 120, 120, 300, 600, 1800),
    "weather": (10, 60, 120, 120, 300, 600, 900, 1800, 3600, 3600),
    "water": (60, 300, 900, 900, 900, 1800, 3600),
    "air": (10, 60, 120, 300, 300, 900, 3600),
    "cold-store": (30, 60, 120, 300, 600, 900),
    "plugs": (10, 30, 60, 120, 300, 600),
    "solar": (10, 15, 30, 60, 300, 300, 600, 900),
    "masts": (60, 60, 60, 300, 600, 600, 1800, 3600),
    "ground": (300, 900, 900, 1800, 3600),
}
SHARES = (3.0, 3.0, 1.8, 2.0, 0.9, 0.8, 1.6, 1.5, 1.0)  # of the worlds, in the same order
SPACINGS = {"indoor": (3, 12), "weather": (50, 40_000), "water": (200, 8000), "air": (30, 2000)}
VALUES = (10_000, 36_000)
STEPS = (500, 8000)
LONG_FAULTS = (
    (("from_birth",), 0.35),
    (("long", "battery"), 0.2),
    (("blocked",), 0.6),
    (("turned",), 0.8),
    (("sonde",), 0.3),
)
YOUNG_SHARE = 0.15  # of the recordings are shorter still


def random_recording(seed: int, background: Recording | None = None) -> Recording:
    """A random world, or a random cut of `background`, with events and faults planted in it."""
    rng = np.random.default_rng([seed, 8])
    are_twins = rng.random() < 0.08
    nodes = 2 if are_twins else int(pick(rng, (1, between(rng, 2, 7), between(rng, 5, 20)), (0.07, 0.43, 0.5)))
    if background is None:
        recording = _random_world(rng, seed, nodes, "air" if are_twins and rng.random() < 0.5 else None)
    else:
        nodes = min(nodes, len(background.nodes))
        count = min(_channel_count(rng, nodes), len(background.channels))
        channels = np.sort(rng.permutation(len(background.channels))[:count])
        recording = random_cut(rng, background, nodes, _steps(rng, nodes * count), channels)
        if rng.random() < 0.3:  # the same shapes come at other paces elsewhere
            pace = between(rng, 10, 3600) / recording.period
            recording.times = START + (recording.times - recording.times.min()) * pace
            recording.period *= pace
    if not are_twins:
        vary(rng, recording)
    plant_local_changes(recording, seed, share=rng.uniform(0, 0.7))
    count = int(rng.poisson(recording.steps / between(rng, 300, 1500)))
    plant_events(recording, seed, count=count, shapes=EVENT_SHAPES)
    if are_twins:
        make_twins(rng, recording)
        plant_faults(recording, seed, rate=0.15, share=0.5, shapes=("fouling",))
    elif "pressure" in recording.channels:  # few networks have barometers, and cheap ones fail in ways of their own
        shapes = pick(rng, (("bad_batch",), ("drift",), ("drift", "offset")))
        plant_faults(recording, seed, rate=0.05 if "bad_batch" in shapes else 0.5, shapes=shapes)
    # These need a long stretch to themselves, and so go first.
    for number, (shapes, chance) in enumerate(LONG_FAULTS):
        if rng.random() < chance:
            plant_faults(recording, seed + number, rate=0.01, shapes=shapes)
    plant_faults(recording, seed + 1, rate=between(rng, 0.15, 1.5), shapes=FAULT_SHAPES)
    rename(rng, recording)
    return recording


def _channel_count(rng: Generator, nodes: int) -> int:
    return min(pick(rng, (1, 1, 2, 2, 3, 4)), max(VALUES[1] // (STEPS[0] * nodes), 1))


def _steps(rng: Generator, series: int) -> int:
    if rng.random() < YOUNG_SHARE:
        return int(rng.uniform(250, STEPS[0]))
    return int(np.clip(rng.uniform(*VALUES) / series, *STEPS))


def _random_world(rng: Generator, seed: int, nodes: int, kind: str | None) -> Recording:
    kind = kind or pick(rng, tuple(PERIODS), SHARES)
    offered = WORLD_CHANNELS[kind]
    count = _channel_count(rng, nodes)
    channels = offered[:count] if rng.random() < 0.4 else rng.permutation(offered)[:count].tolist()
    places = make_layout(pick(rng, LAYOUTS), nodes, seed, between(rng, *SPACINGS.get(kind, (3, 3000))))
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
