"""Runs the real detector over a recording, and keeps what its judge was asked along with the right answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from motejury_node.detector import Detector
from motejury_node.detector.judge import Judge
from motejury_simulator.scoring import Judged, score, scored_mask
from motejury_simulator.worlds import Recording, Truth, random_recording

_MOST_PER_KIND_OF_ROW = 1200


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
    """A fault's first readings decide whether it is caught at all, and its thousandth adds little."""
    faulty = recording.truth == Truth.ERROR
    age = _ages(faulty)
    weight: NDArray[np.float64] = np.where(
        faulty, np.where(age <= 2, 2.0, np.minimum(1.0, 80 / np.maximum(age, 1))), 1.0
    )
    return np.where(recording.truth == Truth.EVENT, 2.0, weight)


def collect(model: dict[str, Any], seed: int) -> tuple[Examples, dict[str, float]]:
    """The examples, and the figures that the model reached while they were gathered."""
    recording, judge = random_recording(seed), Judge(model)
    cases = judge.cases = []
    detector, judged = Detector(recording.places, judge=judge), Judged(recording)
    for chunk in recording.chunks():
        judged.add(detector.replay(*chunk))
    judged.add(detector.finish())
    figures = score(recording, judged) | {"judged": len(cases) / detector.counts.readings}
    if not cases:
        return Examples(np.empty((0, 0), np.float32), np.empty(0, np.int8), np.empty(0, np.float32)), figures

    nodes, channels, times, evidence = zip(*cases, strict=True)
    at = recording.locate(times, nodes, channels)
    truth, weight = recording.truth[at], _importance(recording)[at]
    # The readings just after a fault are not scored, but the judge must learn that the fault is over.
    known = scored_mask(recording)[at] | (truth == Truth.NORMAL)
    # Sampled, so that no one recording fills the lesson.
    crowd = np.bincount(truth, weight * known, len(Truth))[truth]
    chance = np.minimum(1.0, weight * _MOST_PER_KIND_OF_ROW / np.maximum(crowd, 1.0))
    kept = np.flatnonzero(known & (np.random.default_rng(seed).random(len(truth)) < chance))
    rows = np.array([evidence[row] for row in kept]).clip(-1e6, 1e6).astype(np.float32)
    return Examples(rows, truth[kept], (weight / chance)[kept].astype(np.float32)), figures
