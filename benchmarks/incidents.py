"""How many planted events and faults, of those that were detected, become exactly one incident.

Install the wheel first: without the compiled detector this takes ten times as long.
`python benchmarks/incidents.py 100 140` takes other seeds.
"""

import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

from motejury_simulator.worlds import Truth
from motejury_sink.service import Sink
from motejury_sink.settings import Settings

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.planted import batches_of, incidents_of_episodes, planted_network

# Episodes further apart than this many steps have nothing to do with each other.
APART = 40


def tally(seed, folder, counts):
    recording = planted_network(seed)
    batches = list(batches_of(recording))
    with closing(Sink(Settings(db=folder / f"{seed}.db"))) as sink:
        for batch in batches:
            sink.ingest("barn", batch)
        found = incidents_of_episodes(recording, batches, sink)
    episodes_in = defaultdict(list)
    for episode, incidents in found:
        for incident in incidents:
            episodes_in[incident].append(episode)
    for episode, incidents in found:
        others = [other for incident in incidents for other in episodes_in[incident]]
        counts[episode.truth, "detected"] += 1
        counts[episode.truth, "one"] += len(incidents) == 1
        # Merging everything would score perfectly on the line above.
        counts[episode.truth, "mixed"] += any(
            other.truth != episode.truth or other.start > episode.stop + APART or episode.start > other.stop + APART
            for other in others
        )


def main():
    seeds = range(*map(int, sys.argv[1:] or (100, 140)))
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            tally(seed, Path(folder), counts)
    print(f"{len(seeds)} networks of 36 nodes, with periods from 5 s to 1 h and spacings from 10 m to 10 km")
    print(f"{'':8}{'detected':>10}{'exactly one incident':>24}{'shared with an unrelated one':>32}")
    for name, truth in (("events", Truth.EVENT), ("faults", Truth.ERROR)):
        detected = counts[truth, "detected"]
        print(f"{name:8}{detected:10}{counts[truth, 'one'] / detected:24.1%}{counts[truth, 'mixed'] / detected:32.1%}")


if __name__ == "__main__":
    main()
