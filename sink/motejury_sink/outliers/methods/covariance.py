"""Mahalanobis distance."""

import warnings

import numpy as np
from scipy.special import chdtri

from motejury_sink.outliers.errors import TooFewRowsError
from motejury_sink.outliers.geometry.scales import resolutions, spreads
from motejury_sink.outliers.records import Floats, Outliers

_NO_VARIANCE = 1e-13
_ROBUST_SAMPLE = 2000


def whitening(covariance: Floats) -> Floats:
    """The matrix that gives centred rows unit covariance. It has a column only for directions in which they vary."""
    # By way of correlations, so that a column in small units is not taken for one without variance.
    sigma = np.sqrt(covariance.diagonal())
    variances, directions = np.linalg.eigh(covariance / np.outer(sigma, sigma))
    varies = variances > _NO_VARIANCE * variances[-1]
    return np.asarray(directions[:, varies] / np.sqrt(variances[varies]) / sigma[:, None])


def lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def mahalanobis(values: Floats, *, alpha: float, robust: bool, seed: int) -> Outliers:
    centred = values - values.mean(axis=0)
    whiten = whitening(centred.T @ centred / (len(values) - 1))
    freedom = whiten.shape[1]
    if freedom >= len(values) - 1 or (robust and len(values) <= 2 * values.shape[1]):
        raise TooFewRowsError(f"mahalanobis needs more than {len(values)} rows for {values.shape[1]} columns")
    if robust:
        centred, whiten = _robust_frame(values, seed)
        freedom = whiten.shape[1]
    return Outliers.above(lengths(centred @ whiten), float(np.sqrt(chdtri(freedom, alpha))))


def _robust_frame(values: Floats, seed: int) -> tuple[Floats, Floats]:
    """The rows centred, and their whitening, by the minimum covariance determinant of a sample."""
    from sklearn.covariance import MinCovDet

    random = np.random.default_rng(seed)
    units = spreads(values)
    scaled = (values - np.median(values, axis=0)) / units
    sample = scaled[random.permutation(len(scaled))[:_ROBUST_SAMPLE]]
    # Spreading each value over its step keeps repeated values from shrinking the covariance to nothing.
    sample += random.uniform(-0.5, 0.5, sample.shape) * np.maximum(resolutions(values) / units, 1e-3)
    try:
        with warnings.catch_warnings(action="ignore"):
            fit = MinCovDet(store_precision=False, random_state=seed).fit(sample)
    except ValueError:
        raise TooFewRowsError("too few of these rows differ for a robust covariance; leave robust off") from None
    return scaled - fit.location_, whitening(fit.covariance_)
