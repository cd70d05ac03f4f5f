"""A recording as a case folder: readings, nodes, truth and the list of what was planted."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import numpy as np

from motejury_node.detector.records import Place
from motejury_node.tables import check_outputs, csv_line, iso_time, open_output, write_csv
from motejury_simulator.worlds import KINDS, Recording, Truth
from motejury_simulator.worlds.recording import Floats

_ROWS_AT_ONCE = 100_000


def write_case(recording: Recording, folder: Path, inputs: Iterable[Path] = ()) -> int:
    """Returns the number of values written. Refuses to write over any of `inputs`."""
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / name for name in ("readings.csv.gz", "truth.csv.gz", "nodes.csv", "planted.csv")]
    check_outputs(files, inputs)
    readings, truth, nodes, planted = files
    cells = _Cells(recording)
    _write_blocks(readings, ["time", "node", *recording.channels], cells.readings())
    _write_blocks(truth, ["time", "node", "channel", "truth", "true_kind", "clean"], cells.truth())
    if any(place != Place() for place in recording.places.values()):
        write_nodes(recording.places, nodes)
    else:
        nodes.unlink(missing_ok=True)
    write_csv(planted, ["truth", "shape", "start", "end", "nodes", "channels"], _planted_rows(recording))
    return int(np.count_nonzero(~np.isnan(recording.values)))


def write_nodes(places: Mapping[str, Place], path: Path) -> None:
    rows = [{"node": node} | asdict(place) for node, place in places.items()]
    columns = [column for column in rows[0] if any(row[column] is not None for row in rows)]
    write_csv(path, columns, ([row[column] for column in columns] for row in rows))


def _write_blocks(path: Path, header: list[str], blocks: Iterator[list[list[str]]]) -> None:
    with open_output(path) as file:
        file.write(csv_line(header).encode())
        for columns in blocks:
            if columns[0]:
                file.write(("\n".join(map(",".join, zip(*columns, strict=True))) + "\n").encode())


def _planted_rows(recording: Recording) -> Iterator[list[str]]:
    for episode in sorted(recording.episodes, key=lambda episode: episode.start):
        if episode.nodes:
            clocks = recording.times[episode.start : episode.stop, list(episode.nodes)]
            yield [
                episode.truth.name.lower(),
                episode.shape,
                iso_time(float(clocks.min())),
                iso_time(float(clocks.max())),
                " ".join(recording.nodes[node] for node in episode.nodes),
                " ".join(recording.channels[channel] for channel in episode.channels),
            ]


class _Cells:
    """Columns of CSV cells, a block of steps at a time. A cell at a time would take five times as long."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._nodes, self._channels = _quoted(recording.nodes), _quoted(recording.channels)
        stride = max(_ROWS_AT_ONCE // len(recording.nodes), 1)
        self._blocks = [slice(first, first + stride) for first in range(0, recording.steps, stride)]
        divisor = np.gcd.reduce([np.gcd.reduce(_microseconds(recording.times[b]), axis=None) for b in self._blocks])
        self._unit: Literal["s", "ms", "us"] = "us" if divisor % 1000 else "ms" if divisor % 1_000_000 else "s"

    def readings(self) -> Iterator[list[list[str]]]:
        for block in self._blocks:
            times, values = self._recording.times[block], self._recording.values[:, block]
            step, node = np.nonzero(~np.isnan(values).all(axis=0))
            order = np.argsort(times[step, node], kind="stable")
            step, node = step[order], node[order]
            yield [self._times(times[step, node]), self._nodes[node].tolist(), *map(_numbers, values[:, step, node])]

    def truth(self) -> Iterator[list[list[str]]]:
        recording, truths, kinds = self._recording, _quoted(truth.name.lower() for truth in Truth), np.array(KINDS)
        for block in self._blocks:
            listed = (recording.truth[:, block] != Truth.NORMAL) & ~np.isnan(recording.values[:, block])
            step, node, channel = np.nonzero(listed.transpose(1, 2, 0))
            at = channel, step + block.start, node
            yield [
                self._times(recording.times[at[1:]]),
                self._nodes[node].tolist(),
                self._channels[channel].tolist(),
                truths[recording.truth[at]].tolist(),
                kinds[recording.kind[at]].tolist(),
                _numbers(recording.clean[at]),
            ]

    def _times(self, seconds: Floats) -> list[str]:
        stamps = _microseconds(seconds).astype("datetime64[us]")
        return list(np.datetime_as_string(stamps, self._unit, "UTC").tolist())


def _microseconds(seconds: Floats) -> np.ndarray:
    return np.rint(seconds * 1e6).astype(np.int64)


def _quoted(names: Iterable[str]) -> np.ndarray:
    return np.array([csv_line([name])[:-1] for name in names], object)


def _numbers(values: Floats) -> list[str]:
    # Sensors have a resolution, so there are few distinct values to format.
    distinct, which = np.unique(values, return_inverse=True)
    return list(np.array(["" if value != value else repr(value) for value in distinct.tolist()], object)[which])
