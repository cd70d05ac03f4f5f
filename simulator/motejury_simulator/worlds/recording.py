"""A network's readings on a grid of steps, with the truth about each."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from motejury_node.detector.records import Place


class Truth(IntEnum):
    NORMAL = 0
    ERROR = 1
    EVENT = 2
    FRINGE = 3  # an event's edge: any label but `error` is right
    IGNORE = 4  # a fault too faint to count, such as the start of a drift


KINDS = ("", "spike", "stuck", "offset", "drift", "noise", "range")


@dataclass(frozen=True)
class Episode:
    """One planted fault or event. `shape` is finer than a verdict's kind; steps run from `start` up to `stop`."""

    truth: Truth
    shape: str
    nodes: tuple[int, ...]
    channels: tuple[int, ...]
    start: int
    stop: int


@dataclass
class Recording:
    """Arrays are indexed [channel, step, node], and `times` [step, node]. NaN marks a reading that is missing.

    `clean` is what a sound sensor would have read, events included. `kind` indexes KINDS.
    """

    nodes: list[str]
    channels: list[str]
    places: dict[str, Place]
    period: float
    times: NDArray[np.float64]
    values: NDArray[np.float64]
    clean: NDArray[np.float64]
    truth: NDArray[np.int8]
    kind: NDArray[np.int8]
    episodes: list[Episode] = field(default_factory=list)
