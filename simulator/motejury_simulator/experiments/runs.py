"""One run: a scenario, a detector, and everything measured."""

import math

import numpy as np
from msgspec import Struct

from motejury_node.garbage import seldom_collecting_garbage
from motejury_simulator.experiments.contenders import Trial
from motejury_simulator.radio.energy import Energy, measure_energy
from motejury_simulator.radio.motes import Traffic
from motejury_simulator.radio.topology import Topology, build_topology, has_positions
from motejury_simulator.scenarios import Scenario, build_recording
from motejury_simulator.scoring import LABELS, Judged, Mask, score, scored_mask
from motejury_simulator.worlds import Recording, Truth
from motejury_simulator.worlds.layouts import Site

RECALLS = tuple(step / 20 for step in range(1, 21))
CONFUSED_TRUTHS = (Truth.ERROR, Truth.EVENT, Truth.OUTLIER, Truth.NORMAL)
CONFUSED_LABELS = ("error", "event", "suspect", "normal")


class NetworkMap(Struct):
    """A column for each node. `parents` number the next hop, where the sink comes after the nodes."""

    nodes: list[str]
    x: list[float]
    y: list[float]
    caught: list[int]
    missed: list[int]
    wrongly_accused: list[int]
    sink: tuple[float, float] | None = None
    parents: list[int | None] = []
    joules_a_day: list[float] = []
    battery_days: list[float] = []


class Outcome(Struct):
    """None stands where there was nothing to measure. `precisions` go with RECALLS."""

    figures: dict[str, int | float | None]
    confusion: list[list[int]]
    precisions: list[float | None]
    map: NetworkMap | None


def run(scenario: Scenario, detector: str) -> Outcome:
    recording = build_recording(scenario)
    topology = build_topology(scenario, recording) if scenario.has_radio else None
    with seldom_collecting_garbage():
        judged, traffic = Trial(scenario, recording, topology).judge(detector)
    readings = int(np.count_nonzero(~np.isnan(recording.values)))
    figures = score(recording, judged)
    if not recording.kind.any():  # a user's labels need not name kinds
        figures["kind_named"] = math.nan
    scored = scored_mask(recording)
    faulty = scored & ((recording.truth == Truth.ERROR) | (recording.truth == Truth.OUTLIER))
    network_map = _map_accuracy(recording, judged, scored, faulty) if has_positions(recording) or topology else None
    if topology and traffic and network_map:
        start, end = float(recording.times[0].min()), float(recording.times[-1].max())
        energy = measure_energy(topology.mesh, scenario.radio, start, end)
        figures |= _radio_figures(topology, traffic, energy, readings)
        _map_radio(network_map, topology, energy)
    return Outcome(
        {"readings": readings} | {name: _rounded(value) for name, value in figures.items()},
        _confusion(recording, judged, scored),
        _precisions(judged, scored, faulty),
        network_map,
    )


def _rounded(value: float) -> float | None:
    return float(f"{value:.8g}") if math.isfinite(value) else None


def _radio_figures(topology: Topology, traffic: Traffic, energy: Energy, readings: int) -> dict[str, float]:
    def ratio(part: float, whole: float) -> float:
        return part / whole if whole else math.nan

    mesh = topology.mesh
    routed = [station.hops for station in mesh.stations if station.hops]
    neighbours = [sum(link.target is not mesh.sink for link in station.links) for station in mesh.stations]
    return {
        "neighbours": float(np.mean(neighbours)),
        "hops": ratio(sum(routed), len(routed)),
        "summaries_per_reading": ratio(traffic.summaries, readings),
        "reports_per_1000": ratio(1000 * traffic.reports, readings),
        "payload_bytes_per_reading": ratio(traffic.payload_bytes, readings),
        "air_bytes_per_reading": ratio(sum(station.sent_bytes for station in [*mesh.stations, mesh.sink]), readings),
        "delivered": ratio(traffic.delivered, traffic.messages),
        "report_seconds": ratio(traffic.report_seconds, traffic.reports_delivered),
        "traffic_joules_a_day": float(energy.traffic_joules_a_day.mean()),
        "idle_joules_a_day": energy.idle_joules_a_day,
        "first_battery_days": float(energy.battery_days.min()),
        "median_battery_days": float(np.median(energy.battery_days)),
    }


def _confusion(recording: Recording, judged: Judged, scored: Mask) -> list[list[int]]:
    """For each truth, the count of each label. Whatever was not flagged counts as `normal`."""
    rows = []
    for truth in CONFUSED_TRUTHS:
        labels = judged.label[scored & (recording.truth == truth)]
        flagged = [int(np.count_nonzero(labels == LABELS.index(label))) for label in CONFUSED_LABELS[:-1]]
        rows.append([*flagged, len(labels) - sum(flagged)])
    return rows


def _precisions(judged: Judged, scored: Mask, faulty: Mask) -> list[float | None]:
    """Of a threshold on the detector's score, lowered until it reaches each recall."""
    of_faulty = np.sort(judged.score[faulty])[::-1]
    of_all = judged.score[scored & (judged.score > 0)]
    precisions: list[float | None] = []
    for recall in RECALLS:
        threshold = of_faulty[math.ceil(recall * len(of_faulty)) - 1] if len(of_faulty) else 0
        hits, alarms = np.count_nonzero(of_faulty >= threshold), np.count_nonzero(of_all >= threshold)
        precisions.append(_rounded(hits / alarms) if threshold > 0 else None)
    return precisions


def _map_accuracy(recording: Recording, judged: Judged, scored: Mask, faulty: Mask) -> NetworkMap:
    x, y = Site([recording.places[node] for node in recording.nodes]).points.round(2).T.tolist()
    accused = scored & (judged.label == LABELS.index("error"))
    caught, missed, wrongly_accused = (
        ((accused if is_accused else ~accused) & (faulty if is_faulty else ~faulty)).sum(axis=(0, 1)).tolist()
        for is_accused, is_faulty in ((True, True), (False, True), (True, False))
    )
    return NetworkMap(recording.nodes, x, y, caught, missed, wrongly_accused)


def _map_radio(network_map: NetworkMap, topology: Topology, energy: Energy) -> None:
    network_map.sink = tuple(topology.points[-1].tolist())
    network_map.parents = [mote.uplink.target.number if mote.uplink else None for mote in topology.mesh.stations]
    network_map.joules_a_day = energy.traffic_joules_a_day.round(4).tolist()
    network_map.battery_days = energy.battery_days.round().tolist()
