"""One self-contained HTML page that shows where the flagged rows lie."""

import html
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from motejury_node.tables import open_output
from motejury_sink.outliers.files.selection import Selection
from motejury_sink.outliers.records import Floats, Indices, Outliers

MAX_POINTS = 4000
_MAX_COLUMNS = 6
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<body style="font-family: system-ui, sans-serif; max-width: 70rem; margin: auto; padding: 1rem">
<h1 style="font-size: 1.3rem">{title}</h1><p>{remark}</p>{figure}</body></html>"""


@dataclass(frozen=True)
class _Panel:
    x_name: str
    x: Floats
    y_name: str
    y: Floats
    is_map: bool = False
    height: int = 210


def write_plot(path: str, title: str, selection: Selection, found: Outliers) -> None:
    normal = np.flatnonzero(~found.outlier & ~np.isnan(found.score))
    flagged = np.flatnonzero(found.outlier)
    remark = "Rows are numbered from 1, below the header."
    if len(normal) > MAX_POINTS:
        normal = np.sort(np.random.default_rng(0).choice(normal, MAX_POINTS, replace=False))
        remark += f" Of those not flagged, a sample of {MAX_POINTS:,} is drawn."
    if len(flagged) > MAX_POINTS:
        flagged = np.sort(flagged[np.argsort(-found.score[flagged])[:MAX_POINTS]])
        remark += f" Of those flagged, the {MAX_POINTS:,} highest scores are drawn."
    if len(selection.columns) > _MAX_COLUMNS:
        remark += f" The first {_MAX_COLUMNS} columns are drawn."
    figure = _draw(_panels(selection, found), selection, found, normal, flagged)
    body = figure.to_html(full_html=False, div_id="plot", config={"displaylogo": False})
    with open_output(path) as file:
        file.write(_PAGE.format(title=html.escape(title), remark=remark, figure=body).encode())


def _panels(selection: Selection, found: Outliers) -> list[_Panel]:
    rows = np.arange(1.0, len(found.score) + 1)
    columns = list(zip(map(html.escape, selection.columns), selection.values.T, strict=True))[:_MAX_COLUMNS]
    panels = []
    if selection.positions is not None:
        one, other = selection.positions.T
        axes = ("lon", other, "lat", one) if selection.geographic else ("x", one, "y", other)
        panels.append(_Panel(*axes, is_map=True, height=520))
    elif len(columns) > 1:
        panels.append(_Panel(*columns[0], *columns[1], height=440))
    return panels + [_Panel("row", rows, name, values) for name, values in (*columns, ("score", found.score))]


def _draw(panels: list[_Panel], selection: Selection, found: Outliers, normal: Indices, flagged: Indices) -> go.Figure:
    heights = [panel.height for panel in panels]
    figure = make_subplots(len(panels), 1, row_heights=heights, vertical_spacing=65 / sum(heights))
    plain = {"color": "#6b8299", "size": 5, "opacity": 0.7}
    marked = {"color": "#d1242f", "size": 9 if len(flagged) < 200 else 5, "symbol": "diamond"}
    key = {"len": 0.8 * heights[0] / sum(heights), "y": 1, "yanchor": "top", "thickness": 14}
    for number, panel in enumerate(panels, 1):
        traces = [_points(panel, "not flagged", normal, plain), _points(panel, "outlier", flagged, marked)]
        if panel.is_map and selection.groups is not None:
            traces = [_share_flagged(panel, found).update(marker_colorbar=key)]
        elif panel.is_map:
            key_title = {"title": html.escape(selection.columns[0])}
            shades = {"color": selection.values[normal, 0], "colorscale": "Viridis", "colorbar": key | key_title}
            traces[0].update(marker=shades | {"size": 8, "opacity": 1})
        for trace in traces:
            figure.add_trace(trace.update(mode="markers", showlegend=number == len(panels)), number, 1)
        figure.update_xaxes(title=panel.x_name, title_standoff=4, zeroline=False, row=number)
        figure.update_yaxes(title=panel.y_name, zeroline=False, row=number)
        if panel.is_map:
            stretch = 1 / np.cos(np.radians(np.nanmedian(panel.y))) if selection.geographic else 1
            figure.update_yaxes(scaleanchor="x", scaleratio=stretch, row=number)
    return figure.update_layout(
        template="plotly_white",
        height=sum(heights) + 80,
        margin={"t": 30, "r": 20},
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
    )


def _points(panel: _Panel, name: str, rows: Indices, marker: Mapping[str, object]) -> go.Scatter:
    return go.Scatter(
        x=panel.x[rows],
        y=panel.y[rows],
        customdata=rows + 1,
        marker=marker,
        name=name,
        legendgroup=name,
        hovertemplate="row %{customdata}<br>%{x}, %{y}<extra></extra>",
    )


def _share_flagged(panel: _Panel, found: Outliers) -> go.Scatter:
    """Over many times nearly every place is flagged once, so the map shows how often."""
    judged = ~np.isnan(found.score)
    places, place_of = np.unique((panel.x + 1j * panel.y)[judged], return_inverse=True)
    percent = 100 * np.bincount(place_of, found.outlier[judged]) / np.bincount(place_of)
    shades = {"color": percent, "cmin": 0, "colorscale": "Reds", "colorbar": {"title": "% flagged"}}
    return go.Scatter(
        x=places.real,
        y=places.imag,
        marker=shades | {"size": 12, "line": {"width": 1, "color": "#6b8299"}},
        hovertemplate="%{x}, %{y}<br>%{marker.color:.1f}% flagged<extra></extra>",
    )
