"""The report of an experiment."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from motejury_node.tables import open_output
from motejury_simulator.experiments.figures import ACCURACY, DIAGNOSIS, ENERGY, FIGURES, RADIO
from motejury_simulator.experiments.results import Group, Interval, Results, interval_of, setting_text
from motejury_simulator.experiments.runs import CONFUSED_LABELS, CONFUSED_TRUTHS, RECALLS, NetworkMap
from motejury_simulator.reports.page import Chart, chart, literal, map_chart, node_markers, number, render
from motejury_simulator.scenarios import Scenario

MAX_MAPPED_NODES = 20_000
MAX_SHOWN_SETTINGS = 30
_PLOTTED = (
    *("readings_f1", "alarms_f1", "precision", "recall", "false_alarms_per_1000", "delay_readings"),
    *("events_found", "events_blamed", "faults_excused"),
    *("air_bytes_per_reading", "traffic_joules_a_day", "first_battery_days"),
)
_TABLES = {"Faults": ACCURACY, "Errors against events": DIAGNOSIS, "Radio": RADIO, "Energy": ENERGY}
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#222222", "#8c6d31", "#7b68ee")
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")


def write_experiment_report(results: Results, path: Path) -> None:
    colours = dict(zip(results.detectors, itertools.cycle(_COLOURS)))
    measured = results.figures
    plot = _curves if results.swept else _dots
    size = len(results.detectors)
    points = [results.groups[first : first + size] for first in range(0, len(results.groups), size)]
    page = render(
        "experiment.html",
        results=results,
        figures=FIGURES,
        detector_colours=colours,
        setting_text=setting_text,
        dashes=[(name, dash) for name, dash in _dashes(results).items() if name],
        plots=[(FIGURES[name], plot(results, name, colours)) for name in _PLOTTED if name in measured],
        tables={title: [name for name in names if name in measured] for title, names in _TABLES.items()},
        details=[
            (_describe(groups[0].settings), _confusions(groups), _precision_against_recall(groups, colours))
            for groups in points[:MAX_SHOWN_SETTINGS]
        ],
        least_delivered=min((i.mean for g in results.groups if (i := g.interval("delivered"))), default=1.0),
        confused_labels=CONFUSED_LABELS,
        maps=list(_maps(results.groups[: MAX_SHOWN_SETTINGS * size])),
        settings=_settings(results.scenario, results.swept),
    )
    with open_output(path) as file:
        file.write(page)


def _describe(settings: dict[str, object], skip: int = 0) -> str:
    return ", ".join(f"{key} = {setting_text(value)}" for key, value in list(settings.items())[skip:])


def _dashes(results: Results) -> dict[str, str]:
    """The first swept setting is on the x axis; each combination of the others has its own kind of line."""
    return dict(zip(dict.fromkeys(_describe(group.settings, 1) for group in results.groups), itertools.cycle(_DASHES)))


def _with_error_bars(intervals: list[Interval | None], axis: str, colour: str) -> Chart:
    known = [i if i and i.low is not None else None for i in intervals]
    return {
        axis: [i.mean if i else None for i in intervals],
        f"error_{axis}": {
            "array": [(i.high or 0) - i.mean if i else 0 for i in known],
            "arrayminus": [i.mean - (i.low or 0) if i else 0 for i in known],
            "thickness": 1,
            "width": 3,
            "color": colour,
        },
        "marker": {"color": colour, "size": 7},
        "cliponaxis": False,
    }


def _curves(results: Results, figure: str, colours: dict[str, str]) -> Chart:
    across = results.swept[0]
    is_numeric = all(type(group.settings[across]) in (int, float) for group in results.groups)
    traces = []
    for (others, dash), detector in itertools.product(_dashes(results).items(), results.detectors):
        groups = [g for g in results.groups if g.detector == detector and _describe(g.settings, 1) == others]
        if is_numeric:
            groups.sort(key=lambda group: float(str(group.settings[across])))
        traces.append(
            _with_error_bars([group.interval(figure) for group in groups], "y", colours[detector])
            | {
                "x": [literal(setting_text(group.settings[across])) for group in groups],
                "name": literal(f"{detector} {others}"),
                "mode": "lines+markers" if is_numeric else "markers",
                "line": {"dash": dash, "width": 2},
                "offsetgroup": literal(detector),
            }
        )
    x_axis = {"title": {"text": literal(across)}, "type": "linear" if is_numeric else "category"}
    # Side by side, so that detectors with equal results do not hide each other.
    return chart(traces, xaxis=x_axis, yaxis={"rangemode": "tozero"}, scattermode="group", scattergap=0.8)


def _dots(results: Results, figure: str, colours: dict[str, str]) -> Chart:
    traces = [
        _with_error_bars([group.interval(figure)], "x", colours[group.detector])
        | {"y": [literal(group.detector)], "name": "", "mode": "markers"}
        for group in results.groups
    ]
    y_axis = {"type": "category", "range": [len(traces) - 0.5, -0.5]}
    return chart(traces, 50 + 26 * len(traces), xaxis={"rangemode": "tozero"}, yaxis=y_axis)


def _confusions(groups: list[Group]) -> dict[str, dict[str, list[int]]]:
    truths = [truth.name.lower() for truth in CONFUSED_TRUTHS]
    totals = {group.detector: np.sum([outcome.confusion for outcome in group.outcomes], axis=0) for group in groups}
    return {detector: dict(zip(truths, counts.tolist(), strict=True)) for detector, counts in totals.items()}


def _precision_against_recall(groups: list[Group], colours: dict[str, str]) -> Chart:
    traces = []
    for group in groups:
        colour, name = colours[group.detector], literal(group.detector)
        by_recall = zip(*(outcome.precisions for outcome in group.outcomes), strict=True)
        # A mean over only the seeds that reach a recall would flatter it.
        intervals = [None if None in precisions else interval_of(precisions, 0, 1) for precisions in by_recall]
        curve = _with_error_bars(intervals, "y", colour)
        traces.append(curve | {"x": RECALLS, "name": name, "mode": "lines", "line": {"color": colour}})
        if (recall := group.interval("recall")) and (precision := group.interval("precision")):
            marker = {"color": colour, "size": 12, "symbol": "diamond", "line": {"color": "white", "width": 1}}
            traces.append(
                {"x": [recall.mean], "y": [precision.mean], "name": name, "marker": marker, "mode": "markers"}
            )
    x_axis, y_axis = ({"title": {"text": title}, "range": [0, 1.02]} for title in ("Recall", "Precision"))
    return chart(traces, 380, xaxis=x_axis, yaxis=y_axis)


def _maps(groups: list[Group]) -> Iterator[tuple[str, Chart, Chart | None]]:
    """Of each group's first seed, for as many as fit a page of modest size."""
    room = MAX_MAPPED_NODES
    for group in groups:
        network = group.outcomes[0].map
        if network and room > 0:
            room -= len(network.nodes)
            name = ", ".join(filter(None, [group.detector, _describe(group.settings)]))
            yield name, _mistakes_map(network), _energy_map(network) if network.sink else None


def _mistakes_map(network: NetworkMap) -> Chart:
    counts = list(zip(network.caught, network.missed, network.wrongly_accused, strict=True))
    notes = [f"{caught} caught, {missed} missed, {wrong} wrongly accused" for caught, missed, wrong in counts]
    mistakes: list[float] = [missed + wrong for _, missed, wrong in counts]
    nodes = node_markers(network.nodes, network.x, network.y, notes, mistakes, "readings misjudged")
    faulty = [at for at, (caught, missed, _) in enumerate(counts) if caught or missed]
    rings = {
        "x": [network.x[at] for at in faulty],
        "y": [network.y[at] for at in faulty],
        "mode": "markers",
        "hoverinfo": "skip",
        "marker": {
            "symbol": "circle-open",
            "size": nodes["marker"]["size"] * 1.45,
            "color": "#222",
            "line": {"width": 1},
        },
    }
    return map_chart([nodes, rings])


def _energy_map(network: NetworkMap) -> Chart:
    assert network.sink
    x, y = [*network.x, network.sink[0]], [*network.y, network.sink[1]]
    hops = [(child, parent) for child, parent in enumerate(network.parents) if parent is not None]
    routes = {
        "x": [end for child, parent in hops for end in (x[child], x[parent], None)],
        "y": [end for child, parent in hops for end in (y[child], y[parent], None)],
        "mode": "lines",
        "line": {"color": "#b6c0ca", "width": 1},
        "hoverinfo": "skip",
    }
    notes = [
        f"{number(joules)} J a day, battery {days:,.0f} days" + (", no route" if parent is None else "")
        for joules, days, parent in zip(network.joules_a_day, network.battery_days, network.parents, strict=True)
    ]
    nodes = node_markers(network.nodes, network.x, network.y, notes, network.joules_a_day, "J a day")
    star = {"symbol": "star", "size": 14, "color": "#0072b2"}
    sink = {"x": x[-1:], "y": y[-1:], "mode": "markers", "marker": star, "hovertext": "sink", "hoverinfo": "text"}
    nodes["marker"]["symbol"] = ["x" if parent is None else "circle" for parent in network.parents]
    return map_chart([routes, nodes, sink])


def _settings(scenario: Scenario, swept: list[str]) -> dict[str, dict[str, str]]:
    """Those that bear on the runs, defaults included."""
    unused = {"description", "seed"}
    if scenario.recording:
        used = scenario.model_fields_set | {key.partition(".")[0] for key in swept}
        unused |= {"world"} | ({"layout", "faults", "events", "radio"} - used)
    sections = scenario.model_dump(exclude=unused, exclude_none=True)
    if scenario.layout.file:
        sections["layout"] = {"file": scenario.layout.file}

    def shown(value: object) -> str:
        if isinstance(value, dict):
            return f"{value['shape']} on {value['node']} from step {value['start']}"
        if isinstance(value, tuple):
            return ", ".join(map(shown, value))
        return value.name if isinstance(value, Path) else setting_text(value)

    return {
        section: {
            key: "(swept)" if f"{section}.{key}" in swept else shown(value)
            for key, value in values.items()
            if value != ()
        }
        for section, values in sections.items()
    }
