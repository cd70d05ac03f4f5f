"""The one way in: checks the input, sets aside what cannot be judged, and runs a method on the rest."""

import importlib
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from motejury_node.errors import UserError
from motejury_sink.outliers.catalogue import Method, Setting, method_named
from motejury_sink.outliers.errors import MissingExtraError, TooFewRowsError
from motejury_sink.outliers.geometry.positions import on_unit_sphere
from motejury_sink.outliers.geometry.scales import MAX_MAGNITUDE, MIN_RANGE
from motejury_sink.outliers.records import Flags, Floats, Outliers

_EXTRA_PACKAGES = {"scipy": "SciPy", "sklearn": "scikit-learn"}


def find_outliers(
    values: ArrayLike,
    method: str,
    *,
    positions: ArrayLike | None = None,
    geographic: bool = False,
    groups: ArrayLike | None = None,
    **parameters: Setting,
) -> Outliers:
    """Score and flag each row of `values`, which is one column or rows by columns.

    NaN, None and infinity are missing values. `positions` holds each row's x and y, or with `geographic` its
    latitude and longitude; only the spatial methods look at it. Rows with different labels in `groups` are
    judged apart, and a group with too few rows is left unjudged.

    >>> found = find_outliers([10, 12, 12, 13, 12, 14, 13, 100, 12, 11, 13, 10, 12], "zscore")
    >>> found.outlier.nonzero()[0].tolist(), round(float(found.score[7]), 4)
    ([7], 3.4602)
    """
    chosen = method_named(method)
    settings = chosen.settings(parameters)
    table = _as_table(values, "values")
    places = _as_places(positions, geographic, len(table), method) if chosen.needs_positions else None
    try:
        if groups is None or not len(table):
            return _judge(chosen, settings, table, places)
        return _judge_groups(chosen, settings, table, places, np.asarray(groups))
    except ModuleNotFoundError as error:
        package = _EXTRA_PACKAGES.get((error.name or "").partition(".")[0])
        if package is None:
            raise
        raise MissingExtraError(
            f'{method} needs {package}: run pip install ".[outliers]" in your clone of motejury'
        ) from None


def _as_table(cells: ArrayLike, name: str) -> Floats:
    """A copy with NaN for what is missing, stored by column, since most work runs down columns."""
    try:
        table = np.array(cells, dtype=np.float64, order="F")
    except (TypeError, ValueError, OverflowError) as error:
        raise UserError(f"{name} must be numbers, in rows of equal length: {error}") from None
    if table.ndim == 1:
        table = table[:, None]
    if table.ndim != 2 or not table.shape[1]:
        raise UserError(f"{name} must be one column or rows by columns, not of shape {table.shape}")
    if table.size and not -MAX_MAGNITUDE <= table.min() <= table.max() <= MAX_MAGNITUDE:
        table[np.isinf(table)] = np.nan
        for row, column in np.argwhere(np.abs(table) > MAX_MAGNITUDE)[:1]:
            raise UserError(f"row {row + 1} holds {table[row, column]:g}; {name} must lie within ±{MAX_MAGNITUDE:g}")
    return table


def _as_places(positions: ArrayLike | None, geographic: bool, rows: int, method: str) -> Floats:
    if positions is None:
        raise UserError(f"{method} needs the position of each row")
    places = _as_table(positions, "positions")
    if places.shape != (rows, 2):
        raise UserError(f"positions must be {rows} rows of two coordinates, not of shape {places.shape}")
    return on_unit_sphere(places) if geographic else places


def _judge_groups(
    method: Method, settings: Mapping[str, Setting], table: Floats, places: Floats | None, groups: np.ndarray
) -> Outliers:
    if groups.shape != (len(table),):
        raise UserError(f"groups must hold one label for each of the {len(table)} rows")
    labels = groups.astype(str) if groups.dtype == object else groups
    _, group_of, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    found = Outliers.unjudged(len(table))
    refusal = None
    for rows in np.split(np.argsort(group_of, kind="stable"), np.cumsum(sizes)[:-1]):
        try:
            part = _judge(method, settings, table[rows], None if places is None else places[rows])
        except TooFewRowsError as error:
            refusal = error
        else:
            found.score[rows], found.outlier[rows] = part.score, part.outlier
    if np.isnan(found.score).all():
        raise TooFewRowsError(f"each of the {len(sizes):,} groups is too small: {refusal}")
    return found


def _judge(method: Method, settings: Mapping[str, Setting], table: Floats, places: Floats | None) -> Outliers:
    present = ~np.isnan(table)
    filled = present.sum(axis=0)
    # A column too empty to judge would otherwise take every row with it.
    columns = np.flatnonzero(filled >= min(method.min_rows, filled.max()))
    if method.by_column:
        found = Outliers.unjudged(len(table))
        for column in columns:
            part = _judge_rows(method, settings, table[:, column, None], None, present[:, column])
            np.fmax(found.score, part.score, out=found.score)
            np.logical_or(found.outlier, part.outlier, out=found.outlier)
        return found
    if len(columns) < table.shape[1]:
        table, present = table[:, columns], present[:, columns]
    usable = np.asarray(present.all(axis=1))
    if places is not None:
        usable &= ~np.isnan(places).any(axis=1)
    return _judge_rows(method, settings, table, places, usable)


def _judge_rows(
    method: Method, settings: Mapping[str, Setting], table: Floats, places: Floats | None, usable: Flags
) -> Outliers:
    count = int(np.count_nonzero(usable))
    needed = max(method.min_rows, int(settings.get("k") or 0) + 1)
    if count < needed:
        wanted = "values and a position" if method.needs_positions else "no missing value"
        reason = f" with k = {settings['k']}" if needed > method.min_rows else ""
        raise TooFewRowsError(f"{method.name}{reason} needs at least {needed} rows that have {wanted}; found {count}")
    if count < len(table):
        found = Outliers.unjudged(len(table))
        kept_places = None if places is None else places[usable]
        part = _judge_rows(method, settings, np.asfortranarray(table[usable]), kept_places, usable[usable])
        found.score[usable], found.outlier[usable] = part.score, part.outlier
        return found
    varies = np.ptp(table, axis=0) > MIN_RANGE
    if not varies.any():
        return Outliers.above(np.zeros(count), 0)
    values = table if varies.all() else table[:, varies]
    run = getattr(importlib.import_module(f"motejury_sink.outliers.methods.{method.module}"), method.name)
    inputs = [values[:, 0]] if method.by_column else [values] if places is None else [values, places]
    result: Outliers = run(*inputs, **settings)
    return result
