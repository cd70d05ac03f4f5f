"""Each command from start to exit, and each public Python call, on an input and on one ten times as large."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import motejury


def best_seconds(job, repeats=1):
    def once():
        started = time.perf_counter()
        job()
        return time.perf_counter() - started

    return min(once() for _ in range(repeats))


def command(*words):
    return lambda: subprocess.run([str(word) for word in words], check=True, capture_output=True)


def jobs(folder, nodes):
    """By name, in an order in which each finds the files that it needs."""
    changes = {"layout.nodes": nodes, "world.steps": 1000}
    settings = [word for key, value in changes.items() for word in ("--set", f"{key}={value}")]
    readings, places = folder / "readings.csv.gz", folder / "nodes.csv"
    recording = motejury.build_recording(motejury.load_scenario("grid", changes))
    chunks, detector = list(recording.chunks()), motejury.Detector(recording.places)
    summaries, saved = [], []
    scan = ["motejury", "scan", readings, "--nodes", places]
    return {
        "simulate": command("motejury", "simulate", "grid", *settings, "--out", folder),
        "scan --out": command(*scan, "--out", folder / "verdicts.csv"),
        "scan --report": command(*scan, "--report", folder / "report.html"),
        "outliers --method iqr": command(
            "motejury", "outliers", readings, "--method", "iqr", "--out", folder / "o.csv"
        ),
        "experiment": command(
            "motejury", "experiment", "grid", *settings, "--detectors", "motejury", "--seeds", 1, "--out", folder / "e"
        ),
        "scan()": lambda: motejury.scan(readings),
        "read_places()": lambda: motejury.read_places(places),
        "Detector.replay()": lambda: [detector.replay(*chunk) for chunk in chunks],
        "encode_summaries()": lambda: summaries.append(
            motejury.encode_summaries(detector.take_summaries()[: 50 * nodes])
        ),
        "decode_summaries()": lambda: motejury.decode_summaries(summaries[0]),
        "Detector.snapshot()": lambda: saved.append(detector.snapshot()),
        "Detector.restore()": lambda: motejury.Detector.restore(saved[0], recording.places),
    }


if __name__ == "__main__":
    bare, helping = (
        best_seconds(command(*words), 20) for words in ([sys.executable, "-c", ""], ["motejury", "--help"])
    )
    print(f"motejury --help: {1000 * helping:.0f} ms, {helping / bare:.1f}× a bare Python")
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        print(f"{'seconds for':24}{'100 nodes':>12}{'1,000 nodes':>13}   (1,000 readings each)")
        for (name, few), many in zip(jobs(Path(small), 100).items(), jobs(Path(large), 1000).values(), strict=True):
            print(f"{name:24}{best_seconds(few):12.3f}{best_seconds(many):13.3f}")
