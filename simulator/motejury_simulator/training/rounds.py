"""The judge's verdicts change what a series learns, and so what the judge is shown next.

Training therefore goes in rounds. While one process fits the judge to the networks met so far, others run its
latest form on new ones.
"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from motejury_node.detector.model import unpack_model
from motejury_node.garbage import seldom_collecting_garbage
from motejury_node.tables import read_places
from motejury_simulator.scenarios.cases import read_case
from motejury_simulator.scenarios.schema import RecordingFiles
from motejury_simulator.training.examples import Examples, collect
from motejury_simulator.worlds import Recording, random_recording

NETWORKS = 240  # in a round
BATCH = 40  # networks for a worker at a time
UPDATES = 1000
ROUNDS_KEPT = 16
REAL_SHARE = 0.45  # of the networks, where there are recordings
# Seeds below this are never trained on, so tests and benchmarks can use them.
FIRST_SEED = 1_000_000


@cache
def _background(folder: Path) -> Recording:
    readings = next(folder.glob("readings.*"), folder / "readings.csv")
    places = read_places(folder / "nodes.csv") if (folder / "nodes.csv").exists() else None
    return read_case(RecordingFiles(readings=readings), places)


@seldom_collecting_garbage()
def meet(packed: bytes, seeds: range, folders: list[Path]) -> Examples:
    model, parts = unpack_model(packed), []
    for seed in seeds:
        rng = np.random.default_rng([seed, 11])
        background = _background(folders[rng.integers(len(folders))]) if folders and rng.random() < REAL_SHARE else None
        # A jumpy detector makes false starts and a dull one misses faults, and the judge must recover from both.
        parts.append(collect(random_recording(2 * seed, background), model, rng.choice((0.2, 0.5, 0.5, 0.85))))
    return Examples.joined(parts)


def train(folders: list[Path], rounds: int, seed: int = 0, networks: int = NETWORKS, updates: int = UPDATES) -> bytes:
    from motejury_simulator.training.fitting import Trainer  # the workers do without PyTorch

    trainer, pool = Trainer(seed, rounds * updates), list[list[Examples]]()
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as workers:

        def start_meeting(number: int) -> Iterator[Examples]:
            seeds = range(FIRST_SEED * (seed + 1), FIRST_SEED * (seed + 2))[number * networks : (number + 1) * networks]
            batches = [seeds[first : first + BATCH] for first in range(0, len(seeds), BATCH)]
            return workers.map(partial(meet, trainer.packed(), folders=folders), batches)

        met = start_meeting(0)
        for number in range(1, rounds + 1):
            # What the untrained judge met is dropped early.
            pool = [*pool[2 if number == 4 else -ROUNDS_KEPT + 1 :], list(met)]
            if number < rounds:
                met = start_meeting(number)
            losses = trainer.fit([part for parts in pool for part in parts], updates)
            print(f"round {number} of {rounds}: losses", *(f"{loss:.4f}" for loss in losses), flush=True)
    return trainer.packed()
