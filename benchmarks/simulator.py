"""A simulated day of 10,000 nodes against River's HalfSpaceTrees, and what writing a case and a report cost.

Needs river. Run it on an installed wheel: from source, the per-reading code is not compiled.
"""

import argparse
import csv
import os
import sys
import tempfile
import time
from pathlib import Path

from river.anomaly import HalfSpaceTrees

from motejury_simulator.radio import motes
from motejury_simulator.scenarios import build_recording, load_scenario

RIVER_SAMPLE = 300_000


def command(*words):
    """Wall seconds, CPU seconds and peak megabytes of a motejury command, start-up included."""
    began = time.perf_counter()
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    call = [sys.executable, "-P", "-m", "motejury", *map(str, words)]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, call, os.environ, file_actions=quiet), 0)
    if status:
        raise SystemExit(f"motejury {words[0]} failed")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def river_seconds(count):
    """CPU seconds for one model, with default settings, to score and learn `count` readings of the same world."""
    recording = build_recording(load_scenario("grid"))
    rows = [{"temperature": value} for chunk in recording.chunks() for value in chunk[3]]
    model = HalfSpaceTrees(limits={"temperature": (0, 50)}, seed=0)
    began = time.process_time()
    for at in range(count):
        row = rows[at % len(rows)]
        model.score_one(row)
        model.learn_one(row)
    return time.process_time() - began


def simulated_day(nodes, folder, in_full):
    out = folder / str(nodes)
    sampled = 0 if in_full else river_seconds(RIVER_SAMPLE // 2)
    wall, cpu, megabytes = command(
        "experiment", "large", "--set", f"layout.nodes={nodes}", "--detectors", "motejury", "--seeds", 1, "--out", out
    )
    (row,) = csv.DictReader((out / "results.csv").read_text().splitlines())
    readings = int(row["readings"])
    if in_full:
        river = river_seconds(readings // 4)
    else:
        river = (sampled + river_seconds(RIVER_SAMPLE // 2)) * (readings // 4) / RIVER_SAMPLE
    print(
        f"{nodes:>6,} nodes, {readings:>10,} readings: {wall:5.1f} s ({cpu:.1f} s of CPU, "
        f"{cpu / readings * 1e6:.2f} µs a reading), {megabytes:.0f} MB. "
        f"River on a quarter as many: {river:.1f} s of CPU, {river / cpu:.2f} times ours"
    )


def files(nodes, folder):
    case = folder / f"case-{nodes}"
    _, written, megabytes = command("simulate", "large", "--set", f"layout.nodes={nodes}", "--out", case)
    scan = "scan", case / "readings.csv.gz", "--nodes", case / "nodes.csv"
    plain, with_report = command(*scan)[1], command(*scan, "--report", case / "report.html")[1]
    print(
        f"{nodes:>6,} nodes: simulate --out {written:.1f} s of CPU, {megabytes:.0f} MB; scan {plain:.1f} s, "
        f"with --report {with_report:.1f} s, for a page of {(case / 'report.html').stat().st_size / 1e6:.1f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--in-full", action="store_true", help=f"time River in full, not on {RIVER_SAMPLE:,} readings")
    arguments = parser.parse_args()
    print("The per-reading code is", "NOT compiled" if motes.__file__.endswith(".py") else "compiled")
    with tempfile.TemporaryDirectory() as folder:
        print("A day at one reading a minute: world, a detector on each mote, radio, scoring and report.")
        if not arguments.in_full:
            print(f"River's time is scaled up from {RIVER_SAMPLE:,} readings, half before our run and half after.")
        for nodes in (1000, 10_000):
            simulated_day(nodes, Path(folder), arguments.in_full)
        for nodes in (100, 1000):
            files(nodes, Path(folder))


if __name__ == "__main__":
    main()
