"""Real changes at one node alone: a thaw, a fire, a shower. They change `clean` too, and are never errors."""

import numpy as np
from numpy.random import Generator

from motejury_node.detector.kernel import traits
from motejury_simulator.worlds.choices import between, either_sign, pick, require_known
from motejury_simulator.worlds.recording import KINDS, Episode, Floats, Recording, Truth
from motejury_simulator.worlds.sampling import DECIMALS, quantised
from motejury_simulator.worlds.signals import gusts, lagging, pulse
from motejury_simulator.worlds.survey import Scale, Survey

LOCAL_SHAPES = ("pulse", "habit", "thaw", "fire", "ramp")
NEWS_FOR = 400  # steps after which a change that stays need no longer be told
NEW_HABIT = 2  # occurrences that are still news


def plant_local_changes(recording: Recording, seed: int = 0, *, share: float = 0.3) -> list[Episode]:
    """Plant a change or a habit on about this `share` of the nodes."""
    rng, survey = np.random.default_rng([seed, 9]), Survey(recording)
    planted = []
    for node in np.flatnonzero(rng.random(len(recording.nodes)) < share).tolist():
        channels = [c for c in rng.permutation(len(recording.channels)).tolist() if _can_change(survey.scale(c, node))]
        if not channels or (earliest := int(survey.ready[channels[0], node])) >= recording.steps - 10:
            continue
        shape = pick(rng, LOCAL_SHAPES, (3, 3, 1.3, 1, 0.7))
        start = int(rng.integers(earliest * (shape != "habit" or rng.random() < 0.5), recording.steps - 10))
        swings = between(rng, 1.5, 25 if shape in ("pulse", "habit") else 120)
        channels = [channels[0], *(channel for channel in channels[1:] if rng.random() < 0.5)]
        planted.append(_plant(survey, rng, shape, node, start, swings, channels))
    return planted


def plant_local_change(
    recording: Recording, shape: str, node: int, start: int, *, swings: float = 15.0, channel: int = 0, seed: int = 0
) -> Episode:
    """Plant one, of so many standard deviations of its series."""
    require_known("local change", [shape], LOCAL_SHAPES)
    survey = Survey(recording)
    survey.require_inside(node, [channel], start, 1)
    return _plant(survey, np.random.default_rng([seed, 10]), shape, node, start, swings, [channel])


def _can_change(scale: Scale) -> bool:
    return not (scale.flags & (traits.UNIFORM | traits.SWITCHES) or scale.turn)


def _course(rng: Generator, shape: str, steps: int, period: float, flags: int) -> tuple[Floats, int]:
    """The share of the full change at each step from the start, and for how many steps it is news."""
    age: Floats = np.arange(steps, dtype=np.float64) + rng.uniform(0.05, 1)
    is_quick = flags & (traits.BURSTS | traits.LEAPS)
    if shape == "thaw":
        rise = between(rng, 2.5, 300)
        course = pulse(
            age, rise, steps if rng.random() < 0.6 else rise * between(rng, 1, 6), max(rise * between(rng, 0.1, 1), 2)
        )
    elif shape in ("fire", "ramp"):
        rise = between(rng, 4, 150) if shape == "fire" else between(rng, 10, 600)
        course = np.minimum(age / rise, 1) ** (rng.uniform(1.5, 4) if shape == "fire" else 1)
        course *= np.exp(-np.maximum(age - rise * between(rng, 1, 10), 0) / max(rise * between(rng, 0.3, 3), 3))
    else:
        rise = max(between(rng, 10 if is_quick else 60, 7200) / period, 0.2 if is_quick else 0.9)
        rise = min(rise, between(rng, 0.3 if is_quick and period > 200 else 1, 80))
        # What comes within a reading and then stands level is a fault, so what comes that fast never stands level.
        hold = max(rise * between(rng, 0.7, 3 if rise < 1.2 else 12), 1)
        decay = max(rise, 1.5 * (flags & traits.LEAPS > 0)) * between(rng, 0.8, 10)
        decay = max(decay, 0.4 if flags & traits.BURSTS else 1.3)
        one = pulse(age[: int(hold + 8 * decay) + 20], rise, hold, decay)
        if is_quick and rng.random() < 0.6:  # the walls go on giving off what they took up
            one += rng.uniform(0.2, 1.5) * pulse(age[: len(one)], between(rng, 1, 5), between(rng, 2, 10), decay)
        pause = max(len(one) * between(rng, 0.5, 3), between(rng, 40, 500))
        starts = np.cumsum([0, *rng.exponential(pause, int(steps / pause) if shape == "habit" else 0) + hold])
        starts = starts[starts < steps].astype(int)
        course = np.zeros(steps)
        for first in starts:
            course[first : first + len(one)] += one[: steps - first] / one.max() * rng.uniform(0.5 if first else 1, 1)
        if len(starts) > NEW_HABIT:
            return course * _flicker(rng, steps, flags), int(starts[NEW_HABIT])
    if rng.random() < 0.4:  # the sensor has mass too
        course = lagging(np.r_[0, course].astype(np.float32), between(rng, 0.3, 1 + rise / 3))[1:].astype(float)
    return course * _flicker(rng, steps, flags), NEWS_FOR


def _flicker(rng: Generator, steps: int, flags: int) -> Floats:
    depth = between(rng, 0.1, 0.8) if flags & traits.BURSTS else pick(rng, (0, 0, between(rng, 0.01, 0.2)))
    return np.ravel(gusts(rng, 1, steps, between(rng, 0.7 if flags & traits.BURSTS else 2, 20), depth)).astype(float)


def _plant(
    survey: Survey, rng: Generator, shape: str, node: int, start: int, swings: float, channels: list[int]
) -> Episode:
    recording = survey.recording
    course, news = _course(rng, shape, recording.steps - start, recording.period, survey.scale(channels[0], node).flags)
    age = np.arange(len(course))
    for channel in channels:
        scale, before = survey.scale(channel, node), recording.clean[channel, start:, node].copy()
        if channel != channels[0]:
            if not scale.flags & traits.BURSTS:
                course = lagging(np.r_[0, course].astype(np.float32), between(rng, 0.7, 6))[1:].astype(float)
            swings = between(rng, 0.7, max(swings, 1))
        only_rises = scale.flags & (traits.HAS_ZERO | traits.LEAPS) and (scale.low == 0 or shape in ("pulse", "habit"))
        way = 1.0 if only_rises or shape == "fire" or rng.random() < 0.3 else either_sign(rng)
        change = way * max(swings * scale.swing, 10 * scale.step) * course
        if shape == "thaw" and rng.random() < 0.5 and not np.isnan(before[:30]).all():
            # Its own cycle stops, as when a compressor does.
            stopped = -np.expm1(-age / between(rng, 1, 5)) * (course >= 0.9 * np.maximum.accumulate(course))
            stopped = lagging(stopped.astype(np.float32), 1.5)
            change += stopped * np.nan_to_num(before[~np.isnan(before)][0] - before) * rng.uniform(0.85, 1)
        after = (before + quantised(change, scale.resolution)).round(DECIMALS).clip(scale.low, scale.high)
        recording.clean[channel, start:, node] = recording.values[channel, start:, node] = after
        size, truth = np.abs(after - before), recording.truth[channel, start:, node]
        is_told = (age < 3 * news) | (shape != "habit")
        truth[(size > max(0.5 * scale.swing, 2 * scale.step)) & (truth == Truth.NORMAL) & is_told] = Truth.FRINGE
        is_large = size > max(2.5 * scale.swing, 3 * scale.spread, 10 * scale.step, 1.5 * scale.peak_step)
        recording.kind[channel, start:, node][is_large & (age < news) & (truth == Truth.FRINGE)] = KINDS.index("local")
    stop = start + 1 + int(np.flatnonzero(course >= 0.01 * course.max())[-1])
    episode = Episode(Truth.FRINGE, shape, (node,), tuple(channels), start, stop)
    recording.episodes.append(episode)
    return episode
