"""Who is in range of whom, from where the nodes stand."""

from dataclasses import dataclass

import numpy as np

from motejury_node.errors import UserError
from motejury_simulator.radio.links import Fading
from motejury_simulator.radio.routing import Mesh
from motejury_simulator.scenarios.building import Draw, deaths, seed_of
from motejury_simulator.scenarios.schema import Scenario
from motejury_simulator.worlds.layouts import Site
from motejury_simulator.worlds.recording import Floats, Indices, Recording

MAX_PAIRS = 2_000_000
USUAL_NEIGHBOURS = 8
_RANGE_GROWTH = 1.15
_ROUNDING = 1 + 1e-9


@dataclass(frozen=True)
class Topology:
    """`points` are the nodes' positions in metres, followed by the sink's."""

    points: Floats
    range: float
    mesh: Mesh


def build_topology(scenario: Scenario, recording: Recording) -> Topology:
    """Without a set range, a usual node hears eight others, or as many more as give every node a route."""
    radio = scenario.radio
    if not has_positions(recording):
        raise UserError("the radio needs a position for every node: give x,y or lat,lon in the nodes file")
    site = Site([recording.places[node] for node in recording.nodes])
    points = np.vstack([site.points, _sink_position(radio.sink, recording.nodes, site.points)])
    sink_distances = np.hypot(*(site.points - points[-1]).T).tolist()
    reach = radio.range or _usual_range(site)
    while True:
        fading = Fading(radio.loss, radio.burst, seed_of(scenario, Draw.RADIO))
        mesh = Mesh(sink_distances, pairs_within(points, reach).tolist(), fading, radio.retries)
        if radio.range or all(station.hops for station in mesh.stations):
            break
        reach *= _RANGE_GROWTH
    mesh.plan_deaths({node: float(recording.times[step, node]) for node, step in deaths(recording, scenario).items()})
    return Topology(points, reach, mesh)


def has_positions(recording: Recording) -> bool:
    places = recording.places.values()
    return all(place.x is not None for place in places) or all(place.lat is not None for place in places)


def _sink_position(sink: str, nodes: list[str], points: Floats) -> Floats:
    low, high = points.min(axis=0), points.max(axis=0)
    positions = {"centre": (low + high) / 2, "corner": low} | dict(zip(nodes, points, strict=True))
    if sink not in positions:
        raise UserError(f"radio.sink = {sink!r}: should be centre, corner, or the node beside which the sink stands")
    return np.asarray(positions[sink])


def _usual_range(site: Site) -> float:
    sample = range(0, len(site.points), max(len(site.points) // 101, 1))
    reaches = [site.distances(node, site.nearest(node, USUAL_NEIGHBOURS)).max(initial=0) for node in sample]
    return float(np.quantile(reaches, 0.4)) or site.spacing


def pairs_within(points: Floats, reach: float) -> Indices:
    """Each pair once. Only points in touching cells of a grid are compared."""
    reach *= _ROUNDING
    side = max(reach, float(np.ptp(points)) / 1e6)
    cells = ((points - points.min(axis=0)) // side).astype(np.int64)
    width = int(cells[:, 1].max()) + 3
    keys = cells[:, 0] * width + cells[:, 1]
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    everyone = np.arange(len(points))
    found, total = [], 0
    # The rest of a point's own cell and the next one up, then the three cells of the next column.
    for first, stop in (
        (everyone + 1, np.searchsorted(keys, keys + 2)),
        (np.searchsorted(keys, keys + width - 1), np.searchsorted(keys, keys + width + 2)),
    ):
        counts = stop - first
        if counts.sum() <= 9 * MAX_PAIRS:
            one = order[np.repeat(everyone, counts)]
            other = order[np.arange(len(one)) + np.repeat(stop - np.cumsum(counts), counts)]
            found.append(np.column_stack([one, other])[np.hypot(*(points[one] - points[other]).T) <= reach])
            total += len(found[-1])
        if counts.sum() > 9 * MAX_PAIRS or total > MAX_PAIRS:
            raise UserError(f"a range of {reach:.4g} m joins over the limit of {MAX_PAIRS:,} pairs: lower radio.range")
    return np.vstack(found)
