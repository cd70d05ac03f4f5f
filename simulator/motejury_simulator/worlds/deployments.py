"""How sound networks differ from a tidy one: twin sensors, a node out of place, snow, mixed units, odd names.

Each changes a recording in which nothing is planted yet.
"""

import numpy as np
from numpy.random import Generator

from motejury_node.detector.kernel import traits
from motejury_simulator.worlds.choices import between, either_sign, pick
from motejury_simulator.worlds.recording import Floats, Recording
from motejury_simulator.worlds.sampling import DECIMALS, quantised
from motejury_simulator.worlds.signals import lagging, pulse
from motejury_simulator.worlds.survey import Survey

_FIXED_SCALE = traits.SATURATES | traits.RESTS


def vary(rng: Generator, recording: Recording) -> None:
    """Draw which of them this network has."""
    survey, nodes = Survey(recording), len(recording.nodes)
    for channel in range(len(recording.channels)):
        if nodes > 1 and rng.random() < 0.15:
            for node in rng.integers(nodes, size=1 + nodes // 6).tolist():
                _misplace(rng, survey, channel, node)
        if rng.random() < 0.15:
            _snow_in(rng, survey, channel)
        if rng.random() < 0.05:
            _hunt(rng, survey, channel)
        if rng.random() < 0.3:
            _go_quiet(rng, survey, channel)
        if rng.random() < 0.25:
            _coarsen(rng, survey, channel)
        if nodes > 1 and rng.random() < 0.08:
            _change_unit(rng, survey, channel, int(rng.integers(nodes)))
        if rng.random() < 0.3:
            _blip(rng, survey, channel)
        if rng.random() < 0.15:
            _recalibrate(rng, survey, channel)
    if rng.random() < 0.2:  # a long outage, of one node or of all
        first = int(rng.integers(recording.steps))
        lost = slice(None) if rng.random() < 0.5 else int(rng.integers(nodes))
        recording.clean[:, first : first + int(between(rng, 20, max(recording.steps / 3, 21))), lost] = np.nan
    recording.values = recording.clean.copy()


def make_twins(rng: Generator, recording: Recording) -> None:
    """Put every sensor in the first one's box."""
    survey = Survey(recording)
    recording.times[:] = recording.times[:, :1]
    recording.truth[:], recording.kind[:] = recording.truth[..., :1], 0
    for channel, clean in enumerate(recording.clean):
        scale, truth = survey.scale(channel, 0), clean[:, :1].copy()
        if not scale.turn and not np.isnan(truth).all():
            shape = clean.shape
            centre = 0.0 if scale.flags & traits.HAS_ZERO and not scale.flags & traits.UNIFORM else np.nanmedian(truth)
            moves = (truth - centre) * (1 + between(rng, 0.005, 0.1) * rng.standard_normal(shape[1]))
            noise = between(rng, 0.1, 0.8) * scale.step * rng.standard_normal(shape) * (truth != 0)
            clean[:] = quantised(centre + moves + noise, scale.resolution).clip(scale.low, scale.high)
    recording.values = recording.clean.copy()


def rename(rng: Generator, recording: Recording) -> None:
    """Once all is planted: some names say nothing, and a few mislead."""
    for channel in range(len(recording.channels)):
        chance = rng.random()
        if chance < 0.17 and "direction" not in recording.channels[channel]:
            word = pick(rng, ("pressure", "temperature", "level", "humidity")) if chance < 0.015 else "input"
            recording.channels[channel] = f"{word}_{channel}"


def _filled(series: Floats) -> Floats:
    known = np.flatnonzero(~np.isnan(series))
    return np.asarray(np.interp(np.arange(len(series)), known, series[known])) if len(known) else series


def _misplace(rng: Generator, survey: Survey, channel: int, node: int) -> None:
    """A node in a boiler, a cellar or the garden: another level, another swing, and at times other weather."""
    scale, series = survey.scale(channel, node), survey.recording.clean[channel, :, node]
    if scale.turn or np.isnan(series).all():
        return
    moved = np.where(
        np.isnan(series), np.nan, _filled(series)[:: pick(rng, (1, -1)) if scale.flags & traits.THERMOMETER else 1]
    )
    centre = np.nanmedian(series)
    if scale.flags & traits.UNIFORM:  # higher up
        moved = moved - scale.swing * between(rng, 1, 60)
    elif scale.flags & traits.HAS_ZERO:
        moved = moved * between(rng, 0.1, 10)
    else:
        shift = scale.swing * between(rng, 1, 6 if scale.flags & _FIXED_SCALE else 60) * either_sign(rng)
        moved = centre + (moved - centre) * between(rng, 0.15, 8) + shift
    series[:] = quantised(moved, scale.resolution).clip(scale.low, scale.high)


def _snow_in(rng: Generator, survey: Survey, channel: int) -> None:
    """For a long while some nodes feel next to nothing of the weather, as under snow or ice or in an empty flat."""
    recording = survey.recording
    first, length = rng.integers(recording.steps), between(rng, 100, 3000)
    for node in np.flatnonzero(rng.random(len(recording.nodes)) < rng.uniform(0.2, 1)).tolist():
        scale, series = survey.scale(channel, node), recording.clean[channel, :, node]
        if scale.flags & (traits.UNIFORM | traits.SWITCHES | traits.BURSTS) or scale.turn or np.isnan(series).all():
            continue
        fall = between(rng, 6, 60)
        cover = pulse(np.arange(len(series)) - first - rng.uniform(0, 50), fall, length, between(rng, 4, 60))
        beneath = lagging(_filled(series).astype(np.float32), between(rng, 50, 1500)).astype(float)
        beneath = beneath[first] + (beneath - beneath[first]) * between(rng, 0.05, 1)
        beneath += scale.resolution * between(rng, 0.25, 0.7) * rng.standard_normal(len(series))
        series += quantised(cover * (beneath - series), scale.resolution)
        series[:] = series.round(DECIMALS).clip(scale.low, scale.high)


def _spells(rng: Generator, steps: int, pause: float) -> list[slice]:
    starts = rng.integers(steps, size=rng.poisson(steps / pause)).tolist()
    return [slice(first, first + int(between(rng, 15, 0.6 * pause))) for first in starts]


def _go_quiet(rng: Generator, survey: Survey, channel: int) -> None:
    """When everyone is asleep or away, a room settles, and a coarse sensor there repeats itself for long."""
    pause = between(rng, 150, 1200)
    for node in range(len(survey.recording.nodes)):
        scale, series = survey.scale(channel, node), survey.recording.clean[channel, :, node]
        if scale.flags & (traits.UNIFORM | traits.SWITCHES) or scale.turn or scale.spread < 0.5 * scale.swing:
            continue
        for spell in _spells(rng, len(series), pause):
            part = series[spell]
            age = np.arange(len(part))
            depth = -np.expm1(-age / between(rng, 2, 10)) * -np.expm1((age - len(part)) / between(rng, 3, 20))
            depth = np.minimum(1.1 * depth, 1 - between(rng, 0.03, 0.3))
            part += quantised(depth * (_filled(part)[0] - part), scale.resolution)
        series[:] = series.round(DECIMALS).clip(scale.low, scale.high)


def _hunt(rng: Generator, survey: Survey, channel: int) -> None:
    """While an air conditioner is on, its thermostat saws up and down."""
    pause = between(rng, 100, 500)
    for node in np.flatnonzero(rng.random(len(survey.recording.nodes)) < 0.5).tolist():
        scale, series = survey.scale(channel, node), survey.recording.clean[channel, :, node]
        if not scale.flags & traits.INERT:
            continue
        cycle, size = between(rng, 6, 25), scale.swing * between(rng, 0.15, 0.8)
        for spell in _spells(rng, len(series), pause):
            turns = np.cumsum(rng.normal(1, 0.15, len(series[spell]))) / cycle
            series[spell] += quantised(size * np.sin(2 * np.pi * turns) * (turns < turns[-1] // 1), scale.resolution)
        series[:] = series.round(DECIMALS).clip(scale.low, scale.high)


def _recalibrate(rng: Generator, survey: Survey, channel: int) -> None:
    """Now and then a probe is cleaned or swapped, and reads a little differently from then on."""
    recording = survey.recording
    for node in range(len(recording.nodes)):
        scale, series = survey.scale(channel, node), recording.clean[channel, :, node]
        if scale.flags & traits.RESTS or scale.turn:
            continue
        for first in rng.integers(recording.steps, size=rng.poisson(recording.steps / 1500)).tolist():
            series[first:] += quantised(
                np.array(rng.normal(0, 0.18 * scale.swing * survey.shortness)), scale.resolution
            )
            series[first : first + pick(rng, (0, 1, 3, 8))] = np.nan
        series[:] = series.round(DECIMALS).clip(scale.low, scale.high)


def _blip(rng: Generator, survey: Survey, channel: int) -> None:
    """Radio bursts or a passer-by move a reading or two, by too little to matter."""
    recording, rate = survey.recording, between(rng, 0.0005, 0.02)
    for node in range(len(recording.nodes)):
        scale, series = survey.scale(channel, node), recording.clean[channel, :, node]
        if not scale.flags & traits.RESTS and not scale.turn:
            sizes = rng.uniform(-0.1, 0.19, len(series)) * (rng.random(len(series)) < rate) * survey.shortness
            series[:] = (
                (series + quantised(scale.swing * sizes, scale.resolution)).round(DECIMALS).clip(scale.low, scale.high)
            )


def _coarsen(rng: Generator, survey: Survey, channel: int) -> None:
    scale = survey.scale(channel, 0)
    resolution = min(scale.step * between(rng, 1, 12), 0.7 * scale.swing)
    if resolution > 2 * scale.resolution and not scale.turn:
        clean = survey.recording.clean[channel]
        clean[:] = quantised(clean, resolution).clip(scale.low, scale.high)


def _change_unit(rng: Generator, survey: Survey, channel: int, node: int) -> None:
    scale = survey.scale(channel, node)
    if not scale.turn and not scale.flags & traits.SATURATES and scale.high == np.inf:
        units = (
            ((1.8, 32), (1, 273.15), (100, 0)) if scale.flags & traits.THERMOMETER else ((0.03, 0), (100, 0), (1000, 0))
        )
        gain, offset = pick(rng, units)
        series = survey.recording.clean[channel, :, node]
        series[:] = (series * gain + offset).round(DECIMALS)
