import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motejury_node.detector import Summary
from motejury_node.errors import UserError
from motejury_node.pipeline.judging import Pipeline
from motejury_node.reporting import Reporter
from motejury_simulator.experiments.runs import run
from motejury_simulator.radio.energy import measure_energy
from motejury_simulator.radio.links import Fading
from motejury_simulator.radio.motes import JudgingMotes
from motejury_simulator.radio.routing import Mesh
from motejury_simulator.radio.topology import build_topology, pairs_within
from motejury_simulator.scenarios import build_recording, load_scenario
from motejury_simulator.scenarios.schema import Radio


def line(motes, loss=0.0, burst=1.0, retries=30):
    """Mote 0 is next to the sink."""
    pairs = [[0, motes]] + [[number, number + 1] for number in range(motes - 1)]
    return Mesh([float(number + 1) for number in range(motes)], pairs, Fading(loss, burst, 1), retries)


def grid(**settings):
    overrides = {key.replace("_", ".", 1): value for key, value in settings.items()}
    return load_scenario("grid", {"layout.nodes": 9, "world.steps": 200} | overrides)


def topology_of(scenario):
    return build_topology(scenario, build_recording(scenario))


@pytest.mark.parametrize(("loss", "burst", "run_length"), [(0.2, 6, 6), (0.2, 1, 1.25), (0.9, 2, 10)])
def test_loss_has_the_share_and_the_bursts_asked_for(loss, burst, run_length):
    link = line(1, loss, burst).stations[0].links[0]
    passed = [link.passes() for _ in range(100_000)]
    bursts = [len(list(frames)) for has_passed, frames in itertools.groupby(passed) if not has_passed]
    assert passed.count(False) / len(passed) == pytest.approx(loss, abs=0.015)
    assert np.mean(bursts) == pytest.approx(run_length, rel=0.05)


def test_bytes_and_energy_match_a_count_by_hand():
    mesh = line(2)
    near, far = mesh.stations
    assert mesh.send_to_sink(far, 10)
    assert mesh.broadcast(near, 17) == [far]
    frame, broadcast, ack = 10 + 8 + 19, 17 + 19, 11
    assert (far.sent_bytes, far.received_bytes, far.wakeups) == (frame, ack + broadcast, 2)
    assert (near.sent_bytes, near.received_bytes) == (ack + frame + broadcast, frame + ack)

    energy = measure_energy(mesh, Radio(duty_cycle=0.01, board_microamps=12, battery_mah=2400), 0, 86_400)
    milliwatts_by_milliseconds = 57.42 * frame * 0.032 + 62.04 * ((ack + broadcast) * 0.032 + 2 * 0.194)
    assert energy.traffic_joules_a_day[1] == pytest.approx(milliwatts_by_milliseconds / 1e6)
    assert energy.battery_days[1] == pytest.approx(2400 / 0.2 / 24, rel=1e-4)


def test_a_long_message_is_split_into_frames():
    mesh = line(1)
    mesh.send_to_sink(mesh.stations[0], 250)
    assert mesh.stations[0].sent_bytes == 250 + 3 * (8 + 19)


def test_resending_gets_more_through_at_a_price():
    def outcome(retries):
        mesh = line(3, loss=0.3, retries=retries)
        delivered = sum(mesh.send_to_sink(mesh.stations[2], 10) for _ in range(3000))
        return delivered / 3000, mesh.stations[2].sent_bytes / 3000 / 37

    assert outcome(0) == pytest.approx((0.7**3, 1), abs=0.03)
    assert outcome(30) == pytest.approx((1, 1 / 0.7**2), rel=0.05)


def test_routes_go_around_the_dead_until_there_is_no_way():
    mesh = Mesh([1.0, 2.0, 3.0], [[0, 3], [1, 3], [2, 0], [2, 1]], Fading(0, 1, 0), 0)
    mesh.plan_deaths({0: 10.0, 1: 20.0})
    far = mesh.stations[2]
    assert far.uplink.target.number == 0
    mesh.advance(10.0)
    assert far.uplink.target.number == 1
    mesh.advance(20.0)
    assert not mesh.send_to_sink(far, 10)
    assert mesh.broadcast(far, 10) == []


@given(st.lists(st.tuples(st.integers(-40, 40), st.integers(-40, 40)), min_size=1, max_size=40), st.integers(1, 60))
def test_pairs_in_range_are_those_of_brute_force(points, reach):
    found = sorted(tuple(sorted(pair)) for pair in pairs_within(np.array(points, float), reach).tolist())
    every = itertools.combinations(range(len(points)), 2)
    assert found == [(a, b) for a, b in every if np.hypot(*np.subtract(points[a], points[b])) <= reach]


def test_too_many_links_are_refused():
    with pytest.raises(UserError, match="over the limit of 2,000,000 pairs"):
        pairs_within(np.random.default_rng(0).random((50_000, 2)), 10)


def test_a_grid_has_eight_neighbours_and_rings_of_hops():
    mesh = topology_of(grid(layout_nodes=400, world_steps=10)).mesh
    assert len(mesh.stations[3 * 20 + 3].links) == 8
    assert np.mean([station.hops for station in mesh.stations]) == pytest.approx(7.15)


@pytest.mark.parametrize("kind", ["random", "clustered"])
def test_the_default_range_gives_every_node_a_route(kind):
    mesh = topology_of(grid(layout_kind=kind, layout_nodes=80, world_steps=10, radio_range=None)).mesh
    assert all(station.hops for station in mesh.stations)


class Chatty:
    def __init__(self):
        self.heard, self.made, self.now = [], [], 0.0

    def observe(self, time, node, values):
        self.made.append(Summary(time, node, 1, values["t"], 0))
        return []

    def take_summaries(self):
        made, self.made = self.made, []
        return made

    def hear(self, summary):
        self.heard.append((summary.node, summary.time, summary.value))

    def advance(self, now):
        return []

    finish = list


def test_summaries_reach_only_those_in_range_after_the_delay_and_as_the_wire_rounds_them():
    detectors = [Chatty(), Chatty(), Chatty()]
    motes = JudgingMotes(
        line(3), ["a", "b", "c"], 1, lambda mote: Pipeline(detectors[mote.number], Reporter()), 60.0, 5.0
    )
    motes.replay([100.0, 104.0], ["a", "b"], ["t", "t"], [0.1, 2.0])
    assert detectors[1].heard == []
    motes.replay([105.0, 106.0], ["b", "c"], ["t", "t"], [3.0, 4.0])
    assert [detector.heard for detector in detectors] == [[], [("a", 100.0, float(np.float32(0.1)))], []]


def test_reports_are_resent_until_they_arrive_but_collected_readings_are_lost():
    scenario = grid(radio_loss=0.3, radio_retries=0, radio_sink="corner", radio_burst=1)
    assert run(scenario, "central").figures["delivered"] < 0.7
    # The last digests are sent as the run ends, and get no second try.
    assert run(scenario, "motejury").figures["delivered"] > 0.8


def test_judging_on_the_motes_costs_a_fraction_of_central_collection_over_many_hops():
    scenario = grid(layout_nodes=49, world_steps=150, radio_sink="corner", faults_rate=0, events_count=0)
    ours, central = (run(scenario, name).figures for name in ("motejury", "central"))
    assert ours["traffic_joules_a_day"] < 0.6 * central["traffic_joules_a_day"]
    assert ours["idle_joules_a_day"] == central["idle_joules_a_day"]
    assert ours["first_battery_days"] > central["first_battery_days"]
