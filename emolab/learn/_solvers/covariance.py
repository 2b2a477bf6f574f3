"""Regularised Gaussians, stored by their principal axes so that no d × d matrix is needed.

With S_c a class's covariance and S the pooled within-class covariance,

    B   = (1 − shrinkage) · S + shrinkage · diag(S)
    Σ_c = (1 − pooling) · S_c + pooling · B

as in Friedman's regularised discriminant analysis. After whitening by B, Σ_c is a multiple of the
identity plus a matrix whose rank is at most the class's row count.
"""

from dataclasses import dataclass

import numpy as np

# Added to the pooled variances, as a share of each feature's total variance.
VARIANCE_FLOOR = 1e-4
# The least regularisation: exactly dependent features, such as range = max − min, need some.
LEAST_AMOUNT = 1e-7


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues (r,) and eigenvectors (d, r) of rowsᵀ·rows, by the smaller Gram matrix."""
    wide = rows.shape[1] > len(rows)
    variances, axes = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = variances > 1e-11 * max(variances[-1], 1e-11)
    variances, axes = variances[kept], axes[:, kept]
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
        """Without `rescale`, the identity stands in for diag(S)."""
        within = X.copy()
        for label in np.unique(classes):
            within[classes == label] -= X[classes == label].mean(axis=0)
        scale = np.ones(X.shape[1])
        if rescale:
            variance = (within**2).mean(axis=0) + VARIANCE_FLOOR * X.var(axis=0)
            # A feature that never varied in training says nothing, whatever its later values.
            scale = np.where(np.ptp(X, axis=0) == 0, np.inf, variance) ** -0.5
        within *= scale / np.sqrt(len(X))
        return cls(X.mean(axis=0), scale, *principal_axes(within))

    def scaled(self, X: np.ndarray) -> np.ndarray:
        return (X - self.centre) * self.scale

    def __call__(self, X: np.ndarray, shrinkage: float) -> np.ndarray:
        shrinkage = max(shrinkage, LEAST_AMOUNT)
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
        """Shape (rows,), or (rows, amounts) for several amounts; up to a shared constant."""
        floor = np.maximum(pooling, LEAST_AMOUNT)
        variances = np.multiply.outer(self.variances, 1 - floor) + floor
        offsets = rows - self.mean
        along = (offsets @ self.axes) ** 2
        distance = along @ (1 / variances) + np.log(variances).sum(axis=0)
        if other_axes := len(self.mean) - len(self.variances):
            across = np.einsum("nd,nd->n", offsets, offsets) - along.sum(axis=1)
            distance += np.divide.outer(across, floor) + other_axes * np.log(floor)
        return -0.5 * distance
