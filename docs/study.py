"""Run the study of study.md, and rewrite that page's tables and plots. Needs matplotlib.

    python docs/study.py [FOLDER]

Each experiment's tables and report go under FOLDER (default: study). An interrupted study resumes from there.
"""

import os
import re
import sys
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

from motejury_simulator.experiments import run_experiment
from motejury_simulator.experiments.figures import FIGURES
from motejury_simulator.experiments.results import interval_of
from motejury_simulator.reports.page import number
from motejury_simulator.scenarios import load_scenario

DOCS = Path(__file__).parent
COLOURS = {
    "motejury": "#0072b2",
    "central": "#222222",
    "temporal-only": "#e69f00",
    "spatial-only": "#009e73",
    "lof": "#cc79a7",
    "spatial": "#56b4e9",
}
BOTH = ["motejury", "central"]
FAULTY = {"faults.rate": 3, "events.count": 8}
# Name: changes to the `grid` scenario, the setting swept and its values, detectors, seeds.
EXPERIMENTS = {
    "faulty": (FAULTY, "faults.share", [0.1, 0.3, 0.6, 1.0], list(COLOURS), 6),
    "loss": (FAULTY, "radio.loss", [0, 0.2, 0.4, 0.6, 0.8], BOTH, 6),
    "density": (FAULTY | {"layout.kind": "random"}, "radio.range", [5, 9, 13, 18, 26], [*BOTH, "temporal-only"], 6),
    "size": ({}, "layout.nodes", [4, 9, 25, 49, 100, 400], BOTH, 5),
    "events": ({"layout.nodes": 400}, "events.count", [0, 10], BOTH, 3),
    "range": ({"layout.nodes": 100}, "radio.range", [10, 15, 23, 32, 45], BOTH, 3),
}


def groups_of(results, detector):
    return [group for group in results.groups if group.detector == detector]


def swept_values(results):
    return [group.settings[results.swept[0]] for group in groups_of(results, "motejury")]


def means(results, figure):
    return [group.interval(figure).mean for group in groups_of(results, "motejury")]


def energy_shares(results):
    """Ours over central collection's, seed by seed."""
    return [
        interval_of(
            (
                one.figures["traffic_joules_a_day"] / other.figures["traffic_joules_a_day"]
                for one, other in zip(ours.outcomes, central.outcomes, strict=True)
            ),
            least=0,
        )
        for ours, central in zip(*(groups_of(results, name) for name in BOTH), strict=True)
    ]


def cell(interval):
    return f"{number(interval.mean)} ({number(interval.low)}–{number(interval.high)})"


def table(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def accuracy_table(results, title, values):
    columns = [f"{value:.3g}" for value in values]
    rows = [
        [f"`{name}`", *(cell(group.interval("readings_f1")) for group in groups_of(results, name))]
        for name in results.detectors
    ]
    return table([f"F1 by reading; {title}", *columns], rows)


def headline_table(results):
    ours, central = results.groups[-2:]
    figures = ["traffic_joules_a_day", "idle_joules_a_day", "air_bytes_per_reading", "summaries_per_reading"]
    figures += ["first_battery_days", "median_battery_days", "readings_f1"]
    rows = [
        [FIGURES[name].title, *(number(group.interval(name).mean) for group in (ours, central))] for name in figures
    ]
    share = f"Sending and receiving cost **{cell(energy_shares(results)[-1])}** of central collection."
    return f"{share}\n\n{table(['20 × 20 grid', 'On the motes', 'Central collection'], rows)}"


def share_table(results, title):
    rows = [
        [value, f"{neighbours:.1f}", f"{hops:.1f}", cell(share)]
        for value, neighbours, hops, share in zip(
            swept_values(results),
            means(results, "neighbours"),
            means(results, "hops"),
            energy_shares(results),
            strict=True,
        )
    ]
    return table([title, "Mean neighbours", "Mean hops", "Share of central collection's energy"], rows)


def draw_band(axes, x, intervals, colour, label=None):
    mean, low, high, _ = zip(*intervals, strict=True)
    axes.plot(x, mean, "o-", color=colour, label=label, markersize=4, zorder=3 if label == "motejury" else 2)
    axes.fill_between(x, low, high, color=colour, alpha=0.12, linewidth=0)


def draw_accuracy(panels, results, title, x, figures):
    for axes, figure in zip(panels, figures, strict=True):
        for name in results.detectors:
            draw_band(axes, x, [group.interval(figure) for group in groups_of(results, name)], COLOURS[name], name)
        axes.set(xlabel=title, title=FIGURES[figure].title, ylim=(0, 1.02 if FIGURES[figure].most == 1 else None))


def draw_share(axes, results, title, x):
    draw_band(axes, x, energy_shares(results), COLOURS["motejury"])
    for level, text in ((1, "no saving"), (0.2, "a fifth")):
        axes.axhline(level, color="#59646f", linestyle=":")
        axes.annotate(text, (0.02, level), xycoords=("axes fraction", "data"), va="bottom", color="#59646f")
    axes.set(xlabel=title, title="Share of central collection's energy", xscale="log", yscale="log")
    axes.set_xticks(x, [f"{value:.0f}" for value in x])
    axes.set_yticks([0.1, 0.2, 0.5, 1, 2], ["0.1", "0.2", "0.5", "1", "2"])
    axes.minorticks_off()


def draw(results):
    import matplotlib.style
    from matplotlib.figure import Figure

    matplotlib.style.use({"axes.spines.top": False, "axes.spines.right": False, "font.size": 9})
    plots = {name: Figure((9.6, 3.2), layout="constrained") for name in ("faulty", "loss", "density", "energy")}
    panels = {name: plot.subplots(1, 3) for name, plot in plots.items()}
    for name, title, x, last in (
        ("faulty", "Share of nodes that fail", swept_values(results["faulty"]), "events_blamed"),
        ("loss", "Share of frames lost", swept_values(results["loss"]), "traffic_joules_a_day"),
        ("density", "Mean neighbours in range", means(results["density"], "neighbours"), "events_found"),
    ):
        draw_accuracy(panels[name], results[name], title, x, ("readings_f1", "alarms_f1", last))
    first, by_size, by_range = panels["energy"]
    sizes = swept_values(results["size"])
    draw_accuracy([first], results["size"], "Nodes", sizes, ["traffic_joules_a_day"])
    draw_share(by_size, results["size"], "Nodes, each hearing up to 8", sizes)
    draw_share(by_range, results["range"], "Mean neighbours, of 100 nodes", means(results["range"], "neighbours"))
    for name, plot in plots.items():
        plot.legend(*panels[name][0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
        plot.savefig(DOCS / "images" / f"study-{name}.png", dpi=110, metadata={"Software": None})


def rewrite_page(results):
    faulty, loss, density = results["faulty"], results["loss"], results["density"]
    blocks = {
        "faulty": accuracy_table(faulty, "share of nodes", swept_values(faulty)),
        "loss": accuracy_table(loss, "frames lost", swept_values(loss)),
        "density": accuracy_table(density, "mean neighbours", means(density, "neighbours")),
        "energy": headline_table(results["size"]),
        "size": share_table(results["size"], "Nodes"),
        "events": share_table(results["events"], "Events in the day"),
        "range": share_table(results["range"], "Range, m"),
    }
    page = DOCS / "study.md"
    marked = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    text = marked.sub(lambda found: f"<!-- {found[1]} -->\n{blocks[found[1]]}\n\n<!-- end -->", page.read_text("utf-8"))
    page.write_text(text, "utf-8")


def main(folder="study"):
    results = {}
    for name, (changes, key, values, detectors, seeds) in EXPERIMENTS.items():
        print(f"{name}: {len(values) * len(detectors) * seeds} runs", flush=True)
        scenario = load_scenario("grid", changes)
        results[name] = run_experiment(
            scenario, Path(folder, name), sweep={key: values}, detectors=detectors, seeds=seeds
        )
    (DOCS / "images").mkdir(exist_ok=True)
    draw(results)
    rewrite_page(results)


if __name__ == "__main__":
    main(*sys.argv[1:2])
