"""Runs the real detector over a recording, and keeps what its judge was shown along with the right answers."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from motejury_node.detector import Detector, Settings
from motejury_node.detector.kernel.estimates import CANDIDATES
from motejury_node.detector.kernel.figures import FIGURES, figure_names
from motejury_node.detector.kernel.judge import Model
from motejury_node.detector.quantities import guess_quantity
from motejury_simulator.training.answers import FINDINGS, KIND_WEIGHT, Mask, find_answers
from motejury_simulator.worlds import Recording

Halves = NDArray[np.float16]

# The columns that follow those of `find_answers`.
ESTIMATE_WEIGHT, MISSES = 8, 9
DOUBTED = 0.4  # a score


@dataclass(frozen=True)
class Examples:
    """One series after another, each in time order."""

    figures: Halves
    answers: Halves
    is_blunder: Mask  # where the judge began to doubt a sound sensor

    @staticmethod
    def joined(parts: list["Examples"]) -> "Examples":
        return Examples(*(np.concatenate([getattr(each, field.name) for each in parts]) for field in fields(Examples)))


def collect(recording: Recording, model: Model, sensitivity: float) -> Examples:
    detector = Detector(recording.places, Settings(sensitivity), model)
    lessons = detector.start_lessons()
    for chunk in recording.chunks():
        detector.replay(*chunk)
    detector.finish()
    verdicts = lessons.verdicts
    at = recording.locate([v.time for v in verdicts], [v.node for v in verdicts], [v.channel for v in verdicts])
    order = np.lexsort((at[1], at[2], at[0]))
    figures = np.frombuffer(lessons.figures).reshape(-1, FIGURES)
    resting, run = (figures[:, figure_names().index(name)] for name in ("resting", "run"))
    answers = find_answers(recording, at, resting > 0, np.expm1(run))

    # What each candidate estimate would miss by, in shares of the damage.
    clean = recording.clean[at]
    misses = np.frombuffer(lessons.corrections).reshape(-1, CANDIDATES) + (np.array(lessons.bases) - clean)[:, None]
    turn = np.array([guess_quantity(name).turn for name in recording.channels])[at[0]]
    damage = np.abs(np.array(lessons.bases) - clean) + np.median(np.abs(misses), axis=1) + 1e-12
    estimate_weight = answers[:, KIND_WEIGHT] * (turn == 0)
    answers = np.column_stack([answers, estimate_weight, (misses / damage[:, None]).clip(-30, 30)])
    is_doubted = np.array([verdict.score for verdict in verdicts]) > DOUBTED
    is_blunder = (is_doubted & (answers[:, FINDINGS] > 0) & (recording.values[at] == clean))[order]
    is_blunder[1:] &= ~is_doubted[order][:-1]
    return Examples(figures.astype(np.float16)[order], answers.astype(np.float16)[order], is_blunder)
