"""The batch outlier methods as detectors. They see the whole recording, and whatever they flag is an `error`."""

import contextlib

import numpy as np

from motejury_node.errors import UserError
from motejury_simulator.radio.topology import has_positions
from motejury_simulator.scoring import LABELS, Judged
from motejury_simulator.worlds.layouts import Site
from motejury_simulator.worlds.recording import Floats, Recording
from motejury_sink.outliers import METHODS, TooFewRowsError, find_outliers


def judge_in_batch(method: str, recording: Recording, judged: Judged) -> None:
    def judge(at: tuple[object, ...], rows: Floats, positions: Floats | None = None) -> None:
        with contextlib.suppress(TooFewRowsError):
            found = find_outliers(rows, method, positions=positions)
            judged.label[at] = np.where(found.outlier, LABELS.index("error"), LABELS.index("normal"))  # type: ignore[index]
            judged.score[at] = np.nan_to_num(found.score).clip(0, 1e30)  # type: ignore[index]

    is_spatial = METHODS[method].needs_positions
    if is_spatial and not has_positions(recording):
        raise UserError(f"the {method} method needs a position for every node: give x,y or lat,lon in the nodes file")
    points = Site([recording.places[node] for node in recording.nodes]).points
    for channel, grid in enumerate(recording.values):
        is_read = ~np.isnan(grid)
        usual = np.zeros(len(recording.nodes))
        for node in np.flatnonzero(is_read.any(axis=0)):
            steps = np.flatnonzero(is_read[:, node])
            series = grid[steps, node]
            usual[node] = np.median(series)
            if not is_spatial:
                judge((channel, steps, node), np.column_stack([series, np.diff(series, prepend=series[0])]))
        # Sites differ for good, so a node is compared by how far it is from its own median.
        for step in range(recording.steps if is_spatial else 0):
            nodes = np.flatnonzero(is_read[step])
            judge((channel, step, nodes), grid[step, nodes] - usual[nodes], points[nodes])
