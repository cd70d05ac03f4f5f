"""A user's own recording, and the labels that go with it."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from motejury_node.detector.records import Place
from motejury_node.errors import UserError
from motejury_node.tables import ReadOptions, iso_time, read_table
from motejury_simulator.scenarios.schema import RecordingFiles
from motejury_simulator.worlds import KINDS, Recording, Truth, from_table

_TRUTHS = {truth.name.lower(): truth for truth in Truth} | {"": Truth.NORMAL}
_KINDS = {kind: number for number, kind in enumerate(KINDS)}
_SAME_TIME_SECONDS = 0.0005

log = logging.getLogger("motejury.simulator")


def read_case(files: RecordingFiles, places: Mapping[str, Place] | None) -> Recording:
    from motejury_node.tables.readings import read_readings

    options = ReadOptions(timezone=files.timezone, date_order=files.date_order)
    readings = read_readings(files.readings, options, nodes=places or ())
    for note in readings.notes:
        log.warning("%s", note)
    nodes, channels = np.array(readings.series_names).T
    recording = from_table(readings.times, nodes[readings.series], channels[readings.series], readings.values, places)
    if files.truth:
        _lay_truth(recording, files.truth, options)
    return recording


def _lay_truth(recording: Recording, path: Path, options: ReadOptions) -> None:
    table = read_table(path, options)

    def column(*names: str) -> str:
        if found := table.find(*names):
            return found
        raise UserError(f"{path} has no {names[0]} column; a truth file has time, node, channel and truth")

    def numbered(name: str, numbers: Mapping[str, int], cells: list[str]) -> np.ndarray:
        try:
            return np.array([numbers[cell] for cell in cells], np.intp)
        except KeyError as error:
            known = ", ".join([word for word in numbers if word][:8]) + "…" * (len(numbers) > 8)
            raise UserError(f"{path} has the {name} {error}, which is not among {known}") from None

    def words(name: str) -> list[str]:
        return [cell.strip().lower() for cell in table.text(name)]

    node_numbers = {node: number for number, node in enumerate(recording.nodes)}
    node = numbered("node", node_numbers, [cell.strip() for cell in table.text(column("node", "sensor"))])
    channel = np.zeros_like(node)
    if len(recording.channels) > 1 or table.find("channel"):
        channel_numbers = {name.lower(): number for number, name in enumerate(recording.channels)}
        channel = numbered("channel", channel_numbers, words(column("channel")))
    times = np.array(table.times(column("time", "timestamp")))
    step = np.minimum(recording.steps_before(times - _SAME_TIME_SECONDS, node), recording.steps - 1)
    if len(strays := np.flatnonzero(~(np.abs(recording.times[step, node] - times) <= _SAME_TIME_SECONDS))):
        stray = strays[0]
        raise UserError(
            f"{path} labels {len(strays):,} readings that the recording lacks, first that of "
            f"{recording.nodes[node[stray]]} at {iso_time(times[stray])}; do both files use the same time zone?"
        )

    at = channel, step, node
    recording.truth[at] = numbered("truth", _TRUTHS, words(column("truth", "label")))
    if name := table.find("true_kind"):
        recording.kind[at] = numbered("kind", _KINDS, words(name))
    if name := table.find("clean"):
        clean = np.array(table.numbers(name))
        recording.clean[at] = np.where(np.isnan(clean), recording.values[at], clean)
