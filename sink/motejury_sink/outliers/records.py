"""What the methods take and return."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Outliers:
    """A score (higher is stranger) and a flag for every row. A row that was not judged scores NaN."""

    score: Floats
    outlier: Flags

    @classmethod
    def above(cls, score: Floats, cutoff: float) -> "Outliers":
        return cls(score, score > cutoff)

    @classmethod
    def unjudged(cls, rows: int) -> "Outliers":
        return cls(np.full(rows, np.nan), np.zeros(rows, dtype=bool))
