"""How much to regularise a Gaussian classifier, judged on held-out training speakers."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from emolab._runtime.progress import part, tracked
from emolab.learn._solvers.covariance import Gaussian, Whitening, principal_axes
from emolab.learn.folds import balanced_weights, inner_folds

# Strongest first, which wins a tie.
SHRINKAGES = (0.9, 0.7, 0.5, 0.3, 0.15, 0.05, 0.01)
POOLINGS = (1.0, 0.9, 0.75, 0.5, 0.25, 0.05)
INNER_FOLDS = 5
# Once this many rows have been held out, further folds would not change the choice.
ENOUGH_ROWS = 1000


def choose_amounts(
    scaled: np.ndarray,
    classes: np.ndarray,
    groups: ArrayLike | None,
    pooling: float | str,
    shrinkage: float | str,
) -> tuple[float, float]:
    """Replace each "auto" by the amount with the highest mean posterior of the true class.

    `scaled` is centred, with unit pooled variances. The shrinkage is chosen first, on linear
    boundaries, and the pooling after it.
    """
    if "auto" not in (pooling, shrinkage):
        return float(pooling), float(shrinkage)
    poolings = np.array(POOLINGS if pooling == "auto" else [pooling], dtype=float)
    shrinkages = np.array(SHRINKAGES if shrinkage == "auto" else [shrinkage], dtype=float)
    if scaled.shape[1] > len(scaled) and scaled.any():
        # A rotation changes no posterior, and the rows span no more axes than there are rows.
        scaled = scaled @ principal_axes(scaled)[1]
    folds = inner_folds(classes, groups, INNER_FOLDS)
    used = np.unique(folds)[: 1 + np.searchsorted(np.bincount(folds).cumsum(), ENOUGH_ROWS)]
    with part(0, 0.4):
        splits = [_Split(scaled, classes, folds == n) for n in tracked(list(used)) if folds.any()]
    scores = sum((split.shrinkage_scores(shrinkages) for split in splits), 0 * shrinkages)
    chosen = float(shrinkages[scores.argmax()])
    with part(0.5, 1):
        scores = sum(
            (own.pooling_scores(poolings, chosen) for own in tracked(splits)), 0 * poolings
        )
    return float(poolings[scores.argmax()]), chosen


class _Split:
    """One inner fold."""

    def __init__(self, X: np.ndarray, classes: np.ndarray, held: np.ndarray) -> None:
        self.X, self.held = X, held
        self.whitening = Whitening.fit(X[~held], classes[~held], rescale=False)
        known = np.unique(classes[~held])
        self.members = [~held & (classes == label) for label in known]
        self.credit = (classes[held] == known[:, None]) * balanced_weights(classes)[held]

    def shrinkage_scores(self, shrinkages: np.ndarray) -> np.ndarray:
        means = np.array([self.X[members].mean(axis=0) for members in self.members])
        offsets = self.X[self.held] - self.whitening.centre
        logits = []
        for shrinkage in shrinkages:
            centres = self.whitening(means, shrinkage)
            # Whitening is symmetric, so the few means can take it twice in place of the rows.
            directions = self.whitening(centres + self.whitening.centre, shrinkage)
            logits.append(directions @ offsets.T - (centres**2).sum(axis=1, keepdims=True) / 2)
        return self._scores(np.stack(logits, axis=2))

    def pooling_scores(self, poolings: np.ndarray, shrinkage: float) -> np.ndarray:
        white = self.whitening(self.X, shrinkage)
        densities = (Gaussian.fit(white[members]) for members in self.members)
        logits = [density.log_density(white[self.held], poolings) for density in densities]
        return self._scores(np.array(logits))

    def _scores(self, logits: np.ndarray) -> np.ndarray:
        """From log-likelihoods of shape (classes, held-out rows, amounts)."""
        return np.einsum("cn,cna->a", self.credit, softmax(logits, axis=0))
