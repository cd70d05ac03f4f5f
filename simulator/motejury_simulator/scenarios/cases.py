"""A user's own recording, and the labels that go with it."""

import functools
import logging
from collections.abc import Mapping

import numpy as np

from motejury_node.detector.records import Place
from motejury_node.errors import UserError
from motejury_node.tables import ReadOptions, Table, find_roles, iso_time, read_table
from motejury_node.tables.names import find_column
from motejury_node.tables.readings import read_readings
from motejury_node.tables.writing import from_spreadsheet_text
from motejury_simulator.scenarios.schema import RecordingFiles
from motejury_simulator.worlds import KINDS, Recording, Truth, from_table
from motejury_simulator.worlds.recording import WARM_UP, Indices

_TRUTHS = (
    {truth.name.lower(): truth for truth in Truth}
    | {"0": Truth.NORMAL, "1": Truth.OUTLIER, "0.0": Truth.NORMAL, "1.0": Truth.OUTLIER}
    | {"false": Truth.NORMAL, "true": Truth.OUTLIER, "": Truth.NORMAL}
)
_KINDS = {kind: number for number, kind in enumerate(KINDS)}
_SAME_TIME_SECONDS = 0.0005

log = logging.getLogger("motejury.simulator")


def read_case(files: RecordingFiles, places: Mapping[str, Place] | None) -> Recording:
    options = ReadOptions(timezone=files.timezone, date_order=files.date_order)
    readings = read_readings(files.readings, options, nodes=places or ())
    for note in readings.notes:
        _warn_once(note)
    nodes, channels = np.array(readings.series_names).T
    recording = from_table(readings.times, nodes[readings.series], channels[readings.series], readings.values, places)
    if files.truth:
        _lay_truth(recording, read_table(files.truth, options))
        if early := _labels_in_warm_up(recording):
            _warn_once(f"labels not scored, as they are among a series' first {WARM_UP} readings: {early:,}")
    return recording


@functools.cache
def _warn_once(note: str) -> None:
    """Each run of an experiment reads the files again."""
    log.warning("%s", note)


def _labels_in_warm_up(recording: Recording) -> int:
    read = ~np.isnan(recording.values)
    early = read & (read.cumsum(axis=1, dtype=np.int32) <= WARM_UP)
    return int(np.isin(recording.truth[early], (Truth.ERROR, Truth.EVENT, Truth.OUTLIER)).sum())


def _lay_truth(recording: Recording, table: Table) -> None:
    def column(name: str, position: int | None) -> str:
        if position is None:
            raise UserError(f"{table.name} has no {name} column; a truth file has time, node, channel and truth")
        return table.columns[position]

    def numbered(name: str, known: Mapping[str, int], position: int | None, fold: bool = True) -> Indices:
        cells = [from_spreadsheet_text(cell.lower() if fold else cell) for cell in table.text(column(name, position))]
        try:
            return np.array([known[cell] for cell in cells], np.intp)
        except KeyError as error:
            choices = ", ".join([word for word in known if word][:8]) + "…" * (len(known) > 8)
            where = table.where(cells.index(error.args[0]))
            raise UserError(f"{where}: the {name} {error} is not among {choices}") from None

    def find(*names: str) -> int | None:
        return find_column(table.columns, names)

    roles = find_roles(table.columns)
    node = numbered("node", {node: at for at, node in enumerate(recording.nodes)}, roles.node, fold=False)
    channel, named = np.zeros_like(node), find("channel", "variable")
    if len(recording.channels) > 1 or named is not None:
        channel = numbered("channel", {name.lower(): at for at, name in enumerate(recording.channels)}, named)
    if len(roles.time) > 1:
        raise UserError(f"{table.name} has the date and the time in two columns; a truth file needs them in one")
    times = np.array(table.times(column("time", next(iter(roles.time), None))))
    step = np.minimum(recording.steps_before(times - _SAME_TIME_SECONDS, node), recording.steps - 1)
    if len(strays := np.flatnonzero(np.abs(recording.times[step, node] - times) > _SAME_TIME_SECONDS)):
        raise UserError(
            f"{table.where(strays[0])}: the recording has no reading of {recording.nodes[node[strays[0]]]} at "
            f"{iso_time(times[strays[0]])} ({len(strays):,} such rows); do both files use the same time zone?"
        )

    at, labels = (channel, step, node), find("truth", "label")
    if len(node) and not any(table.text(column("truth", labels))):
        raise UserError(f"{table.name} lists readings, but its truth column is empty: label them error or event")
    recording.truth[at] = numbered("truth", _TRUTHS, labels)
    if (kinds := find("true_kind")) is not None:
        recording.kind[at] = numbered("kind", _KINDS, kinds)
    if name := table.find("clean"):
        clean = np.array(table.numbers(name))
        recording.clean[at] = np.where(np.isnan(clean), recording.values[at], clean)
