"""Any number of verdicts, boiled down to as much as a page can show."""

import struct
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from motejury_node.detector.records import ERROR, SILENT, Verdict
from motejury_simulator.scoring import LABELS

_RECORD = np.dtype([("series", "<i4"), ("label", "i1"), ("time", "<f8"), ("value", "<f8")])
_pack = struct.Struct("<ibdd").pack
_LABEL_NUMBERS = {label: number for number, label in enumerate(LABELS)}
_ESTIMATE = len(LABELS)  # an error's estimate is stored as a record of its own, with this for a label
_RECORDS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Slices:
    """The recording cut into equal slices of time. Arrays are indexed [series, label, slice]."""

    centres: NDArray[np.float64]
    counts: NDArray[np.int64]
    least: NDArray[np.float64]
    greatest: NDArray[np.float64]


class Overview:
    """Which series deserve a plot is known only at the end, so the verdicts wait in a temporary file."""

    def __init__(self) -> None:
        self.series: list[tuple[str, str]] = []
        self._numbers: dict[tuple[str, str], int] = {}
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115

    def close(self) -> None:
        self._spool.close()

    def add(self, verdicts: list[Verdict]) -> None:
        numbers, records = self._numbers, []
        for verdict in verdicts:
            name, label = (verdict.node, verdict.channel), verdict.label
            series = numbers.get(name)
            if series is None:
                series = numbers[name] = len(self.series)
                self.series.append(name)
            if label == ERROR:
                if verdict.kind == SILENT:
                    continue
                records.append(_pack(series, _ESTIMATE, verdict.time, verdict.estimate))
            records.append(_pack(series, _LABEL_NUMBERS[label], verdict.time, verdict.value))
        self._spool.write(b"".join(records))

    def totals(self) -> tuple[NDArray[np.int64], float, float]:
        """Counts indexed [series, label], and the first and last time. A few wild time stamps do not count."""
        counts = np.zeros((len(self.series), _ESTIMATE + 1), np.int64)
        sampled = []
        for block in self._blocks():
            np.add.at(counts, (block["series"], block["label"]), 1)
            sampled.append(np.quantile(block["time"], np.linspace(0, 1, 201), method="nearest"))
        times = np.concatenate(sampled or [[0.0]])
        low, high = np.quantile(times, [0.01, 0.99])
        plausible = times[(times >= low - (high - low)) & (times <= high + (high - low))]
        return counts[:, :_ESTIMATE], float(plausible.min()), float(plausible.max())

    def slices(self, chosen: list[int], start: float, end: float, count: int) -> Slices:
        """A row for each chosen series and then one for all the rest. Estimates come after the last label."""
        rows = np.full(len(self.series), len(chosen))
        rows[chosen] = np.arange(len(chosen))
        shape = (len(chosen) + 1, _ESTIMATE + 1, count)
        counts, least, greatest = np.zeros(shape, np.int64), np.full(shape, np.nan), np.full(shape, np.nan)
        width = (end - start) / max(count - 1, 1) or 1.0
        for block in self._blocks():
            column = np.rint((block["time"] - start) / width).clip(0, count - 1).astype(np.intp)
            cell = np.ravel_multi_index((rows[block["series"]], block["label"], column), shape)
            np.add.at(counts.ravel(), cell, 1)
            np.fmin.at(least.ravel(), cell, block["value"])
            np.fmax.at(greatest.ravel(), cell, block["value"])
        return Slices(start + width * np.arange(count), counts, least, greatest)

    def _blocks(self) -> Iterator[np.ndarray]:
        self._spool.seek(0)
        while block := self._spool.read(_RECORDS_AT_ONCE * _RECORD.itemsize):
            yield np.frombuffer(block, _RECORD)
