"""The judge's verdicts change what a series learns, and so what the judge is shown next.

Training therefore goes in rounds: each runs the latest judge on new networks, and fits the next to what it met.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.resources import files
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from motejury_simulator.training.examples import Examples, collect
from motejury_simulator.training.fitting import UNTRAINED, fit

# Networks to run, and trees to fit, in each round.
ROUNDS = ((30, 25), (90, 40), (180, 50), (900, 140))
# Seeds below this are never trained on, so tests and benchmarks can use them.
FIRST_SEED = 1_000_000


def train(seed: int, effort: float) -> dict[str, Any]:
    model = UNTRAINED
    kept: list[Examples] = []
    first = FIRST_SEED * (seed + 1)
    for number, (networks, trees) in enumerate(ROUNDS):
        seeds = range(first, first := first + max(2, round(networks * effort)))
        with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
            lessons = list(pool.map(partial(collect, model), seeds, chunksize=10))
        met = {
            name: np.nanmean([figures[name] for _, figures in lessons])
            for name in ("readings_f1", "alarms_f1", "judged")
        }
        print(
            f"round {number + 1}: {len(seeds)} networks,", ", ".join(f"{k} {v:.3f}" for k, v in met.items()), flush=True
        )
        # The first round had no judge, so it shows nothing of how a series behaves under one.
        kept = [*(kept if number > 1 else []), *(examples for examples, _ in lessons)]
        model = fit(Examples.joined(kept), trees, seed)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m motejury_simulator.training", description="Train the judge.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", type=float, default=1.0, help="scales the number of networks")
    parser.add_argument("--out", type=Path, default=Path(str(files("motejury_node.detector") / "judge.json")))
    arguments = parser.parse_args()
    model = train(arguments.seed, arguments.effort)
    arguments.out.write_text(json.dumps(model, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
