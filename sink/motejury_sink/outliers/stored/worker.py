"""The child process: reads a job, lines its digests up into rows, judges them, and writes the answer or a refusal."""

import os
import sys

import msgspec
import numpy as np

from motejury_node.errors import UserError
from motejury_sink.outliers.catalogue import METHODS
from motejury_sink.outliers.geometry.positions import positions_of
from motejury_sink.outliers.judge import find_outliers
from motejury_sink.outliers.records import Floats, Indices
from motejury_sink.outliers.stored.job import Answer, Flagged, Job


class _Rows:
    """A row for each node and interval, and a column for each channel, holding the mean of its readings."""

    def __init__(self, job: Job) -> None:
        names, node = np.unique(np.array([digest.node for digest in job.digests], dtype=object), return_inverse=True)
        channel = np.array([job.channels.index(digest.channel) for digest in job.digests])
        start, end, count, mean = np.array([(d.start, d.end, d.count, d.mean) for d in job.digests]).T
        self.interval = job.interval or _usual_spacing(node * len(job.channels) + channel, start)
        # Digests fill intervals that begin on the clock, whereas single readings are taken near its ticks.
        tick = 0.5 if np.median(count) == 1 else 0
        step = np.floor((start + end) / 2 / self.interval + tick)
        keys, row = np.unique(step + 1j * node, return_inverse=True)
        self.steps: Floats = keys.real
        self.nodes: list[str] = names[keys.imag.astype(int)].tolist()

        readings, totals = np.zeros((2, len(keys), len(job.channels)))
        np.add.at(readings, (row, channel), count)
        np.add.at(totals, (row, channel), mean * (count / readings[row, channel]))
        self.values = np.where(readings > 0, totals, np.nan)
        self.starts, self.ends = np.full(len(keys), np.inf), np.full(len(keys), -np.inf)
        np.minimum.at(self.starts, row, start)
        np.maximum.at(self.ends, row, end)


def _usual_spacing(series: Indices, times: Floats) -> float:
    order = np.lexsort((times, series))
    gaps = np.diff(times[order])[np.diff(series[order]) == 0]
    if not len(gaps):
        return 1e12  # With one digest a series, the whole is one snapshot.
    usual = max(float(np.median(gaps)), 0.001)
    # Intervals of 59.98 seconds would slide across the readings of nodes that keep to the minute.
    tidy = (float(round(usual / unit) * unit) for unit in (3600, 60, 1))
    return next((spacing for spacing in tidy if abs(spacing - usual) < 0.02 * usual), usual)


def answer(job: Job) -> Answer:
    rows = _Rows(job)
    positions, geographic, groups = None, False, rows.nodes if job.by_node else None
    if METHODS[job.method].needs_positions:
        positions, geographic = positions_of(rows.nodes, job.places)
        group_of = {node: place.group for node, place in job.places.items()}
        groups = [repr((step, group_of.get(node))) for step, node in zip(rows.steps.tolist(), rows.nodes, strict=True)]
    found = find_outliers(
        rows.values, job.method, positions=positions, geographic=geographic, groups=groups, **job.settings
    )
    flagged = np.flatnonzero(found.outlier)
    page = [
        Flagged(
            rows.nodes[row],
            float(rows.starts[row]),
            float(rows.ends[row]),
            {
                name: value
                for name, value in zip(job.channels, rows.values[row].tolist(), strict=True)
                if value == value
            },
            float(found.score[row]),
        )
        for row in flagged[np.argsort(-found.score[flagged], kind="stable")[job.skip : job.skip + job.limit]]
    ]
    return Answer(rows.interval, len(rows.nodes), int(np.isfinite(found.score).sum()), len(flagged), page)


def main() -> None:
    if sys.platform != "win32":
        os.nice(10)
    result: Answer | str
    try:
        result = answer(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Job))
    except UserError as error:
        result = str(error)
    sys.stdout.buffer.write(msgspec.msgpack.encode(result))


if __name__ == "__main__":
    main()
