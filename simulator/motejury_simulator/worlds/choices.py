"""Draws and checks shared by everything that builds a world."""

import math
from bisect import bisect
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from motejury_node.errors import UserError
from motejury_simulator.worlds.recording import Floats

Option = TypeVar("Option")


def between(rng: Generator, low: float, high: float) -> float:
    """A log-uniform draw: every order of magnitude is as likely as the next."""
    return float(low * math.pow(high / low, rng.random()))


def many_between(rng: Generator, low: float, high: float, count: int) -> Floats:
    return np.exp(rng.uniform(math.log(low), math.log(high), count))


def either_sign(rng: Generator) -> float:
    return 1.0 if rng.random() < 0.5 else -1.0


def pick(rng: Generator, options: Sequence[Option], weights: Sequence[float] | None = None) -> Option:
    if weights is None:
        return options[int(rng.integers(len(options)))]
    totals = list(accumulate(weights))
    return options[bisect(totals, rng.random() * totals[-1])]


def require_known(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise UserError(f"Unknown {what} {name!r}. Choose from: {', '.join(known)}.")


def require_index(what: str, index: int, count: int) -> None:
    if not 0 <= index < count:
        raise UserError(f"The recording has no {what} {index}: they run from 0 to {count - 1}.")
