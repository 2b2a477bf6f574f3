"""The cross-validated R² of a ridge regression on every neighbouring subset, without a refit.

The rating is one more column of a single Gaussian, so its conditional residual e is the error of
the regression. Adding column j takes (c/v)·r from e, with c the column's conditional covariance
with the rating. Removing column i adds (b_i/P_ii)·z_i, with b the coefficients and z = P(x − μ).

The axes are those of `Conditionals`.
"""

import numpy as np

from emolab.learn._solvers.conditionals import Conditionals


class LeastSquaresCriterion(Conditionals):
    def __init__(
        self, X: np.ndarray, y: np.ndarray, folds: np.ndarray, *, size: int, shrinkage: float
    ) -> None:
        table, one_class = np.column_stack([X, y]), np.zeros(len(y), dtype=np.intp)
        super().__init__(table, one_class, folds, size=size, pooling=1, shrinkage=shrinkage)
        self.with_rating = self._covariance_with(-1)[:, 0]  # f d

    def scores_of_additions(self) -> np.ndarray:
        known = np.vecmat(self._coefficients(), self.covariances[:, 0, : len(self.selected)])
        slopes = (self.with_rating - known) / np.maximum(self.variances[:, 0], 1e-12)  # f d
        squares = np.zeros(self.X.shape[1])
        for fold, rows in self.blocks:
            residuals = self.residuals[0, rows]
            errors = residuals[:, -1:] - slopes[fold].astype(np.float32) * residuals
            squares += np.einsum("nd,nd->d", errors, errors)
        return 1 - squares[:-1] / len(self.X)

    def scores_of_removals(self) -> np.ndarray:
        precision = self.precision[:, 0]
        slopes = self._coefficients() / np.einsum("fkk->fk", precision)
        squares, chosen = np.zeros(len(self.selected)), self.X[:, self.selected]
        for fold, rows in enumerate(self.fold_rows):
            z = (chosen[rows] - self.means[fold, 0, self.selected]) @ precision[fold]
            squares += ((self.residuals[0, rows, -1:] + slopes[fold] * z) ** 2).sum(axis=0)
        return 1 - squares / len(self.X)

    def _coefficients(self) -> np.ndarray:
        return np.matvec(self.precision[:, 0], self.with_rating[:, self.selected])  # f k
