"""The cross-validated score of `GaussianBayes` on every neighbouring subset, without a refit.

For one class, adding column j changes −2·log-likelihood by log v + r²/v, with v the column's
variance and r its residual, both conditional on the selected columns. Removing column i changes it
by log P_ii − z_i²/P_ii, with P the precision matrix and z = P(x − μ).

The axes are those of `Conditionals`.
"""

from typing import Any

import numpy as np

from emolab.learn._solvers.conditionals import Conditionals
from emolab.learn.folds import balanced_weights


class GaussianCriterion(Conditionals):
    """The class-balanced mean posterior of the true class, on held-out inner folds."""

    def __init__(
        self, X: np.ndarray, classes: np.ndarray, folds: np.ndarray, **options: Any
    ) -> None:
        super().__init__(X, classes, folds, **options)
        self.weights = balanced_weights(self.classes)
        # A class that an inner fold never trains on is never predicted there.
        self.log_likelihood = np.where(self.counts[self.folds, :, 0].T > 0, 0, -1e30)  # c n

    def scores_of_additions(self) -> np.ndarray:
        variances = np.maximum(self.variances, 1e-12).astype(np.float32)[:, :, None]
        slope, offset = -0.5 / variances, -0.5 * np.log(variances)
        current = self._relative_log_likelihood()
        scores = np.zeros(self.X.shape[1])
        for fold, rows in self.blocks:
            logits = np.square(self.residuals[:, rows])
            logits *= slope[fold]
            logits += offset[fold]
            logits += current[:, rows]
            scores += self._score(logits, rows)
        return scores

    def scores_of_removals(self) -> np.ndarray:
        diagonal = np.einsum("fckk->fck", self.precision)[:, :, None]
        scaled = self.precision / np.sqrt(2 * diagonal)
        centres = self.means[:, :, None, self.selected] @ scaled
        offset, chosen = -np.log(diagonal) / 2, self.X[:, self.selected]
        logits = np.empty((*self.log_likelihood.shape, len(self.selected)), dtype=np.float32)
        for fold, rows in enumerate(self.fold_rows):
            z = chosen[rows] @ scaled[fold] - centres[fold]  # over √(2·P_ii)
            logits[:, rows] = z * z + offset[fold]
        logits += self._relative_log_likelihood()
        return self._score(logits, slice(None))

    def _condition(self, row: np.ndarray, variance: np.ndarray, sign: int) -> np.ndarray:
        residual = super()._condition(row, variance, sign)
        row_variance = variance[self.folds].T
        self.log_likelihood -= sign * (np.log(row_variance) + residual**2 / row_variance) / 2
        return residual

    def _score(self, logits: np.ndarray, rows: slice) -> np.ndarray:
        """The rows' share of the criterion for each candidate. Overwrites `logits` (c n d)."""
        classes = self.classes[rows]
        logits -= logits[classes, np.arange(len(classes))]
        odds = np.exp(np.clip(logits, -40, 40, out=logits), out=logits).sum(axis=0)
        return self.weights[rows] @ (1 / odds)

    def _relative_log_likelihood(self) -> np.ndarray:
        """Centred per row, which keeps it exact enough in float32; c n 1."""
        relative = self.log_likelihood - self.log_likelihood.max(axis=0)
        return relative.astype(np.float32)[..., None]
