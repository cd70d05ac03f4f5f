"""A small network that follows one daily wave, for tests to spoil."""

import math
import random
from collections import defaultdict

from motejury import Detector

START = 1_750_000_000.0
PERIOD = 300.0
NODES = tuple("abcdef")


def wave(step):
    return 20 + 3 * math.sin(step * PERIOD / 86_400 * 2 * math.pi) + math.sin(step / 71)


def readings(spoil=None, *, steps=700, nodes=NODES, channel="temperature", signal=wave, noise=0.03, digits=2):
    """Rows of time, node, channel and value. `spoil(step, node, value)` returns another value, or None for none."""
    rng, rows = random.Random(1), []
    for step in range(steps):
        for number, node in enumerate(nodes):
            value = round(signal(step) + 0.3 * number + rng.gauss(0, noise), digits)
            value = spoil(step, node, value) if spoil else value
            if value is not None:
                rows.append((START + step * PERIOD, node, channel, value))
    return rows


def between(first, last, nodes, change):
    return lambda step, node, value: change(step, value) if first <= step < last and node in nodes else value


def feed(detector, rows):
    return detector.replay(*map(list, zip(*rows, strict=True)))


def judge(rows, **options):
    """Each series' verdicts, by node if there is one channel, and else by node and channel."""
    detector = Detector(**options)
    one_channel = len({row[2] for row in rows}) == 1
    found = defaultdict(list)
    for verdict in feed(detector, rows) + detector.finish():
        found[verdict.node if one_channel else (verdict.node, verdict.channel)].append(verdict)
    return found


def steps_with(label, verdicts):
    return [round((verdict.time - START) / PERIOD) for verdict in verdicts if verdict.label == label]


def errors(found):
    return {key: steps for key, verdicts in found.items() if (steps := steps_with("error", verdicts))}


def facts(verdicts):
    return [(v.time, v.node, v.channel, v.label, v.kind, v.score, repr(v.estimate), v.reason) for v in verdicts]
