"""The detector under MicroPython's Unix port: heap, size, time, and how often its labels are the gateway's.

Needs `micropython` on the PATH. Given a folder with `readings.csv.gz`, it compares on every node of that.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from accuracy import read_background
from mote.rig import agreement, play, under_the_same_summaries
from motejury_node.mote.build import write_package
from motejury_simulator.worlds import make_layout, make_world, plant_events, plant_faults

READINGS = 100_000
CHANNELS = ["temperature", "humidity", "pressure"]


def rows_of(recording):
    return [row for chunk in recording.chunks() for row in zip(*chunk, strict=True)]


def played(commands):
    with TemporaryDirectory() as folder:
        sizes, started = write_package(Path(folder)), time.perf_counter()
        return play("micropython", Path(folder), commands), time.perf_counter() - started, sum(sizes.values())


def at_length():
    world = make_world("weather", make_layout("grid", 9), READINGS, 300.0, 1, CHANNELS, aligned=True, gaps=False)
    plant_events(world, 1)
    plant_faults(world, 1, rate=0.3, shapes=["spike", "noise", "stuck"])
    commands, labels = under_the_same_summaries(rows_of(world), world.places, world.nodes[4])
    joined = []
    for (is_reading, _), alike in groupby(commands, lambda each: (each[0] == "observe", each[2])):
        first, *others = alike
        joined += [first] if is_reading else [first, *others]
        for other in others if is_reading else ():
            first[3] |= other[3]
    printed, seconds, size = played([*joined, ["heap", world.nodes[4]]])
    (heap,) = (line for line in printed if isinstance(line, int))
    same, count = agreement([line for line in printed if isinstance(line, list)], labels)
    print(f"{READINGS:,} three-channel readings with eight neighbours, in a heap of 128 KB")
    print(f"{heap / 1024:.0f} KB in use; files {size / 1000:.0f} kB; {seconds / READINGS * 1e3:.2f} ms a reading")
    print(f"{same / count:.2%} of labels are the gateway's")


def on_node(folder, node):
    recording = read_background(folder)
    commands, labels = under_the_same_summaries(rows_of(recording), recording.places, node)
    return agreement(played(commands)[0], labels)


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        nodes = read_background(folder).nodes
        with ProcessPoolExecutor() as pool:
            same, count = map(sum, zip(*pool.map(on_node, [folder] * len(nodes), nodes), strict=True))
        print(f"{folder.name}: {same / count:.2%} of {count:,} labels are the gateway's")
    if not sys.argv[1:]:
        at_length()
