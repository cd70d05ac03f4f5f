"""The user's table with `score` and `outlier` added, and a few lines about it."""

from collections.abc import Iterator

import numpy as np

from motejury_node.tables import Table, write_csv
from motejury_sink.outliers.files.selection import Selection
from motejury_sink.outliers.records import Outliers

_ADDED = ("score", "outlier")
_ROWS_SHOWN = 10
_FEW_ROWS_PER_COLUMN = 12


def write_results(path: str, table: Table, found: Outliers) -> None:
    """A column that already has one of the added names stays, with `input_` before its name."""
    header = list(table.columns)
    for position, name in enumerate(header):
        if name.lower() in _ADDED:
            while name in header:
                name = f"input_{name}"
            header[position] = name
    write_csv(path, [*header, *_ADDED], zip(*table.cells, found.score.tolist(), found.outlier.tolist(), strict=True))


def headline(method: str, selection: Selection, found: Outliers) -> str:
    judged = np.count_nonzero(~np.isnan(found.score))
    return f"{method} flags {found.outlier.sum():,} of {judged:,} rows, judging {', '.join(selection.columns)}"


def describe(method: str, table: Table, selection: Selection, found: Outliers) -> Iterator[str]:
    yield headline(method, selection, found)
    flagged = np.flatnonzero(found.outlier)
    for row in flagged[np.argsort(-found.score[flagged], kind="stable")[:_ROWS_SHOWN]].tolist():
        cells = ", ".join(
            f"{name} {value:g}" for name, value in zip(selection.columns, selection.values[row], strict=True)
        )
        yield f"  {table.where(row)}: {cells} (score {found.score[row]:.4g})"
    if len(flagged) > _ROWS_SHOWN:
        yield f"  and {len(flagged) - _ROWS_SHOWN:,} more"
    yield from _cautions(table, selection, found)


def _cautions(table: Table, selection: Selection, found: Outliers) -> Iterator[str]:
    """What keeps the result from being an all-clear."""
    is_judged = ~np.isnan(found.score)
    unjudged = ~is_judged
    unjudged[table.closing_totals().start :] = False
    if unjudged.any():
        holes = np.isnan(selection.values[unjudged])
        lacking = zip(selection.columns, holes.sum(axis=0), strict=True)
        causes = [f"{count:,} lack {name}" for name, count in lacking if count]
        if whole := np.count_nonzero(~holes.any(axis=1)):
            causes.append(f"{whole:,} have no position or too small a group")
        first = table.where(int(unjudged.argmax()))
        yield f"not judged: {unjudged.sum():,}, the first at {first} ({'; '.join(causes)})"
    groups = np.zeros(len(table), dtype=np.intp) if selection.groups is None else selection.groups
    compared = np.bincount(groups[is_judged]).max()
    if not found.outlier.any() and compared <= _FEW_ROWS_PER_COLUMN * len(selection.columns):
        highest = int(np.nanargmax(found.score))
        yield (
            f"among only {compared} rows an outlier can hide itself; "
            f"the highest score is {found.score[highest]:.4g}, at {table.where(highest)}"
        )
