"""The report of a scanned recording. Its size does not grow with the recording's."""

import contextlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from motejury.scanning.page.overview import Overview, Slices
from motejury.scanning.result import ScanIncident
from motejury_node.detector.records import ERROR, EVENT, NORMAL, SILENT, SUSPECT, UNCHECKED, Place, Verdict
from motejury_node.tables import iso_time, open_output
from motejury_node.tables.sources import some
from motejury_simulator.reports.page import LABEL_COLOURS, Chart, chart, literal, map_chart, node_markers, render
from motejury_simulator.scoring import LABELS
from motejury_simulator.worlds.layouts import Site

FLAGGED = (ERROR, EVENT, SUSPECT)
MAX_LISTED_INCIDENTS = 50
MAX_PLOTS = 12
MAX_LANES = 40
MAX_LISTED_SERIES = 500
MAX_MAPPED_NODES = 5000
SLICES = 720
_ERROR, _EVENT, _SUSPECT = map(LABELS.index, (ERROR, EVENT, SUSPECT))
_ESTIMATE = len(LABELS)
_TIME_AXIS = {"type": "date"}
_LANE_MARGIN = {"l": 130, "r": 12, "t": 8, "b": 32}

Counts = NDArray[np.int64]


class RecordingReport:
    """Give it every verdict, then `finish`. A failure inside the `with` block leaves no file."""

    def __init__(self, path: Path, title: str, places: Mapping[str, Place] | None = None) -> None:
        self._path, self._title, self._places = path, title, places or {}

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as resources:
            self._file = resources.enter_context(open_output(self._path))
            self._overview = resources.enter_context(contextlib.closing(Overview()))
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        self._resources.__exit__(*failure)  # type: ignore[arg-type]

    def add(self, verdicts: list[Verdict]) -> None:
        self._overview.add(verdicts)

    def finish(self, stats: Mapping[str, int], incidents: list[ScanIncident]) -> None:
        overview = self._overview
        counts, start, end = overview.totals()
        ranked = np.lexsort((-counts[:, _SUSPECT], -counts[:, _EVENT], -counts[:, _ERROR])).tolist()
        chosen = _most_troubled(counts, ranked)
        slices = overview.slices(chosen, start, end, int(min(SLICES, counts.sum(axis=1).max(initial=1))))
        names = [" ".join(overview.series[series]) for series in chosen]
        page = render(
            "recording.html",
            __package__,
            title=self._title,
            start=start,
            end=end,
            stats=stats,
            nodes=len({node for node, _ in overview.series}),
            channels=sorted({channel for _, channel in overview.series}),
            totals=dict(zip(LABELS, counts.sum(axis=0).tolist(), strict=True)),
            incidents=_by_heading(incidents, end),
            timeline=_timeline(slices),
            lanes=_lanes(slices, names),
            map=_map(overview.series, counts, self._places),
            plots=[(name, _series_plot(slices, row)) for row, name in enumerate(names[:MAX_PLOTS])],
            series_count=len(ranked),
            series=[
                (*overview.series[s], dict(zip(LABELS, counts[s].tolist(), strict=True)))
                for s in ranked[:MAX_LISTED_SERIES]
            ],
            clock=lambda time: iso_time(round(time)).replace("T", " ").removesuffix("Z"),
            duration=_duration,
            some=some,
        )
        self._file.write(page)


def _by_heading(incidents: list[ScanIncident], end: float) -> dict[str, dict[str, object]]:
    """For each label, and for silences: how many there are, of which kinds, and the longest with their seconds."""
    groups: dict[str, list[tuple[ScanIncident, float]]] = {label: [] for label in (*FLAGGED, SILENT)}
    for each in incidents:
        seconds = max((end if each.end is None else each.end) - each.start, 0.0)
        groups[SILENT if each.kind == SILENT else each.label].append((each, seconds))
    return {
        label: {
            "count": len(group),
            "kinds": Counter(each.kind for each, _ in group if each.kind and label != SILENT),
            "longest": sorted(group, key=lambda pair: -pair[1])[:MAX_LISTED_INCIDENTS],
        }
        for label, group in groups.items()
    }


def _most_troubled(counts: Counts, by_errors: list[int]) -> list[int]:
    """Most errors first, but with room among the plots for the series with most events."""
    by_events = [
        series for series in np.argsort(-counts[:, _EVENT], kind="stable")[:MAX_PLOTS] if counts[series, _EVENT]
    ]
    first = [*by_errors[: MAX_PLOTS * 2 // 3], *map(int, by_events)]
    return list(dict.fromkeys([*list(dict.fromkeys(first))[:MAX_PLOTS], *by_errors[:MAX_LANES]]))[:MAX_LANES]


def _duration(seconds: float) -> str:
    unit, name = next(
        (u, n) for u, n in ((86_400, "d"), (3600, "h"), (60, "min"), (1, "s")) if seconds >= 2 * u or u == 1
    )
    return f"{seconds / unit:.3g} {name}" if seconds < 1000 * unit else f"{seconds / unit:,.0f} {name}"


def _milliseconds(slices: Slices) -> NDArray[np.int64]:
    return np.rint(slices.centres * 1000).astype(np.int64)


def _timeline(slices: Slices) -> Chart:
    totals = slices.counts.sum(axis=0)
    traces = [
        {
            "x": _milliseconds(slices).tolist(),
            "y": totals[LABELS.index(label)].tolist(),
            "name": label,
            "stackgroup": "flagged",
            "line": {"width": 0, "shape": "hvh", "color": LABEL_COLOURS[label]},
            "fillcolor": LABEL_COLOURS[label],
        }
        for label in FLAGGED
    ]
    return chart(
        traces,
        220,
        xaxis=_TIME_AXIS,
        yaxis={"title": {"text": "values flagged"}},
        hovermode="x unified",
        margin=_LANE_MARGIN,
    )


def _lanes(slices: Slices, names: list[str]) -> Chart:
    """A lane for each series, coloured by the gravest label in each slice."""
    graver_and_graver = (NORMAL, SUSPECT, EVENT, ERROR)
    counts = slices.counts[:-1]
    grades = np.where(counts.any(axis=1), 0, None)  # type: ignore[call-overload]
    for grade, label in enumerate(graver_and_graver):
        grades[counts[:, LABELS.index(label)] > 0] = grade
    colours = ["#e3e8ed", *(LABEL_COLOURS[label] for label in graver_and_graver[1:])]
    heatmap = {
        "type": "heatmap",
        "x": _milliseconds(slices).tolist(),
        "y": [literal(name) for name in names],
        "z": grades.tolist(),
        "zmin": 0,
        "zmax": 3,
        "colorscale": [[grade / 3, colour] for grade, colour in enumerate(colours)],
        "showscale": False,
        "ygap": 2,
        "hoverinfo": "x+y",
    }
    y_axis = {"type": "category", "autorange": "reversed", "showgrid": False, "dtick": 1}
    return chart(
        [heatmap], 60 + 16 * len(names), xaxis=_TIME_AXIS | {"showgrid": False}, yaxis=y_axis, margin=_LANE_MARGIN
    )


def _series_plot(slices: Slices, row: int) -> Chart:
    """Each slice's least and greatest value, so that no spike is lost."""
    times = np.repeat(_milliseconds(slices), 2)

    def extremes(*labels: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        least, greatest = np.fmin.reduce(slices.least[row, labels, :]), np.fmax.reduce(slices.greatest[row, labels, :])
        values = np.column_stack([least, np.where(greatest == least, np.nan, greatest)]).ravel()
        return times[np.isfinite(values)], values[np.isfinite(values)]

    def trace(name: str, when: NDArray[np.int64], values: NDArray[np.float64], **look: object) -> Chart:
        shown = [float(f"{value:.7g}") for value in values.tolist()]
        return {"name": name, "x": when.tolist(), "y": shown, "mode": "markers", **look}

    sound = extremes(*map(LABELS.index, (NORMAL, UNCHECKED, EVENT, SUSPECT)))
    line = trace("value", *sound, mode="lines", line={"color": LABEL_COLOURS[NORMAL], "width": 1})
    pauses = np.diff(sound[0])
    for gap in np.flatnonzero(pauses > 5 * np.median(pauses[pauses > 0]))[::-1] if pauses.any() else ():
        line["x"].insert(gap + 1, line["x"][gap])
        line["y"].insert(gap + 1, None)
    traces = [line]
    traces.append(trace("estimate", *extremes(_ESTIMATE), marker={"color": "#009e73", "size": 3}))
    for label in reversed(FLAGGED):
        traces.append(trace(label, *extremes(LABELS.index(label)), marker={"color": LABEL_COLOURS[label], "size": 4}))
    if len(sound[1]) and (spread := float(sound[1].max()) - float(sound[1].min())):
        # A failure code such as -9999 would flatten all else, so it is drawn at the edge.
        errors = traces[-1]
        low, high = float(sound[1].min()) - spread, float(sound[1].max()) + spread
        errors["hovertext"], errors["hoverinfo"] = [f"{value:g}" for value in errors["y"]], "x+text"
        errors["marker"]["symbol"] = [5 if value > high else 6 if value < low else 0 for value in errors["y"]]
        errors["y"] = np.clip(errors["y"], low, high).tolist()
    return chart(traces, 210, xaxis=_TIME_AXIS)


def _map(series: list[tuple[str, str]], counts: Counts, places: Mapping[str, Place]) -> Chart | None:
    by_node: dict[str, Counts] = {}
    for (node, _), own in zip(series, counts, strict=True):
        if (place := places.get(node)) and (place.x is not None or place.lat is not None):
            by_node[node] = by_node.get(node, 0) + own
    shares = {node: 100 * int(own[_ERROR]) / max(int(own.sum()), 1) for node, own in by_node.items()}
    nodes = sorted(shares, key=shares.__getitem__)[-MAX_MAPPED_NODES:]
    if not nodes:
        return None
    points = Site([places[node] for node in nodes]).points
    if places[nodes[0]].x is None:
        points = points - points.min(axis=0)
    x, y = points.round(2).T.tolist()
    notes = [", ".join(f"{by_node[node][LABELS.index(label)]:,} {label}" for label in FLAGGED) for node in nodes]
    return map_chart([node_markers(nodes, x, y, notes, [round(shares[node], 3) for node in nodes], "% errors")])
