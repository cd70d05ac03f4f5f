"""What an experiment's and a scan's report share: the page around them, and the look of charts and numbers."""

import base64
import gzip
import html
from importlib.resources import files
from typing import Any

import jinja2

Chart = dict[str, Any]

# Okabe and Ito's colours, which stay apart for colour-blind readers.
LABEL_COLOURS = {"error": "#d55e00", "event": "#0072b2", "suspect": "#e69f00", "normal": "#8b96a3"}
_CROWD, _NAMED_IN_A_CROWD = 36, 8


def render(template: str, package: str = __package__, /, **content: object) -> bytes:
    """`template` is in the `templates` folder of `package`."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader(__package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    # Packed, Plotly takes 2 MB of the page and not 5.
    plotly = gzip.compress((files("plotly") / "package_data/plotly.min.js").read_bytes(), 4, mtime=0)
    page = environment.get_template(template)
    return page.render(plotly=base64.b64encode(plotly).decode(), colours=LABEL_COLOURS, **content).encode()


def number(value: float) -> str:
    """Three decimals for a share, and three digits or more for the rest."""
    size = abs(value)
    if 0 < size < 0.001:
        return f"{value:.1e}" if size < 0.0001 else f"{value:.4f}"
    return f"{value:,.{0 if size >= 100 else 1 if size >= 10 else 2 if size > 1 else 3}f}"


def literal(text: str) -> str:
    """Plotly reads tags and links in any text that it draws."""
    return html.escape(text, quote=False)


def chart(traces: list[Chart], height: int = 260, **layout: Any) -> Chart:
    axis = {"automargin": True, "gridcolor": "#e9edf1", "linecolor": "#c9d1d9", "zeroline": False}
    return {
        "data": traces,
        "layout": {
            "height": height,
            "margin": {"l": 44, "r": 12, "t": 26, "b": 32},  # the toolbar sits in the top margin
            "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#39434e"},
            "showlegend": False,
            **layout,
            "xaxis": axis | layout.get("xaxis", {}),
            "yaxis": axis | layout.get("yaxis", {}),
        },
    }


def node_markers(
    nodes: list[str], x: list[float], y: list[float], notes: list[str], values: list[float], unit: str
) -> Chart:
    """A map's nodes, coloured by `values`."""
    highest = sorted(range(len(nodes)), key=values.__getitem__)[-_NAMED_IN_A_CROWD:]
    named = range(len(nodes)) if len(nodes) <= _CROWD else {at for at in highest if values[at]}
    return {
        "x": x,
        "y": y,
        "mode": "markers+text",
        "text": [literal(node) if at in named else "" for at, node in enumerate(nodes)],
        "textposition": "top center",
        "textfont": {"size": 10},
        "hovertext": [f"{literal(node)}<br>{note}" for node, note in zip(nodes, notes, strict=True)],
        "hoverinfo": "text",
        "marker": {
            "size": max(3.0, min(16.0, 230 / len(nodes) ** 0.5)),
            "color": values,
            "colorscale": [[0, "#e8edf2"], [0.3, "#f5c07a"], [1, "#b33c00"]],
            "cmin": 0,
            "cmax": max(values) or 1,
            "line": {"width": 0.5 if len(nodes) < 2000 else 0, "color": "#66717d"},
            "colorbar": {"title": {"text": unit, "side": "right"}, "thickness": 10, "outlinewidth": 0},
        },
    }


def map_chart(traces: list[Chart]) -> Chart:
    return chart(traces, 460, xaxis={"title": {"text": "metres"}}, yaxis={"scaleanchor": "x"})
