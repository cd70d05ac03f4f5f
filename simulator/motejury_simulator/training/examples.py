"""Runs the real detector over a recording, and keeps what its judge was asked along with the right answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from motejury_node.detector import Detector, Settings
from motejury_node.detector.judge import Judge
from motejury_node.garbage import seldom_collecting_garbage
from motejury_simulator.scoring import Judged, score, scored_mask
from motejury_simulator.worlds import KINDS, Recording, Truth, random_recording

_MOST_OF_ONE_TRUTH = 4000


@dataclass
class Examples:
    evidence: NDArray[np.float32]
    truth: NDArray[np.int8]
    weight: NDArray[np.float32]

    @staticmethod
    def joined(parts: list["Examples"]) -> "Examples":
        parts = [part for part in parts if len(part.truth)]
        return Examples(
            np.concatenate([part.evidence for part in parts]),
            np.concatenate([part.truth for part in parts]),
            np.concatenate([part.weight for part in parts]),
        )


def _ages(marked: NDArray[np.bool_]) -> NDArray[np.int64]:
    """For each reading, how many marked ones in a row end with it."""
    total = np.cumsum(marked, axis=1)
    return total - np.maximum.accumulate(np.where(marked, 0, total), axis=1)


def _importance(recording: Recording) -> NDArray[np.float64]:
    """A short fault has few readings in which to be caught, and a long one's thousandth adds little."""
    faulty = recording.truth == Truth.ERROR
    age, left = _ages(faulty), _ages(faulty[:, ::-1])[:, ::-1]
    is_brief = (age + left <= 3) & (recording.kind == KINDS.index("spike"))
    weight = np.where(is_brief, 3.0, np.minimum(1.0, 60 / np.maximum(age, 1)))
    return np.where(faulty, weight, 1.0)


@seldom_collecting_garbage()
def collect(model: dict[str, Any], seed: int) -> tuple[Examples, dict[str, float]]:
    """The examples, and the figures that the model reached while they were gathered."""
    recording, judge = random_recording(seed), Judge(model)
    cases = judge.cases = []
    # A jumpy detector makes false starts, from which the judge learns to withdraw.
    settings = Settings(sensitivity=0.65 if seed % 3 == 0 else 0.5)
    detector, judged = Detector(recording.places, settings, judge), Judged(recording)
    for chunk in recording.chunks():
        judged.add(detector.replay(*chunk))
    judged.add(detector.finish())
    figures = score(recording, judged) | {"judged": len(cases) / detector.counts.readings}
    if not cases:
        return Examples(np.empty((0, 0), np.float32), np.empty(0, np.int8), np.empty(0, np.float32)), figures

    nodes, channels, times, odds, evidence = zip(*cases, strict=True)
    at = recording.locate(times, nodes, channels)
    truth, weight = recording.truth[at], _importance(recording)[at]
    # The readings just after a fault are not scored, but the judge must learn that the fault is over.
    known = scored_mask(recording)[at] | (truth == Truth.NORMAL)
    # No one recording may fill the lesson, and what the judge already gets right is sampled thinly.
    weight *= np.minimum(1.0, _MOST_OF_ONE_TRUTH / np.maximum(np.bincount(truth, weight * known), 1.0))[truth]
    mistake = np.abs((truth == Truth.ERROR) - 1 / (1 + np.exp(-np.array(odds))))
    chance = np.minimum(1.0, weight * (0.12 + 2 * mistake + 0.2 * (truth == Truth.EVENT)))
    kept = np.flatnonzero(known & (np.random.default_rng(seed).random(len(truth)) < chance))
    rows = np.array([evidence[row] for row in kept]).clip(-1e6, 1e6).astype(np.float32)
    return Examples(rows, truth[kept], (weight / chance)[kept].astype(np.float32)), figures
