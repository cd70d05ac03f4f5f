"""Draw the picture in detector.md from a run of the detector. Needs matplotlib."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from motejury import Detector
from motejury_simulator.worlds import make_layout, make_world, plant_event, plant_fault

NODE = 4
FIRST_SHOWN = 720
MARKS = {"error": ("#d55e00", "x"), "event": ("#0072b2", "o"), "suspect": ("#e69f00", "^")}

places = make_layout("grid", 9)
recording = make_world("indoor", places, 1300, 120.0, 3, ["temperature"], wildness=0.1, gaps=False, aligned=True)
plant_fault(recording, "spike", NODE, 780, 1, size=4)
plant_event(recording, "local", NODE, 860, 25, size=5)
plant_fault(recording, "offset", NODE, 970, 70, size=-4)
plant_fault(recording, "stuck", NODE, 1130, 110)

detector = Detector(recording.places)
verdicts = [verdict for chunk in recording.chunks() for verdict in detector.replay(*chunk)]
shown = [verdict for verdict in verdicts if verdict.node == recording.nodes[NODE]][FIRST_SHOWN:]
start = shown[0].time
hours = (recording.times[FIRST_SHOWN:, NODE] - start) / 3600

figure, axes = plt.subplots(figsize=(11, 4.2), layout="constrained")
axes.plot(hours, np.delete(recording.values[0, FIRST_SHOWN:], NODE, axis=1), color="#c8ccd2", linewidth=0.7)
axes.lines[0].set_label("8 neighbours")
axes.plot(hours, recording.values[0, FIRST_SHOWN:, NODE], color="#222222", linewidth=1, label="this sensor")
estimates = [verdict.estimate if verdict.label == "error" else np.nan for verdict in shown]
axes.plot(hours[: len(shown)], estimates, color="#009e73", marker=".", markersize=2, label="estimate")
for label, (colour, marker) in MARKS.items():
    marked = [verdict for verdict in shown if verdict.label == label]
    x, y = [(verdict.time - start) / 3600 for verdict in marked], [verdict.value for verdict in marked]
    axes.scatter(x, y, s=14, color=colour, marker=marker, linewidths=1, label=label, zorder=3)
for step, across, up in ((780, -70, 14), (864, -40, 42), (1000, -10, -46), (1200, -250, 40)):
    verdict = shown[step - FIRST_SHOWN]
    text = f"{verdict.kind or verdict.label}: {verdict.reason}".replace("; ", ";\n")
    at = ((verdict.time - start) / 3600, verdict.value)
    axes.annotate(text, at, (across, up), textcoords="offset points", fontsize=8, arrowprops={"arrowstyle": "-"})
axes.margins(x=0.01, y=0.25)
axes.set(xlabel="hours", ylabel="temperature")
axes.spines[["top", "right"]].set_visible(False)
figure.legend(loc="outside lower center", ncols=6, frameon=False)
figure.savefig(Path(__file__).parent / "images" / "method.png", dpi=110)
