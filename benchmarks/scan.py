"""`motejury scan`, file to file on 2 million values, beside a plain script that runs ioos_qc and titanlib once.

Needs pandas, ioos_qc and titanlib, and the compiled detector (install the wheel) for a fair figure.
`--values 20000000 --alone` shows the memory that a large file takes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

NODES = 400
CHANNELS = {"temperature": (15, 5, 0.05), "humidity": (60, 15, 0.3)}  # mean, daily swing, noise
PERIOD = 300


def write_recording(folder, values):
    """A grid of nodes under one daily cycle, with a few spikes and offsets."""
    random = np.random.default_rng(0)
    steps = values // NODES // len(CHANNELS)
    names = np.array([f"n{node:03}" for node in range(NODES)])
    y, x = np.divmod(np.arange(NODES), 20)
    pd.DataFrame({"node": names, "x": x * 100, "y": y * 100}).to_csv(folder / "nodes.csv", index=False)
    times = np.datetime64("2026-01-01T00:00:00") + np.arange(steps) * PERIOD
    table = {"time": np.repeat(np.datetime_as_string(times, timezone="UTC").astype(object), NODES)}
    table["node"] = np.tile(names.astype(object), steps)
    for channel, (mean, swing, noise) in CHANNELS.items():
        day = np.sin(2 * np.pi * np.arange(steps)[:, None] * PERIOD / 86400 + x / 100)
        field = mean + swing * day + random.normal(0, 10 * noise, NODES) + random.normal(0, noise, day.shape)
        field[random.random(day.shape) < 0.0005] += swing
        for _ in range(day.size // 10_000):
            start = random.integers(steps)
            field[start : start + 50, random.integers(NODES)] += swing / 2
        table[channel] = field.ravel().round(2)
    pd.DataFrame(table).to_csv(folder / "readings.csv", index=False)


def plain_script(folder):
    """Range, spike and flat-line tests on each series, a buddy check at each time, and a flag for every value."""
    import titanlib
    from ioos_qc import qartod

    places = pd.read_csv(folder / "nodes.csv", index_col="node")
    readings = pd.read_csv(folder / "readings.csv")
    results = []
    for channel, (mean, swing, noise) in CHANNELS.items():
        wide = readings.pivot(index="time", columns="node", values=channel)
        times, values = pd.to_datetime(wide.index).tz_localize(None).to_numpy(), wide.to_numpy()
        flags = np.empty(values.shape, np.uint8)
        for node, series in enumerate(values.T):
            tests = [
                qartod.gross_range_test(series, (mean - 4 * swing, mean + 4 * swing)),
                qartod.spike_test(series, fail_threshold=10 * noise),
                qartod.flat_line_test(series, times, 12 * PERIOD, 12 * PERIOD, 1e-6),
            ]
            flags[:, node] = qartod.qartod_compare(tests)
        at = places.loc[wide.columns]
        points = titanlib.Points(at.y.to_numpy() / 111e3, at.x.to_numpy() / 111e3, np.zeros(len(at)))
        for step, row in enumerate(values):
            flags[step, np.asarray(titanlib.buddy_check(points, row, [150], [3], 3, -1, 0, 10 * noise, 1)) == 1] = 4
        results.append(wide.stack().rename("value").to_frame().assign(channel=channel, flag=flags.ravel()))
    pd.concat(results).to_csv(folder / "flags.csv")


def measure(*arguments):
    """Seconds on the clock, seconds of CPU, and peak megabytes of a fresh Python."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-P", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, arguments))} failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--values", type=int, default=2_000_000)
    parser.add_argument("--alone", action="store_true", help="leave out the plain script")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--plain", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.write:
        return write_recording(arguments.write, arguments.values)
    if arguments.plain:
        return plain_script(arguments.plain)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak memory starts from its parent's.
        measure(__file__, "--write", folder, "--values", str(arguments.values))
        files = [folder / "readings.csv", "--nodes", folder / "nodes.csv", "--out", folder / "verdicts.csv"]
        commands = {"motejury scan": ["-m", "motejury", "scan", *files]}
        if not arguments.alone:
            commands["ioos_qc and titanlib"] = [__file__, "--plain", folder]
        runs = [[measure(*command) for command in commands.values()] for _ in range(1 if arguments.alone else 2)]
    best = np.min(runs, axis=0)
    print(f"{arguments.values:,} values from {NODES} nodes, file to file")
    for tool, (seconds, cpu, megabytes) in zip(commands, best, strict=True):
        print(f"  {tool:22}{seconds:6.1f} s {cpu:6.1f} s of CPU {megabytes:6.0f} MB")
    if not arguments.alone:
        print(f"  scan is {best[1, 0] / best[0, 0]:.1f}× as fast ({best[1, 1] / best[0, 1]:.1f}× by CPU time)")
    return None


if __name__ == "__main__":
    main()
