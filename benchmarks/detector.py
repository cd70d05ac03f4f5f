"""The detector through its Python API, beside River's HalfSpaceTrees and titanlib's buddy check, and as networks grow.

Needs river and titanlib, and the compiled detector (install the wheel) for a fair figure.
"""

import time
from functools import partial

import numpy as np
import titanlib
from river import anomaly

from motejury import Detector
from motejury_simulator.worlds import make_layout, make_world, plant_events, plant_faults

SPACING = 500.0
REPEATS = 3


def weather(nodes, steps, channels, seed=1):
    """About 3 readings in 100 are faulty or part of an event, which is more than a real network has."""
    places = make_layout("random", nodes, seed, SPACING)
    recording = make_world("weather", places, steps, 300.0, seed, channels, gaps=False, aligned=True)
    plant_events(recording, seed)
    plant_faults(recording, seed, rate=0.3)
    return recording


def seconds(job):
    started = time.process_time()
    job()
    return time.process_time() - started


def side_by_side(*jobs):
    """Each job's best time, taken in turns."""
    return np.min([[seconds(job) for job in jobs] for _ in range(REPEATS)], axis=0)


def replay(places, chunks):
    detector = Detector(places)
    for chunk in chunks:
        detector.replay(*chunk)
        detector.take_summaries()


def against_river():
    recording = weather(20, 4000, ["temperature", "humidity", "pressure"])
    rows = [
        (float(recording.times[step, number]), node, dict(zip(recording.channels, values.tolist(), strict=True)))
        for step in range(recording.steps)
        for number, (node, values) in enumerate(zip(recording.nodes, recording.values[:, step].T, strict=True))
    ]
    limits = {name: (clean.min(), clean.max()) for name, clean in zip(recording.channels, recording.clean, strict=True)}
    limits = {name: (float(low), float(high)) for name, (low, high) in limits.items()}

    def ours():
        detector = Detector(recording.places)
        for when, node, values in rows:
            detector.observe(when, node, values)

    def river():
        # One model for all nodes stays in the cache, which makes it River's fastest arrangement.
        model = anomaly.HalfSpaceTrees(limits=limits, seed=1)
        for _, _, values in rows:
            model.score_one(values)
            model.learn_one(values)

    our_time, their_time = side_by_side(ours, river) / len(rows) * 1e6
    print(
        f"three-channel reading, 20 nodes: {our_time:.1f} µs; HalfSpaceTrees {their_time:.1f} µs; "
        f"{their_time / our_time:.1f}×"
    )


def against_titanlib():
    recording = weather(1000, 1000, ["temperature"])
    chunks = list(recording.chunks(2000))
    x, y = np.array([(place.x, place.y) for place in recording.places.values()]).T
    points = titanlib.Points(y / 111e3, x / 111e3, np.zeros(len(x)))
    radius = SPACING * (10 / np.pi) ** 0.5  # about ten buddies
    titanlib.set_omp_threads(1)

    def buddy_check():
        for values in recording.values[0, ::5]:
            titanlib.buddy_check(points, values, [radius], [3], 3, -1, 0, 0.5, 2)

    our_time, their_time = (
        side_by_side(lambda: replay(recording.places, chunks), buddy_check) / recording.values.size * 1e6
    )
    their_time *= 5
    print(f"value, 1,000 nodes: {our_time:.2f} µs; buddy check {their_time:.2f} µs; {their_time / our_time:.1f}×")


def as_networks_grow():
    for nodes in (100, 1000, 10_000):
        recording = weather(nodes, 600, ["temperature"])
        chunks = list(recording.chunks(2000))
        jobs = [partial(replay, places, chunks) for places in (recording.places, None)]
        placed, unplaced = side_by_side(*jobs) if nodes < 10_000 else map(seconds, jobs)
        each = 1e6 / recording.values.size
        print(f"value, {nodes:,} nodes: {placed * each:.2f} µs with positions, {unplaced * each:.2f} µs without")


if __name__ == "__main__":
    against_river()
    against_titanlib()
    as_networks_grow()
