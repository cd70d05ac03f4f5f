import numpy as np
import pytest

from motejury_node.errors import UserError
from motejury_simulator.worlds import (
    KINDS,
    LOCAL_SHAPES,
    SINGLE_FAULT_SHAPES,
    USUAL_EVENT_SHAPES,
    Truth,
    make_layout,
    make_world,
    plant_event,
    plant_events,
    plant_fault,
    plant_faults,
    plant_local_change,
    random_recording,
)

CENTRE = 24


@pytest.fixture
def world():
    return make_world("indoor", make_layout("grid", 49), 700, seed=1, wildness=0, gaps=False, aligned=True)


@pytest.mark.parametrize("shape", SINGLE_FAULT_SHAPES)
def test_a_fault_changes_only_its_own_stretch(world, shape):
    before = world.values.copy()
    episode = plant_fault(world, shape, 3, 400, 200, channel=1)
    outside = np.ones(before.shape, bool)
    outside[1, 400:600, 3] = False
    assert (world.clean == before).all()
    assert (world.values == before)[outside].all()
    assert not world.truth[outside].any()
    assert (world.values != before)[world.truth == Truth.ERROR].mean() > 0.8
    assert world.episodes == [episode]
    assert (episode.truth, episode.nodes, episode.channels) == (Truth.ERROR, (3,), (1,))


def test_an_offset_has_the_size_asked_for_at_the_sensors_resolution(world):
    plant_fault(world, "offset", 0, 200, 50, size=-2.004)
    assert (world.values - world.clean)[0, 200:250, 0] == pytest.approx(-2.0)


def test_the_start_of_a_drift_is_too_faint_to_count(world):
    plant_fault(world, "drift", 0, 200, 300)
    assert world.truth[0, [200, 499], 0].tolist() == [Truth.IGNORE, Truth.ERROR]


@pytest.mark.parametrize("shape", [shape for shape in USUAL_EVENT_SHAPES if shape != "lone"])
def test_an_event_is_real_and_has_witnesses(world, shape):
    before = world.values.copy()
    episode = plant_event(world, shape, CENTRE, 200, 60, size=5, channels=[0])
    change = world.values - before
    assert (world.values == world.clean).all()
    assert not change[1].any()
    assert not change[:, :200].any()
    assert change[world.truth == Truth.EVENT].min() > 2
    assert np.abs(change[world.truth == Truth.NORMAL]).max() < 0.06
    assert CENTRE in episode.nodes
    assert len(episode.nodes) == 49 if shape in ("network", "front") else 2 < len(episode.nodes) < 30


def test_smoke_hits_each_node_differently_and_a_wave_has_a_trough(world):
    before = world.values.copy()
    smoke = plant_event(world, "smoke", CENTRE, 100, 60, size=20, channels=[0])
    plant_event(world, "wave", CENTRE, 500, 60, size=5, channels=[1])
    change = world.values - before
    peaks = change[0].max(axis=0)[list(smoke.nodes)]
    assert peaks.max() > 2 * peaks.min() > 0
    assert change[1].min(axis=0).max() < -2 < 2 < change[1].max(axis=0).min()


def test_a_dimming_takes_most_of_every_node_s_light():
    world = make_world("solar", make_layout("grid", 4), 600, 300.0, 1, ["power"], gaps=False)
    noon, before = int(world.values[0, 100:500].sum(axis=1).argmax()) + 100, world.values.copy()
    plant_event(world, "dimming", 0, noon - 10, 20)
    assert ((world.values + 1) / (before + 1))[0].min(axis=0).max() < 0.35


@pytest.mark.parametrize("shape", LOCAL_SHAPES)
def test_a_local_change_is_real_large_and_on_one_node(world, shape):
    before = world.values.copy()
    plant_local_change(world, shape, 3, 200)
    assert (world.values == world.clean).all()
    assert set(np.argwhere(world.values != before)[:, 2]) == {3}
    assert set(np.unique(world.truth)) == {Truth.NORMAL, Truth.FRINGE}
    assert (world.kind == KINDS.index("local")).any()


def test_a_front_reaches_nodes_in_turn(world):
    plant_event(world, "front", CENTRE, 200, 60)
    assert len(set((world.truth[0] == Truth.EVENT).argmax(axis=0))) > 3


def test_a_lone_change_is_fringe_on_every_channel_of_one_node(world):
    assert plant_event(world, "lone", CENTRE, 200, 60).truth == Truth.FRINGE
    assert (world.truth[:, 230, CENTRE] == Truth.FRINGE).all()
    assert not np.delete(world.truth, CENTRE, axis=2).any()


def test_rate_share_and_shapes_are_kept(world):
    faults = plant_faults(world, rate=2, share=0.2, shapes=["offset", "drift"])
    assert len(faults) == 28
    assert len({fault.nodes for fault in faults}) <= 10
    assert {fault.shape for fault in faults} == {"offset", "drift"}
    assert plant_faults(world, rate=0) == plant_faults(world, share=0) == plant_events(world, count=0) == []


def test_a_frozen_network_stops_every_series_together(world):
    faults = plant_faults(world, rate=0.01, shapes=["frozen_network"])
    assert len(faults) > 90
    assert (np.diff(world.values[:, faults[0].start : faults[0].stop], axis=1) == 0).mean() > 0.97


def test_a_fault_can_strike_during_an_event(world):
    event = plant_event(world, "local", CENTRE, 200, 100)
    faults = plant_faults(world, rate=0.05, shapes=["during_event"])
    assert faults
    assert all(fault.nodes[0] in event.nodes and 195 <= fault.start < event.stop for fault in faults)


@pytest.mark.parametrize("seed", range(40))
def test_random_recordings_keep_their_promises(seed):
    recording = random_recording(seed)
    present = np.isfinite(recording.values)
    assert (present == np.isfinite(recording.clean)).all()
    assert not recording.truth[~present].any()
    faulty = np.isin(recording.truth, (Truth.ERROR, Truth.IGNORE))
    assert (recording.values == recording.clean)[present & ~faulty].all()
    assert (((recording.kind > 0) & (recording.kind != KINDS.index("local"))) == faulty).all()
    np.testing.assert_array_equal(recording.values, random_recording(seed).values)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda world: plant_fault(world, "melted", 0, 5, 5), "Unknown fault shape"),
        (lambda world: plant_fault(world, "spike", 49, 5, 5), "no node 49"),
        (lambda world: plant_fault(world, "spike", 0, 700, 5), "no step 700"),
        (lambda world: plant_fault(world, "offset", 0, 5, 5, size=0), "would change"),
        (lambda world: plant_event(world, "local", 0, 5, 5, channels=[2]), "no channel 2"),
        (lambda world: plant_event(world, "local", 0, 5, 0), "at least one step"),
        (lambda world: plant_events(world, shapes=["party"]), "Unknown event shape"),
        (lambda world: plant_faults(world, share=1.5), "between 0 and 1"),
    ],
)
def test_bad_arguments_name_the_cause(world, call, cause):
    with pytest.raises(UserError, match=cause):
        call(world)
