"""Kernel principal components (after Xu et al. 2008), fitted to a sample so that memory stays flat."""

import numpy as np
from scipy.spatial.distance import cdist, pdist

from motejury_sink.outliers.geometry.scales import Space, spreads
from motejury_sink.outliers.records import Floats, Outliers

SAMPLE_ROWS = 400
_VARIANCE_KEPT = 0.99
_LEAST_SPREAD = 1e-3
_MAX_COMPONENTS = 20
_BLOCK_ROWS = 512


def kpca(values: Floats, *, threshold: float, scale: bool | None, seed: int) -> Outliers:
    """Scores the largest robust z-score over the leading components and the part that they leave unexplained.

    That remainder matters: a row unlike all others has no similarity to project, and looks tame on every component.
    """
    space = Space.of(values, scale)
    sample = space.points[np.random.default_rng(seed).permutation(len(values))[:SAMPLE_ROWS]]
    distances = pdist(sample)
    apart = distances[distances > 0]
    width = max(float(np.median(apart)) if len(apart) > len(distances) / 5 else 0, 3 * space.step)

    def similarity(points: Floats) -> Floats:
        exponents = cdist(points, sample, "sqeuclidean")
        exponents *= -0.5 / width**2
        return np.asarray(np.exp(np.maximum(exponents, -50, out=exponents), out=exponents))

    kernel = similarity(sample)
    mean_row, mean = kernel.mean(axis=0), kernel.mean()
    variances, vectors = np.linalg.eigh(kernel - mean_row - mean_row[:, None] + mean)
    variances, vectors = variances[::-1], vectors[:, ::-1]
    count = min(int(np.searchsorted(np.cumsum(variances), _VARIANCE_KEPT * variances.sum())) + 1, _MAX_COMPONENTS)
    count = min(count, int(np.count_nonzero(variances > 1e-9)))
    # The last column takes each row's mean similarity along with its projections.
    axes = np.column_stack([vectors[:, :count] / np.sqrt(variances[:count]), np.full(len(sample), 1 / len(sample))])
    blocks = np.split(space.points, range(_BLOCK_ROWS, len(values), _BLOCK_ROWS))
    features = np.concatenate([similarity(block) @ axes for block in blocks])
    components = features[:, :-1] - mean_row @ axes[:, :-1]
    unexplained = np.sqrt(np.maximum(1 - 2 * features[:, -1] + mean - (components**2).sum(axis=1), 0))

    tested = np.asfortranarray(np.column_stack([components, unexplained]))
    deviation = np.abs(tested - np.median(tested, axis=0))
    spread = np.maximum(spreads(tested), max(space.step / width / 2, _LEAST_SPREAD))
    return Outliers.above((deviation / spread).max(axis=1), threshold)
