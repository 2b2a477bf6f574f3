"""Regularised Gaussians, stored by their principal axes so that no d × d matrix is needed.

With S_c a class's covariance and S the pooled within-class covariance,

    B   = (1 − shrinkage) · S + shrinkage · diag(S)
    Σ_c = (1 − pooling) · S_c + pooling · B

as in Friedman's regularised discriminant analysis. After whitening by B, Σ_c is a multiple of the
identity plus a matrix whose rank is at most the class's row count.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from emolab._runtime.progress import part, tracked
from emolab.learn.folds import balanced_weights, inner_folds

# Added to the pooled variances, as a fraction of each feature's total variance.
VARIANCE_FLOOR = 1e-4
# Linearly dependent features, such as range = max − min, always need some regularisation.
MIN_REGULARIZATION = 1e-7
# The candidates for "auto". The strongest comes first, so it wins a tie.
SHRINKAGES = (0.9, 0.7, 0.5, 0.3, 0.15, 0.05, 0.01)
POOLINGS = (1.0, 0.9, 0.75, 0.5, 0.25, 0.05)
INNER_FOLDS = 5
# Once this many rows have been held out, further folds would not change the choice.
ENOUGH_HELD_OUT_ROWS = 1000


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues (r,) and eigenvectors (d, r) of rowsᵀ·rows, by the smaller Gram matrix."""
    wide = rows.shape[1] > len(rows)
    variances, axes = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    nonzero = variances > 1e-11 * max(variances[-1], 1e-11)
    variances, axes = variances[nonzero], axes[:, nonzero]
    return variances, rows.T @ (axes / np.sqrt(variances)) if wide else axes


@dataclass
class Whitening:
    """Maps rows to the space where B is the identity."""

    centre: np.ndarray
    scale: np.ndarray
    variances: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, classes: np.ndarray, *, rescale: bool = True) -> Whitening:
        """Estimate the pooled covariance. Without `rescale`, the identity replaces diag(S)."""
        within = X.copy()
        for label in np.unique(classes):
            within[classes == label] -= X[classes == label].mean(axis=0)
        scale = np.ones(X.shape[1])
        if rescale:
            variance = (within**2).mean(axis=0) + VARIANCE_FLOOR * X.var(axis=0)
            # A feature that is constant in training is ignored, whatever its later values.
            scale = np.where(np.ptp(X, axis=0) == 0, np.inf, variance) ** -0.5
        within *= scale / np.sqrt(len(X))
        return cls(X.mean(axis=0), scale, *principal_axes(within))

    def scaled(self, X: np.ndarray) -> np.ndarray:
        return (X - self.centre) * self.scale

    def __call__(self, X: np.ndarray, shrinkage: float) -> np.ndarray:
        shrinkage = max(shrinkage, MIN_REGULARIZATION)
        scaled = self.scaled(X)
        gains = ((1 - shrinkage) * self.variances + shrinkage) ** -0.5 - shrinkage**-0.5
        return scaled * shrinkage**-0.5 + ((scaled @ self.axes) * gains) @ self.axes.T


@dataclass
class Gaussian:
    """The mean and covariance of whitened rows."""

    mean: np.ndarray
    variances: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, weights: np.ndarray | None = None) -> Gaussian:
        shares = np.full(len(rows), 1 / len(rows)) if weights is None else weights / weights.sum()
        mean = shares @ rows
        return cls(mean, *principal_axes((rows - mean) * np.sqrt(shares)[:, None]))

    def log_density(self, rows: np.ndarray, pooling: float | np.ndarray) -> np.ndarray:
        """The log-density up to a constant; shape (rows,), or (rows, values) for many poolings."""
        floor = np.maximum(pooling, MIN_REGULARIZATION)
        variances = np.multiply.outer(self.variances, 1 - floor) + floor
        offsets = rows - self.mean
        along = (offsets @ self.axes) ** 2
        distance = along @ (1 / variances) + np.log(variances).sum(axis=0)
        if other_axes := len(self.mean) - len(self.variances):
            across = np.einsum("nd,nd->n", offsets, offsets) - along.sum(axis=1)
            distance += np.divide.outer(across, floor) + other_axes * np.log(floor)
        return -0.5 * distance


def choose_regularization(
    scaled: np.ndarray,
    classes: np.ndarray,
    groups: ArrayLike | None,
    pooling: float | str,
    shrinkage: float | str,
) -> tuple[float, float]:
    """Replace each "auto" by the value with the best mean posterior on held-out training speakers.

    `scaled` is centred, with unit pooled variances. The shrinkage is chosen first, with linear
    decision boundaries, and then the pooling.
    """
    if "auto" not in (pooling, shrinkage):
        return float(pooling), float(shrinkage)
    poolings = np.array(POOLINGS if pooling == "auto" else [pooling], dtype=float)
    shrinkages = np.array(SHRINKAGES if shrinkage == "auto" else [shrinkage], dtype=float)
    if scaled.shape[1] > len(scaled) and scaled.any():
        # A rotation changes no posterior, and the rows span no more axes than there are rows.
        scaled = scaled @ principal_axes(scaled)[1]
    folds = inner_folds(classes, groups, INNER_FOLDS)
    used = np.unique(folds)[
        : 1 + np.searchsorted(np.bincount(folds).cumsum(), ENOUGH_HELD_OUT_ROWS)
    ]
    with part(0, 0.4):
        splits = [_Split(scaled, classes, folds == n) for n in tracked(list(used)) if folds.any()]
    scores = sum((split.shrinkage_scores(shrinkages) for split in splits), 0 * shrinkages)
    chosen = float(shrinkages[scores.argmax()])
    with part(0.5, 1):
        scores = sum(
            (split.pooling_scores(poolings, chosen) for split in tracked(splits)), 0 * poolings
        )
    return float(poolings[scores.argmax()]), chosen


class _Split:
    """One inner fold, which scores candidate values of the regularisation."""

    def __init__(self, X: np.ndarray, classes: np.ndarray, held_out: np.ndarray) -> None:
        self.X, self.held_out = X, held_out
        self.whitening = Whitening.fit(X[~held_out], classes[~held_out], rescale=False)
        known = np.unique(classes[~held_out])
        self.members = [~held_out & (classes == label) for label in known]
        self.credit = (classes[held_out] == known[:, None]) * balanced_weights(classes)[held_out]

    def shrinkage_scores(self, shrinkages: np.ndarray) -> np.ndarray:
        means = np.array([self.X[members].mean(axis=0) for members in self.members])
        offsets = self.X[self.held_out] - self.whitening.centre
        logits = []
        for shrinkage in shrinkages:
            centres = self.whitening(means, shrinkage)
            # Whitening is symmetric, so whitening the few means twice saves whitening all rows.
            directions = self.whitening(centres + self.whitening.centre, shrinkage)
            logits.append(directions @ offsets.T - (centres**2).sum(axis=1, keepdims=True) / 2)
        return self._scores(np.stack(logits, axis=2))

    def pooling_scores(self, poolings: np.ndarray, shrinkage: float) -> np.ndarray:
        whitened = self.whitening(self.X, shrinkage)
        densities = (Gaussian.fit(whitened[members]) for members in self.members)
        logits = [density.log_density(whitened[self.held_out], poolings) for density in densities]
        return self._scores(np.array(logits))

    def _scores(self, logits: np.ndarray) -> np.ndarray:
        """Score each candidate, from log-likelihoods of shape (classes, held-out rows, values)."""
        return np.einsum("cn,cna->a", self.credit, softmax(logits, axis=0))
