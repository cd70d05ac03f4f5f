import re
from pathlib import Path

import numpy as np
import pytest

from motejury_node.detector.records import Place
from motejury_node.errors import UserError
from motejury_simulator.worlds import LAYOUTS, WORLD_CHANNELS, from_table, make_layout, make_world, random_recording
from motejury_simulator.worlds.layouts import Site
from motejury_simulator.worlds.signals import lagging


def rows_of(recording, size=50_000):
    return [row for chunk in recording.chunks(size) for row in zip(*chunk, strict=True)]


@pytest.mark.parametrize("kind", WORLD_CHANNELS)
@pytest.mark.parametrize(("nodes", "steps", "period"), [(1, 1, 60), (2, 300, 0.05), (12, 300, 5), (5, 300, 86400)])
def test_every_world_is_finite_and_possible(kind, nodes, steps, period):
    world = make_world(kind, make_layout("random", nodes), steps, period, 3, WORLD_CHANNELS[kind], gaps=False)
    assert np.isfinite(world.values).all()
    assert (np.diff(world.times, axis=0) > 0).all()
    for name, values in zip(world.channels, world.values, strict=True):
        assert name == "temperature" or values.min() >= 0
        assert name != "humidity" or values.max() <= 100


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_seed_decides_the_world(layout):
    first, again, other = (make_world("air", make_layout(layout, 9, seed), 200, seed=seed) for seed in (1, 1, 2))
    assert rows_of(first) == rows_of(again) != rows_of(other)


def test_close_nodes_agree_better_than_distant_ones_and_wild_worlds_worse():
    def disagreement(wildness, apart):
        places = {f"n{i}": Place(lat=50, lon=i / 100) for i in range(40)}
        values = make_world("weather", places, 700, 1800, 1, wildness=wildness, gaps=False).values[0]
        return (values[:, apart:] - values[:, :-apart]).std(axis=0).mean()

    assert disagreement(0, 1) < 0.9 * disagreement(0, 20)
    assert disagreement(0, 1) < 0.5 * disagreement(1, 1)


def test_lagging_is_a_first_order_response():
    step = np.r_[0, np.ones(200)].astype(np.float32)
    assert lagging(step, 20.0) == pytest.approx(1 - np.exp(-np.arange(201) / 20), abs=1e-3)


def test_nearest_nodes_are_close_in_a_large_network():
    site = Site(list(make_layout("grid", 2500).values()))
    assert max(site.distances(node, site.nearest(node, 3)).max() for node in range(0, 2500, 7)) <= 20


@pytest.mark.parametrize("size", [7, 500, 50_000])
def test_chunks_hold_every_reading_once_in_time_order(size):
    world = make_world("indoor", make_layout("random", 6), 150, wildness=1)
    assert max(len(chunk[0]) for chunk in world.chunks(size)) <= size
    times, nodes, channels, values = zip(*rows_of(world, size), strict=True)
    assert list(times) == sorted(times)
    rebuilt = np.full_like(world.values, np.nan)
    rebuilt[world.locate(times, nodes, channels)] = values
    np.testing.assert_array_equal(rebuilt, world.values)
    assert len(values) == np.isfinite(world.values).sum()


@pytest.mark.parametrize("seed", range(5))
def test_an_irregular_table_comes_back_unchanged(seed):
    rng = np.random.default_rng(seed)
    rows = [
        (time, node, channel, rng.normal())
        for node, period in (("a", 30), ("b", 31), ("c", 300))
        for time in (1.7e9 + np.cumsum(rng.exponential(period, 200))).tolist()
        for channel in ("t", "h")
        if rng.random() < 0.9
    ]
    rows.append((0.0, "a", "t", 1.0))  # a clock that reads 1970
    shuffled = [rows[i] for i in rng.permutation(len(rows))]
    unusable = [(*rows[0][:3], 99.0), (5.0, "a", "t", np.nan)]
    recording = from_table(*zip(*shuffled, *unusable, strict=True), places={"a": Place(x=1, y=2)})
    assert sorted(rows_of(recording, 100)) == sorted(rows)
    assert (np.diff(recording.times, axis=0) > 0).all()
    assert recording.places == {"a": Place(x=1, y=2), "b": Place(), "c": Place()}


def test_planting_in_a_background_leaves_it_alone():
    background = make_world("water", make_layout("random", 5), 2000, 900)
    before = background.values.copy()
    assert all(random_recording(seed, background).episodes for seed in range(5))
    np.testing.assert_array_equal(background.values, before)
    np.testing.assert_array_equal(background.clean, before)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: make_layout("ring", 3), "Unknown layout 'ring'"),
        (lambda: make_layout("grid", 0), "at least one node"),
        (lambda: make_world("moon", {"a": Place()}, 9), "Unknown world 'moon'"),
        (lambda: make_world("air", {"a": Place()}, 9, channels=["ph"]), "Unknown air channel 'ph'"),
        (lambda: make_world("air", {"a": Place()}, 9, period=0), "period above zero"),
        (lambda: make_world("air", {"a": Place()}, 9, wildness=2), "from 0 to 1"),
        (lambda: make_world("air", {"a": Place()}, 9).locate([1.0], ["a"], ["no2"]), "no reading of a at 1.0"),
        (lambda: make_world("air", {"a": Place()}, 9).locate([1.0], ["b"], ["no2"]), "named 'b'"),
        (lambda: from_table([1], ["a"], ["t"], [np.nan]), "no readings"),
        (lambda: from_table([1, 2], ["a"], ["t"], [1]), "equally long"),
    ],
)
def test_bad_arguments_name_the_cause(call, cause):
    with pytest.raises(UserError, match=cause):
        call()


def test_the_documented_example_runs(capsys):
    page = (Path(__file__).parents[2] / "docs" / "worlds.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert 0 < float(capsys.readouterr().out) <= 1
