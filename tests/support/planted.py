"""Plays a simulated network into a sink, and finds which incidents each planted episode became."""

from collections import defaultdict

import numpy as np

from motejury_node.detector import Detector
from motejury_node.reporting import Reporter
from motejury_node.wire.messages import NodeEntry
from motejury_simulator.worlds import Truth, make_layout, make_world, plant_events, plant_faults
from motejury_sink.incidents.spans import Span
from support.sinks import batch

KINDS = ("indoor", "weather", "water", "air")
LAYOUTS = ("grid", "random", "clustered")
PERIODS = (60.0, 3600.0, 5.0, 600.0, 30.0)


def planted_network(seed, nodes=36, steps=1500):
    places = make_layout(LAYOUTS[seed % 3], nodes, seed, spacing=10.0 ** (1 + seed % 4))
    recording = make_world(KINDS[seed % 4], places, steps, PERIODS[seed % 5], seed)
    plant_events(recording, seed)
    plant_faults(recording, seed, rate=0.4)
    return recording


def batches_of(recording):
    detector, reporter = Detector(recording.places), Reporter()
    yield batch(nodes=[NodeEntry(node, x=place.x, y=place.y) for node, place in recording.places.items()])
    for chunk in recording.chunks(5000):
        reporter.add(detector.replay(*chunk))
        yield batch(reporter.take_reports(), reporter.take_digests())
    reporter.add(detector.finish())
    yield batch(reporter.take_reports())


def incidents_of_episodes(recording, batches, sink):
    """For each episode that was detected, the incidents that hold a reading of it that got the right label."""
    changes = defaultdict(list)
    for report in sorted((report for each in batches for report in each.reports), key=lambda report: report.time):
        changes[report.node, report.channel].append((report.time, report.label if report.kind != "silent" else ""))
    spans = defaultdict(list)
    with sink.database.read() as reader:
        for span in reader.records(Span, "SELECT body FROM spans"):
            spans[span.node, span.channel, span.label].append(span)
    found = []
    for episode in (each for each in recording.episodes if each.truth in (Truth.EVENT, Truth.ERROR)):
        label = "event" if episode.truth == Truth.EVENT else "error"
        incidents = set()
        for channel in episode.channels:
            for node in episode.nodes:
                series = recording.nodes[node], recording.channels[channel]
                steps = slice(episode.start, episode.stop)
                times = recording.times[steps, node][recording.truth[channel, steps, node] == episode.truth]
                moments, labels = zip((-np.inf, ""), *changes[series], strict=True)
                times = times[np.array(labels)[np.searchsorted(moments, times, "right") - 1] == label]
                for span in spans[*series, label]:
                    if ((span.start <= times) & (times < span.finish)).any():
                        incidents.add(span.incident)
        if incidents:
            found.append((episode, incidents))
    return found
