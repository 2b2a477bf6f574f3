"""Sequential floating forward search (Pudil, Novovičová and Kittler, 1994), and its criteria."""

from typing import Any, Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import blas
from sklearn.base import BaseEstimator, clone, is_regressor

from emolab._runtime.progress import advance
from emolab.learn._solvers.covariance import MIN_REGULARIZATION, VARIANCE_FLOOR
from emolab.learn.folds import balanced_weights

# Scores closer than this are tied: the lowest column wins, and no backward step is taken.
TIE = 1e-6
# Rows are scored in blocks of about this many numbers, which stay in the processor's cache.
BLOCK_SIZE = 80_000


class Criterion(Protocol):
    """Scores the neighbours of the current subset; higher is better."""

    selected: list[int]

    def scores_of_additions(self) -> np.ndarray:
        """One score per column; those of selected columns are ignored."""

    def scores_of_removals(self) -> np.ndarray:
        """One score per entry of `selected`."""

    def add(self, column: int) -> None: ...

    def remove(self, column: int) -> None: ...


def floating_search(criterion: Criterion, size: int) -> dict[int, tuple[float, list[int]]]:
    """Find the best score and subset of each size up to `size`.

    A backward step must beat the best known subset of the smaller size, which guarantees that the
    search ends.
    """
    best: dict[int, tuple[float, list[int]]] = {}

    def beats_record(score: float, length: int) -> bool:
        return length not in best or score > best[length][0] + TIE

    while len(criterion.selected) < size:
        advance(len(best) / size)
        scores = criterion.scores_of_additions()
        scores[criterion.selected] = -np.inf
        column = int(np.argmax(scores >= scores.max() - TIE))
        criterion.add(column)
        if beats_record(scores[column], len(criterion.selected)):
            best[len(criterion.selected)] = float(scores[column]), sorted(criterion.selected)
        while len(criterion.selected) > 2:
            scores = criterion.scores_of_removals()
            if not beats_record(scores.max(), len(criterion.selected) - 1):
                break
            criterion.remove(int(np.array(criterion.selected)[scores >= scores.max() - TIE].min()))
            best[len(criterion.selected)] = float(scores.max()), sorted(criterion.selected)
    return best


class RefitCriterion:
    """Scores a subset by refitting any estimator on each inner fold.

    The score is the class-balanced mean posterior of the true class, or the UAR if the classifier
    gives no probabilities. For a regressor it is R².
    """

    def __init__(
        self, X: np.ndarray, y: np.ndarray, folds: np.ndarray, estimator: BaseEstimator
    ) -> None:
        self.X, self.y, self.folds, self.estimator = X, y, folds, estimator
        self.selected: list[int] = []

    def scores_of_additions(self) -> np.ndarray:
        scores = np.zeros(self.X.shape[1])
        for column in np.setdiff1d(np.arange(len(scores)), self.selected):
            scores[column] = self._score([*self.selected, column])
        return scores

    def scores_of_removals(self) -> np.ndarray:
        chosen = self.selected
        return np.array([self._score([c for c in chosen if c != left]) for left in chosen])

    def add(self, column: int) -> None:
        self.selected.append(column)

    def remove(self, column: int) -> None:
        self.selected.remove(column)

    def _score(self, columns: list[int]) -> float:
        X = self.X[:, sorted(columns)]
        credit = np.empty(len(X))
        for fold in np.unique(self.folds):
            held_out = self.folds == fold
            model = clone(self.estimator).fit(X[~held_out], self.y[~held_out])
            if is_regressor(model):
                errors = model.predict(X[held_out]) - self.y[held_out]
                credit[held_out] = 1 - errors**2 / (self.y.var() or 1.0)
            elif hasattr(model, "predict_proba"):
                true = self.y[held_out, None] == model.classes_
                credit[held_out] = (model.predict_proba(X[held_out]) * true).sum(axis=1)
            else:
                credit[held_out] = model.predict(X[held_out]) == self.y[held_out]
        if is_regressor(self.estimator):
            return float(credit.mean())
        return float(balanced_weights(self.y) @ credit)


class Conditionals:
    """The state of a closed-form criterion, which scores subsets without refitting.

    Each class has a Gaussian in each inner fold. Every column has a variance v and residuals r,
    both conditional on the selected columns. Adding or removing a column changes them by a rank-one
    term, so only the covariance rows of selected columns are ever formed. The rows are
    standardised, and sorted by fold and class.

    Comments give the axes of arrays as: f inner fold, c class, n row, k selected column, d column.
    """

    def __init__(
        self,
        X: np.ndarray,
        classes: np.ndarray,
        folds: np.ndarray,
        *,
        size: int,
        pooling: float,
        shrinkage: float,
    ) -> None:
        n_folds, n_classes = folds.max() + 1, classes.max() + 1
        cells = folds * n_classes + classes
        order = np.argsort(cells, kind="stable")
        spread = X.std(axis=0)
        self.X = (X[order] - X.mean(axis=0)) / np.where(spread > 0, spread, 1)
        self.classes, self.folds = classes[order], folds[order]
        self.pooling, self.shrinkage = (
            max(pooling, MIN_REGULARIZATION),
            max(shrinkage, MIN_REGULARIZATION),
        )
        self.selected: list[int] = []

        edges = np.searchsorted(cells[order], np.arange(n_folds * n_classes + 1))
        self.cells = sparse.csr_array((np.ones(len(X)), np.arange(len(X)), edges))
        self.counts = self._training_sums(np.ones((len(X), 1)))  # f c 1
        self.means = self._training_sums(self.X) / np.maximum(self.counts, 1)  # f c d
        scatter = self._training_sums(self.X**2) - self.counts * self.means**2
        # Shrinkage keeps the pooled variances and changes only the off-diagonal entries.
        self.diagonal = self.shrinkage * (self._pooled(scatter) + VARIANCE_FLOOR)  # f 1 d
        self.variances = self._blend(scatter) + self.pooling * self.diagonal  # v: f c d

        self.residuals = np.empty((n_classes, *X.shape), dtype=np.float32)  # r: c n d
        step = max(1, BLOCK_SIZE // (n_classes * X.shape[1]))
        bounds = edges[::n_classes]
        self.blocks = [
            (fold, slice(first, min(first + step, bounds[fold + 1])))
            for fold in range(n_folds)
            for first in range(bounds[fold], bounds[fold + 1], step)
        ]
        self.fold_rows = [slice(bounds[fold], bounds[fold + 1]) for fold in range(n_folds)]
        for fold, rows in self.blocks:
            np.subtract(self.X[rows], self.means[fold, :, None], out=self.residuals[:, rows])
        self.covariances = np.empty((n_folds, n_classes, size, X.shape[1]))  # f c k d
        self.precision = np.empty((n_folds, n_classes, 0, 0))  # P: f c k k

    def add(self, column: int) -> None:
        k = len(self.selected)
        self.covariances[:, :, k] = self._covariance_with(column)

        # The new last row of the precision matrix, times the conditional variance.
        regression = np.matvec(self.precision, self.covariances[:, :, :k, column])
        row = np.concatenate([-regression, np.ones((*regression.shape[:2], 1))], axis=2)
        self.selected.append(column)
        self.precision = np.pad(self.precision, [(0, 0), (0, 0), (0, 1), (0, 1)])
        self._condition(row, np.maximum(self.variances[..., column], 1e-12), +1)

    def remove(self, column: int) -> None:
        position, last = self.selected.index(column), len(self.selected) - 1
        variance = 1 / self.precision[:, :, position, position]
        self._condition(self.precision[:, :, position] * variance[..., None], variance, -1)
        order = np.arange(last)
        order[position : position + 1] = last
        self.covariances[:, :, position] = self.covariances[:, :, last]
        self.precision = self.precision[:, :, order[:, None], order]
        self.selected = [self.selected[index] for index in order]

    def _condition(self, row: np.ndarray, variance: np.ndarray, sign: int) -> np.ndarray:
        """Start (+1) or stop (−1) conditioning on the residual that `row` (f c k) extracts.

        Returns that residual; c n.
        """
        covariance = (row[:, :, None] @ self.covariances[:, :, : row.shape[2]])[:, :, 0]  # f c d
        gain = sign * covariance / variance[..., None]
        self.variances -= gain * covariance
        self.precision += row[..., None] * (sign * row / variance[..., None])[:, :, None]

        chosen = self.X[:, self.selected]
        residual = np.empty(self.residuals.shape[:2])  # c n
        centre = np.vecdot(row, self.means[..., self.selected])
        for fold, rows in enumerate(self.fold_rows):
            residual[:, rows] = row[fold] @ chosen[rows].T - centre[fold, :, None]
        residual32, gain = residual.astype(np.float32), gain.astype(np.float32)
        for fold, rows in enumerate(self.fold_rows):
            for class_residuals, left, right in zip(
                self.residuals, residual32, gain[fold], strict=True
            ):
                blas.sger(
                    -1, right, left[rows], a=class_residuals[rows].T, overwrite_a=True
                )  # in place
        return residual

    def _covariance_with(self, column: int) -> np.ndarray:
        scatter = self._training_sums(self.X, self.X[:, column])
        covariance = self._blend(scatter - self.counts * self.means[..., [column]] * self.means)
        covariance[..., column] += self.pooling * self.diagonal[..., column]
        return covariance  # f c d

    def _training_sums(self, values: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """Weighted sums of `values` (n d) over each class's rows outside each fold; f c d."""
        self.cells.data[:] = weights
        sums = (self.cells @ values).reshape(self.folds[-1] + 1, -1, values.shape[1])
        return sums.sum(axis=0) - sums

    def _pooled(self, scatter: np.ndarray) -> np.ndarray:
        return scatter.sum(axis=1, keepdims=True) / self.counts.sum(axis=1, keepdims=True)

    def _blend(self, scatter: np.ndarray) -> np.ndarray:
        """Regularised class covariances, without the term that shrinkage adds to the diagonal."""
        per_class = scatter / np.maximum(self.counts, 1)
        return (1 - self.pooling) * per_class + self.pooling * (1 - self.shrinkage) * self._pooled(
            scatter
        )


class GaussianCriterion(Conditionals):
    """The class-balanced mean posterior of the true class, on held-out inner folds.

    For one class, adding column j changes −2·log-likelihood by log v + r²/v. Removing column i
    changes it by log P_ii − z_i²/P_ii, where P is the precision matrix and z = P(x − μ).
    """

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
            z = chosen[rows] @ scaled[fold] - centres[fold]  # divided by √(2·P_ii)
            logits[:, rows] = z * z + offset[fold]
        logits += self._relative_log_likelihood()
        return self._score(logits, slice(None))

    def _condition(self, row: np.ndarray, variance: np.ndarray, sign: int) -> np.ndarray:
        residual = super()._condition(row, variance, sign)
        row_variance = variance[self.folds].T
        self.log_likelihood -= sign * (np.log(row_variance) + residual**2 / row_variance) / 2
        return residual

    def _score(self, logits: np.ndarray, rows: slice) -> np.ndarray:
        """The rows' contribution to each candidate's score. Overwrites `logits` (c n d)."""
        classes = self.classes[rows]
        logits -= logits[classes, np.arange(len(classes))]
        odds = np.exp(np.clip(logits, -40, 40, out=logits), out=logits).sum(axis=0)
        return self.weights[rows] @ (1 / odds)

    def _relative_log_likelihood(self) -> np.ndarray:
        """Centred per row, which keeps it exact enough in float32; c n 1."""
        relative = self.log_likelihood - self.log_likelihood.max(axis=0)
        return relative.astype(np.float32)[..., None]


class LeastSquaresCriterion(Conditionals):
    """The R² of a ridge regression, on held-out inner folds.

    The rating is one more column of a single Gaussian, so its conditional residual e is the error
    of the regression. Adding column j subtracts (c/v)·r from e, where c is the column's conditional
    covariance with the rating. Removing column i adds (b_i/P_ii)·z_i, where b are the coefficients
    and z = P(x − μ).
    """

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
