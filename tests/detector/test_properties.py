"""What holds for any input."""

import gzip
import math
import random
from collections import defaultdict
from functools import cache
from itertools import pairwise

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from detector.network import START, facts, feed, readings
from motejury import Detector, Place, Settings, UserError, decode_summaries, encode_summaries
from motejury_node.detector import network
from motejury_node.detector.nearest import Site, SiteIndex
from motejury_simulator.worlds import make_layout, make_world, plant_events, plant_faults


@cache
def world(seed):
    """Rows with gaps, events and many faults, under channel names that mean nothing to the detector."""
    places = make_layout("random", 13, seed)
    recording = make_world(("indoor", "weather", "air")[seed % 3], places, 450, 120.0, seed, wildness=0.6)
    plant_events(recording, seed, count=2)
    plant_faults(recording, seed, rate=3, shapes=("spike", "stuck", "offset", "drift", "noise"))
    rows = [row for chunk in recording.chunks() for row in zip(*chunk, strict=True)]
    names = dict(zip(recording.channels, ("first", "second"), strict=True))
    return places if seed % 2 else {}, [(time, node, names[channel], value) for time, node, channel, value in rows]


def run(places, rows):
    detector = Detector(places)
    return feed(detector, rows) + detector.finish()


@cache
def whole(seed):
    return run(*world(seed))


def by_series(verdicts):
    series = defaultdict(list)
    for verdict in verdicts:
        if verdict.kind != "silent":
            series[verdict.node, verdict.channel].append(verdict)
    return series


@pytest.mark.parametrize(("seed", "share"), [(0, 0.4), (1, 0.63), (2, 0.9)])
def test_cutting_a_recording_short_changes_only_each_series_last_three_verdicts(seed, share):
    places, rows = world(seed)
    full = by_series(whole(seed))
    assert {"error", "normal"} <= {verdict.label for verdict in whole(seed)}
    for key, verdicts in by_series(run(places, rows[: int(share * len(rows))])).items():
        assert facts(verdicts[:-3]) == facts(full[key][: len(verdicts) - 3])


@pytest.mark.parametrize(("seed", "gain", "offset"), [(0, 1000, 0), (1, 1.8, 32), (2, 0.001, -5), (3, 7e9, 0)])
def test_rescaling_a_channel_changes_no_verdict(seed, gain, offset):
    places, rows = world(seed)
    scaled = run(places, [(time, node, channel, value * gain + offset) for time, node, channel, value in rows])
    assert [(v.label, v.kind) for v in scaled] == [(v.label, v.kind) for v in whole(seed)]


@pytest.mark.parametrize("seed", [0, 1])
def test_a_restored_detector_goes_on_exactly(seed):
    places, rows = world(seed)
    cuts = [0, 5, 40, 150, *sorted(random.Random(seed).sample(range(200, len(rows)), 5)), len(rows)]
    detector, verdicts = Detector(places), []
    for first, last in pairwise(cuts):
        verdicts += feed(detector, rows[first:last])
        detector = Detector.restore(detector.snapshot(), places)
    assert facts(verdicts + detector.finish()) == facts(whole(seed))
    assert detector.counts.readings == len(rows)


def test_a_damaged_or_newer_snapshot_is_refused_by_name():
    detector = Detector()
    feed(detector, readings(steps=20))
    saved = detector.snapshot()
    for damaged in (b"", b"text", saved[:-20], saved[:50] + b"\0" * 9 + saved[59:], gzip.compress(b"[]")):
        with pytest.raises(UserError, match="damaged"):
            Detector.restore(damaged)
    with pytest.raises(UserError, match="version 3"):
        Detector.restore(gzip.compress(b'{"version": 3}'))


def test_memory_does_not_grow_with_the_readings():
    detector, rows, sizes = Detector(), readings(steps=3000, nodes="abc"), []
    for part in (rows[:1500], rows[1500:]):
        feed(detector, part)
        sizes.append(len(gzip.decompress(detector.snapshot())))
    assert sizes[1] == pytest.approx(sizes[0], abs=30)  # some counts have gained a digit


def test_one_detector_for_each_node_agrees_with_one_for_all():
    places, rows = world(1)
    detectors, verdicts = {node: Detector(places) for node in places}, []
    for row in rows:
        for detector in detectors.values():
            verdicts += detector.advance(row[0])
        verdicts += feed(detectors[row[1]], [row])
        for summary in decode_summaries(encode_summaries(detectors[row[1]].take_summaries())):
            for detector in detectors.values():
                detector.hear(summary)
    apart = {(v.time, v.node, v.channel): v.label for v in verdicts}
    same = [apart[key] == v.label for v in whole(1) if (key := (v.time, v.node, v.channel)) in apart]
    assert sum(same) > 0.99 * len(same) > 0.9 * len(rows)
    assert sum(detector.counts.summaries for detector in detectors.values()) < 0.2 * len(rows)


FAULTS = ("spike", "stuck", "offset", "drift", "noise", "range")
VALUES = st.one_of(st.floats(), st.sampled_from([0.0, 1.0, 1e-300, 1e30, -1e30, 100.0, 85.0]))
PAUSES = st.sampled_from([0.0, 1e-9, 1.0, 60.0, 60.0, 60.0, -60.0, 1e7, -1e7])
CHANNELS = st.sampled_from(["temperature", "humidity", "rain", "direction", "energy", "other"])


@given(st.lists(st.tuples(PAUSES, st.sampled_from("abc"), VALUES), min_size=1, max_size=40), CHANNELS)
@example([(60.0, "a", 1e30), (0.0, "b", 1e-300), (60.0, "a", -1e30), (0.0, "b", 0.0)], "other")
def test_any_stream_gets_one_sound_verdict_for_each_reading(pattern, channel):
    detector, time, verdicts = Detector(), START, []
    for pause, node, value in pattern * (400 // len(pattern)):
        time += pause
        verdicts += detector.advance(time) + detector.observe(time, node, {channel: value})
    verdicts = [verdict for verdict in verdicts + detector.finish() if verdict.kind != "silent"]
    assert len(verdicts) == detector.counts.readings
    for verdict in verdicts:
        assert 0 <= verdict.score <= 1
        assert verdict.kind in {"error": FAULTS, "suspect": ("local", "drift", "")}.get(verdict.label, ("",))
        assert math.isfinite(verdict.estimate) or verdict.kind == "range"
        assert all(math.isfinite(value) for _, value in verdict.witnesses)
    decode_summaries(encode_summaries(detector.take_summaries()))


@given(st.lists(st.tuples(*[st.integers(0, 30)] * 3), min_size=2, max_size=80, unique=True))
def test_the_nearest_nodes_are_those_of_a_plain_search(points):
    index = SiteIndex()
    for number, point in enumerate(points):
        index.add(Site(str(number), tuple(map(float, point))))
        found = index.nearest(index.sites["0"], 8)
        distances = sorted(math.dist(points[0], other) for other in points[1 : number + 1])
        assert [math.dist(points[0], points[int(name)]) for name in found] == pytest.approx(distances[:8])


def test_neighbours_follow_moves_and_retirements_across_the_date_line():
    places = {str(number): Place(lat=0, lon=(179.95 + 0.01 * number + 180) % 360 - 180) for number in range(12)}
    detector = Detector(places)
    feed(detector, readings(steps=30, nodes=places))
    assert set(detector.neighbours("4", "temperature")) == set("01235678")
    detector.place("3", Place(lat=50, lon=0))
    detector.retire("5")
    assert set(detector.neighbours("4", "temperature")) == {"0", "1", "2", "6", "7", "8", "9", "10"}
    assert ("5", "temperature") not in detector.series()


def test_series_past_the_limit_are_counted_and_not_kept():
    detector = Detector(settings=Settings(max_series=2))
    feed(detector, readings(steps=10))
    assert (len(detector.series()), detector.counts.refused) == (2, 40)


@pytest.mark.parametrize(
    ("time", "node", "message"),
    [(START, "", "empty"), (START, "x" * (network.MAX_NAME_BYTES + 1), "limit"), (START * 1000, "a", "Unix seconds")],
)
def test_a_bad_name_or_time_is_refused(time, node, message):
    with pytest.raises(UserError, match=message):
        Detector().observe(time, node, {"temperature": 1})
