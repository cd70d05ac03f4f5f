"""The detector's verdicts on simulated networks that it was not trained on, and what radio thrift, loss and many
faults at once cost. Recordings given as arguments serve as the backgrounds instead: `FOLDER/readings.csv.gz`.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from motejury import Detector, Settings, read_places
from motejury_simulator.scoring import Judged, score
from motejury_simulator.worlds import from_table, make_layout, make_world, plant_fault, random_recording

SEEDS = range(40)  # training starts at a million
FIGURES = [
    "readings_f1", "alarms_f1", "idle_flags", "events_found", "events_blamed", "faults_excused", "kind_named",
    "repaired", "summaries",
]  # fmt: skip


def on_one_gateway(recording, settings=None):
    detector, judged = Detector(recording.places, settings), Judged(recording)
    for chunk in recording.chunks():
        judged.add(detector.replay(*chunk))
    judged.add(detector.finish())
    return score(recording, judged) | {"summaries": detector.counts.summaries / detector.counts.readings}


def over_a_lossy_radio(recording, loss):
    """One detector for each node, and each misses each summary by chance."""
    rng, judged, verdicts = np.random.default_rng(0), Judged(recording), []
    detectors = {node: Detector(recording.places) for node in recording.nodes}
    for chunk in recording.chunks():
        for time, node, channel, value in zip(*chunk, strict=True):
            verdicts += detectors[node].replay([time], [node], [channel], [value])
            for summary in detectors[node].take_summaries():
                for detector, chance in zip(detectors.values(), rng.random(len(detectors)).tolist(), strict=True):
                    if chance >= loss:
                        detector.hear(summary)
    judged.add(verdicts + [verdict for detector in detectors.values() for verdict in detector.finish()])
    return score(recording, judged)


def compare(recording):
    return {
        "default": on_one_gateway(recording),
        "every summary sent": on_one_gateway(recording, Settings(send_every_reading=True)),
        "20% of summaries lost": over_a_lossy_radio(recording, 0.2),
    }


def on_world(seed):
    return compare(random_recording(seed))


def on_background(background, seed):
    return compare(random_recording(seed, background))


def with_a_fifth_faulty(seed):
    """The share of sound readings that are accused while 8 of 40 nodes are faulty."""
    rng = np.random.default_rng(seed)
    kind = ("indoor", "weather", "air", "water")[seed % 4]
    recording = make_world(kind, make_layout("random", 40, seed), 800, 300.0, seed, ["temperature"], wildness=0.5)
    for node in rng.permutation(40)[:8].tolist():
        plant_fault(recording, rng.choice(["offset", "drift", "noise", "stuck", "stuck_at"]), node, 500, 300, seed=node)
    detector, judged = Detector(recording.places), Judged(recording)
    for chunk in recording.chunks():
        judged.add(detector.replay(*chunk))
    recording.values[:, :500] = np.nan
    return score(recording, judged)["healthy_accused"]


def read_background(folder):
    table = pd.read_csv(folder / "readings.csv.gz", dtype={"node": str}).melt(["time", "node"]).dropna()
    times = pd.to_datetime(table["time"], utc=True).dt.as_unit("ms").astype("int64") / 1000
    places = read_places(folder / "nodes.csv") if (folder / "nodes.csv").exists() else None
    return from_table(times, table["node"], table["variable"], table["value"], places)


def show(title, results):
    means = {way: pd.DataFrame(result[way] for result in results).mean() for way in results[0]}
    print(title, pd.DataFrame(means).reindex(FIGURES).to_string(float_format="%.3f", na_rep="-"), sep="\n")


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        for folder in map(Path, sys.argv[1:]):
            show(folder.name, list(pool.map(on_background, [read_background(folder)] * 16, range(16))))
        if not sys.argv[1:]:
            show(f"{len(SEEDS)} simulated networks", list(pool.map(on_world, SEEDS)))
            accused = list(pool.map(with_a_fifth_faulty, range(16)))
            print(f"sound readings accused, a fifth of nodes faulty: {np.mean(accused):.4f}, worst {max(accused):.4f}")
