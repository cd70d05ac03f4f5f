"""Things that really happen: they change `clean` as well as `values`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from motejury_node.detector.kernel import traits
from motejury_simulator.worlds.choices import between, either_sign, pick, require_known
from motejury_simulator.worlds.recording import Episode, Floats, Indices, Recording, Truth
from motejury_simulator.worlds.sampling import DECIMALS, quantised
from motejury_simulator.worlds.signals import gusts, pulse, wander
from motejury_simulator.worlds.survey import Scale, Survey

WEIGHTS = {"local": 3.0, "slow": 1.0, "network": 1.0, "front": 1.0, "plume": 1.0, "lone": 1.0}
USUAL_EVENT_SHAPES = tuple(WEIGHTS)
WEIGHTS |= {"smoke": 2.0, "wave": 0.7, "dimming": 3.0}
EVENT_SHAPES = tuple(WEIGHTS)
NETWORK_WIDE = ("network", "front", "wave", "dimming")
ROUNDED = ("slow", "plume", "wave", "dimming")
CORE, EDGE = 0.5, 0.01  # shares of the full effect
BLOCK_NODES = 500


def plant_events(
    recording: Recording, seed: int = 0, *, count: int | None = None, shapes: Sequence[str] = USUAL_EVENT_SHAPES
) -> list[Episode]:
    """Plant events at random: by default about one for every 400 steps and 40 nodes."""
    require_known("event shape", shapes, EVENT_SHAPES)
    rng, survey = np.random.default_rng([seed, 4]), Survey(recording)
    if count is None:
        count = math.ceil(recording.steps / 400 / survey.wide_share)
    weights = [WEIGHTS[shape] * (survey.wide_share if shape in NETWORK_WIDE else 1) for shape in shapes]
    planted = (plant_random_event(survey, rng, pick(rng, shapes, weights)) for _ in range(count if shapes else 0))
    return [episode for episode in planted if episode]


def plant_random_event(survey: Survey, rng: Generator, shape: str) -> Episode | None:
    """None if the series drawn has no room for an event after its warm-up."""
    recording = survey.recording
    node, lead = int(rng.integers(len(recording.nodes))), int(rng.integers(len(recording.channels)))
    earliest = int(survey.ready[lead, node]) + 10
    if earliest >= recording.steps - 10:
        return None
    start = int(rng.integers(earliest, recording.steps - 10))
    length = int(between(rng, 30, 250) if shape in ("slow", "plume") else between(rng, 6, 100))
    scale = survey.scale(lead, node)
    if not _suits(shape, scale):
        return None
    if shape in ("smoke", "dimming"):
        length = int(between(rng, 12, 500))
    if shape == "dimming":
        length = max(int(between(rng, 1200, 12_000) / recording.period), 6)
    smallest = max(
        6 * survey.step_near(lead, node, start), (2.5 if shape == "slow" else 1) * scale.spread, 0.4 * scale.swing
    )
    size = between(rng, smallest, max(2 * smallest, 5 * scale.swing)) * either_sign(rng)
    if shape == "smoke":
        size = max(smallest, scale.swing * between(rng, 4, 50))
    elif scale.flags & traits.BURSTS and scale.low == 0:
        size = abs(size)
    others = [c for c in range(len(recording.channels)) if c != lead and (shape == "lone" or rng.random() < 0.4)]
    others = [other for other in others if _suits(shape, survey.scale(other, node))]
    radius = _radius(survey, node, int(between(rng, 2, 14)))
    return _plant(survey, rng, _Plan(shape, node, start, length, size, radius, [lead, *others]), at_random=True)


def _suits(shape: str, scale: Scale) -> bool:
    if scale.turn or scale.flags & traits.SWITCHES:
        return shape == "dimming" and not scale.turn and not scale.flags & (traits.BURSTS | traits.HOLDS)
    if scale.flags & traits.UNIFORM:
        return shape not in ("lone", "smoke", "dimming")
    return shape != "dimming" and (shape != "smoke" or scale.flags & (traits.BURSTS | traits.HAS_ZERO) != 0)


def plant_event(
    recording: Recording,
    shape: str,
    node: int,
    start: int,
    length: int,
    *,
    size: float | None = None,
    radius: float | None = None,
    channels: Sequence[int] | None = None,
    seed: int = 0,
) -> Episode:
    """Plant one event around `node`. `size` is in the unit of the first of `channels`, and blatant by default."""
    require_known("event shape", [shape], EVENT_SHAPES)
    survey = Survey(recording)
    chosen = list(channels or range(len(recording.channels)))
    survey.require_inside(node, chosen, start, length)
    if size is None:
        scale = survey.scale(chosen[0], node)
        size = max(40 * scale.step, 8 * scale.spread, 2 * scale.swing)
    plan = _Plan(shape, node, start, length, size, radius or _radius(survey, node, 6), chosen)
    return _plant(survey, np.random.default_rng([seed, 5]), plan, at_random=False)


@dataclass(frozen=True)
class _Plan:
    shape: str
    node: int
    start: int
    length: int
    size: float
    radius: float
    channels: list[int]


class _Course:
    """How an event unfolds: the share of its full effect at each node and moment."""

    def __init__(self, survey: Survey, rng: Generator, plan: _Plan, at_random: bool) -> None:
        self._recording = survey.recording
        shape, length, site = plan.shape, plan.length, survey.site
        self._rise = between(rng, 0.2 if shape == "network" else 0.6, max(length / 8, 1)) if at_random else 0.7
        self._decay = self._rise * between(rng, 1, 4)
        if shape == "lone":
            self._rise = between(rng, 1.5, max(length / 3, 2))
            self._decay = self._rise * between(rng, 1.5, 4)
        self._rounded = shape in ROUNDED or (at_random and shape not in ("lone", "smoke") and rng.random() < 0.25)
        self._hold, self._shape = float(length), shape

        heading = rng.uniform(0, 2 * np.pi)
        distance = site.distances(plan.node) / plan.radius
        if shape == "lone":
            self.nodes = np.array([plan.node])
        else:
            reach = np.inf if shape in NETWORK_WIDE else 6.0 if shape == "plume" else 2.6
            self.nodes = np.flatnonzero(distance < reach)
        offsets = (site.points[self.nodes] - site.points[plan.node]) / plan.radius
        along, across = offsets @ (np.cos(heading), np.sin(heading)), offsets @ (-np.sin(heading), np.cos(heading))
        distance = distance[self.nodes]

        if shape in NETWORK_WIDE:
            self._strength, self._delay = np.ones(len(along)), np.zeros(len(along))
            if shape != "network":
                crossing = min(between(rng, 1, 6) * math.sqrt(len(along)) / 2, length)
                self._delay = (along - along.min()) / (np.ptp(along) or 1) * crossing
        elif shape == "plume":
            downwind = np.maximum(along, 0)
            self._strength = 0.5 ** ((across / (1 + 0.1 * downwind)) ** 2 + (along / np.where(along > 0, 2.2, 1)) ** 2)
            self._delay = downwind * length * rng.uniform(0.05, 0.25)
        else:
            self._strength = 0.5 ** (distance ** (rng.uniform(2, 6) if at_random else 4))
            self._delay = distance * (between(rng, 0.05, 3) if at_random and rng.random() < 0.5 else 0)
        self._gain = np.exp(rng.normal(0, rng.uniform(0.02, 0.25) if at_random else 0.03, len(along)))
        if shape == "smoke":  # one valley fills, and the next gets a whiff hours later
            self._strength = np.minimum(self._strength * np.exp(rng.normal(0, rng.uniform(0.3, 1), len(along))), 4)
            self._delay = rng.exponential(between(rng, 0.3, 1 + length / 6), len(along))
        self.witnessed = np.count_nonzero(self._strength >= CORE) > 1
        if not self.witnessed:  # on one node, a step that holds is a fault
            self._rise = max(self._rise, 1.5)

        tail = 0 if self._rounded else 6 * self._decay
        # By the clock, since a real node's bursts of readings put its steps out of line with the others'.
        self._onset = float(np.median(self._recording.times[plan.start, self.nodes]))
        ends = self._onset + (length + self._delay + tail) * self._recording.period
        self.span = slice(plan.start, max(int(self._recording.steps_before(ends, self.nodes).max()), plan.start + 1))
        self._flicker = between(rng, 0.003, 0.15 if shape in ("plume", "lone") else 0.04) if at_random else 0.0
        self._raggedness = rng.uniform(0.15, 0.8) if shape == "smoke" else 0.0
        self._sharpness = rng.uniform(0.5, 1.5) if shape == "dimming" else 1.0
        self._rng = rng

    def at(self, block: slice) -> tuple[Floats, Floats]:
        """The smooth share of the effect, and the share as sensed, both indexed [step, node]."""
        times = self._recording.times[self.span, self.nodes[block]]
        age = (times - self._onset) / self._recording.period + 0.9 - self._delay[block]
        if self._rounded:
            share = np.sin(np.pi * np.clip(age / self._hold, 0, 1)) ** 2
        else:
            share = pulse(age, self._rise, self._hold, self._decay)
        share *= self._strength[block]
        if self._shape == "wave":  # a crest, then a trough
            return share, 1.5 * np.sqrt(share) * np.sin(2 * np.pi * age / self._hold) * self._gain[block]
        if self._shape == "dimming":
            share = np.clip(1 - np.abs(2 * age / self._hold - 1), 0, 1) ** self._sharpness
            return share, share
        if self._raggedness:
            share *= gusts(self._rng, share.shape[1], len(share), between(self._rng, 1, 10), self._raggedness).T
        flicker = wander(self._rng, share.shape[1], len(share), 4).T
        return share, share * self._gain[block] * (1 + self._flicker * flicker)


def _radius(survey: Survey, node: int, neighbours: int) -> float:
    """One that puts about so many neighbours in the core."""
    farthest = survey.site.distances(node, survey.site.nearest(node, neighbours)).max(initial=0)
    return 1.2 * float(farthest) or survey.site.spacing


def _plant(survey: Survey, rng: Generator, plan: _Plan, at_random: bool) -> Episode:
    recording, course = survey.recording, _Course(survey, rng, plan, at_random)
    lead = survey.scale(plan.channels[0], plan.node)
    in_core = np.zeros(len(course.nodes), bool)
    for channel in plan.channels:
        scale, size = survey.scale(channel, plan.node), plan.size
        if channel != plan.channels[0]:
            size *= min(scale.step / lead.step, 2 * scale.swing / lead.swing) * rng.uniform(0.5, 1.2) * either_sign(rng)
        for first in range(0, len(course.nodes), BLOCK_NODES):
            block = slice(first, first + BLOCK_NODES)
            nodes = course.nodes[block]
            share, sensed = course.at(block)
            if at_random:
                warming = survey.ready[channel, nodes] > plan.start
                share[:, warming] = sensed[:, warming] = 0
            effect = size * sensed
            if plan.shape == "dimming":
                effect = (
                    -min(rng.uniform(0.9, 1.1), 1)
                    * sensed
                    * np.nan_to_num(recording.clean[channel][course.span, nodes])
                )
            change = _shift(recording, channel, course.span, nodes, quantised(effect, scale.resolution), scale)
            core = (share >= CORE) & (np.abs(change) >= min(4 * scale.step, abs(size) / 3)) & course.witnessed
            if plan.shape == "dimming":
                # Until the light comes back, it could as well be dusk.
                is_lifting = np.diff(share, axis=0, prepend=0) < 0
                core = (share >= CORE) & is_lifting & (np.abs(change) > 0.3 * scale.swing) & course.witnessed
            elif plan.shape == "smoke":
                core = (change > 4 * scale.swing) & (np.count_nonzero(change > 1.5 * scale.swing, axis=1) > 1)[:, None]
            truth = recording.truth[channel][course.span, nodes]
            touched = (share >= EDGE) | (np.abs(change) > scale.step)
            truth[(truth == Truth.NORMAL) & touched & ~np.isnan(change)] = Truth.FRINGE
            truth[(truth == Truth.FRINGE) & core] = Truth.EVENT
            recording.truth[channel][course.span, nodes] = truth
            in_core[block] |= core.any(axis=0)
    episode = Episode(
        Truth.EVENT if in_core.any() else Truth.FRINGE,
        plan.shape,
        tuple(course.nodes[in_core].tolist()) or (plan.node,),
        tuple(plan.channels),
        course.span.start,
        course.span.stop,
    )
    recording.episodes.append(episode)
    return episode


def _shift(recording: Recording, channel: int, span: slice, nodes: Indices, change: Floats, scale: Scale) -> Floats:
    """Move the readings, faulty ones aside, as far as a sensor can go, and return how far that was."""
    before = recording.clean[channel][span, nodes]
    after = (before + change).round(DECIMALS).clip(np.minimum(scale.low, before), np.maximum(scale.high, before))
    after = np.where(change == 0, before, after)
    recording.clean[channel][span, nodes] = after
    faulty = np.isin(recording.truth[channel][span, nodes], (Truth.ERROR, Truth.IGNORE))
    recording.values[channel][span, nodes] = np.where(faulty, recording.values[channel][span, nodes], after)
    return np.asarray(after - before)
