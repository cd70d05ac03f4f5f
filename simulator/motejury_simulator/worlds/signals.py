"""Random signals. Time is the last axis, and is counted in steps."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from motejury_simulator.worlds.recording import Floats

Signal = NDArray[np.float32]
MODES = 24


def _accumulate(signal: Signal, keep: Signal) -> Signal:
    """y[t] = keep * y[t - 1] + x[t], in place, in a logarithmic number of passes."""
    shift = 1
    while shift < signal.shape[-1] and keep.max() > 1e-4:
        signal[..., shift:] += keep * signal[..., :-shift]
        keep, shift = keep * keep, shift * 2
    return signal


def _kept(memory: float | Floats) -> Signal:
    return np.exp(-1 / np.asarray(memory, np.float32))[..., None]


def lagging(signal: Signal, memory: float | Floats) -> Signal:
    """The signal as a body with thermal mass follows it. `memory` is one time constant, or one for each row."""
    keep = _kept(memory)
    pushes = signal * (1 - keep)
    pushes[..., 0] = signal[..., 0]
    return _accumulate(pushes, keep)


def wander(rng: Generator, rows: int, steps: int, memory: float, tails: float = 0.0) -> Signal:
    """Red noise of unit variance. With `tails` above zero, a few of its steps are far larger than the rest."""
    pushes = rng.standard_normal((rows, steps), np.float32)
    if tails:
        pushes *= np.exp(tails * (rng.standard_normal((rows, steps), np.float32).clip(max=2.5) - tails))
    keep = _kept(memory)
    pushes[:, 1:] *= np.sqrt(1 - keep * keep)
    return _accumulate(pushes, keep)


def gusts(rng: Generator, rows: int, steps: int, memory: float, depth: float) -> Signal:
    """A factor around one: calm spells and bursts of turbulence."""
    return np.asarray(np.exp(depth * wander(rng, rows, steps, memory).clip(max=2.5)))


def switching(rng: Generator, rows: int, steps: int, hold: float) -> Signal:
    """Levels that each hold for about `hold` steps, as doors, vents and gates do."""
    level = (rng.random((rows, steps)) < 1 / max(hold, 2)).astype(np.intp).cumsum(axis=1)
    levels = rng.standard_normal((rows, level.max() + 1), np.float32)
    return np.take_along_axis(levels, level, axis=1)


def pulse(age: Floats, rise: float, hold: float, decay: float) -> Floats:
    """The response to a source that comes on at age zero and goes off after `hold`."""
    return -np.expm1(-np.clip(age, 0, hold) / rise) * np.exp(-np.maximum(age - hold, 0) / decay)


class Patchwork:
    """Spreads MODES signals over the plane, so that nodes within about `reach` metres get much the same mix."""

    def __init__(self, rng: Generator, reach: float, signals: Signal) -> None:
        self._waves = rng.normal(0, 1 / reach, (2, MODES))
        self._phases = rng.uniform(0, 2 * np.pi, MODES)
        self._signals = signals

    def at(self, points: Floats) -> Signal:
        weights = np.sqrt(2 / MODES) * np.cos(points @ self._waves + self._phases)
        return np.asarray(weights.astype(np.float32) @ self._signals)
