"""What `SVM`, `Ridge` and `Logistic` share: all but the loss."""

from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.kernel_approximation import Nystroem
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from emolab.learn._solvers.calibration import fit_sharpness
from emolab.learn._solvers.penalised import PenalisedProblem
from emolab.learn.folds import balanced_weights, inner_folds
from emolab.learn.tags import Abilities, Declared

#: Tried in this order, each starting from the solution of the one before.
ALPHAS = (1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003)
#: Serves where no class has rows in two inner folds, so that nothing can be validated.
UNVALIDATED_ALPHA = 1.0
#: The search ends once the inner log loss is this far above its least, in nats.
CLEARLY_WORSE = 0.002
SEARCH_TOLERANCE, FINAL_TOLERANCE = 2e-3, 1e-4
MOST_LANDMARKS = 1500


class LinearClassifier(ClassifierMixin, Declared, ABC):
    """A class-balanced, L2-penalised linear classifier with calibrated probabilities.

    Parameters
    ----------
    alpha : the penalty, relative to the total variance of the features. None chooses it by the
        calibrated log loss on the inner folds, which is far less noisy than their recall.
    kernel : "linear", or "rbf" for exp(−‖x − x'‖² / total variance). The latter is exact up to
        1,500 rows, and beyond that Nyström's approximation on 1,500 of them.
    folds : the most inner folds; they keep each of `groups` (speakers) whole.

    Attributes
    ----------
    alpha_ : the penalty used.
    coef_, intercept_ : shapes (classes, features or landmarks) and (classes,).
    sharpness_ : the probabilities are softmax(sharpness_ · scores), under equal priors.
    """

    abilities = Abilities(needs_classes=True)
    __metadata_request__fit: ClassVar[dict] = {"groups": True}
    _parameter_constraints: ClassVar[dict] = {
        "alpha": [Interval(Real, 0, None, closed="neither"), None],
        "kernel": [StrOptions({"linear", "rbf"})],
        "folds": [Interval(Integral, 2, None, closed="left")],
    }

    def __init__(self, alpha: float | None = None, kernel: str = "linear", folds: int = 5) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.folds = folds

    @staticmethod
    @abstractmethod
    def _slope(scores: np.ndarray, members: np.ndarray) -> np.ndarray:
        """The loss's derivative, as `PenalisedProblem` asks for it."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """`sample_weight` weighs the rows within each class."""
        self._validate_params()
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        given = None if sample_weight is None else _check_sample_weight(sample_weight, rows)
        if given is not None and not (kept := given > 0).all():
            groups = None if groups is None else np.asarray(groups)[kept]
            rows, labels, given = rows[kept], labels[kept], given[kept]
        self.classes_, codes = np.unique(labels, return_inverse=True)
        members = codes == np.arange(len(self.classes_))[:, None]
        self.kernel_map_ = _rbf_map(rows) if self.kernel == "rbf" else None
        weights = len(rows) * balanced_weights(codes, given)
        problem = PenalisedProblem(self._map(rows), members, weights, self._slope)
        folds = inner_folds(codes, groups, self.folds)
        self.alpha_, self.sharpness_, start = self._search(problem, folds, given)
        everything = np.ones((1, len(rows)), dtype=bool)
        (solution,) = problem.solve(self.alpha_, everything, start, FINAL_TOLERANCE)
        self.coef_, self.intercept_ = problem.coefficients(solution)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        rows = self._map(validate_data(self, X, dtype=np.float64, reset=False))
        return softmax(self.sharpness_ * (rows @ self.coef_.T + self.intercept_), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _map(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.kernel_map_ is None else self.kernel_map_.transform(rows)

    def _search(
        self, problem: PenalisedProblem, folds: np.ndarray, given: np.ndarray | None
    ) -> tuple[float, float, np.ndarray | None]:
        """The best penalty, its sharpness, and a solution near the final one."""
        subsets = folds != np.arange(folds.max() + 1)[:, None]
        # A held-out row whose class is missing from the other folds says nothing of the penalty.
        trained = subsets @ problem.members.T
        (rows,) = np.nonzero(trained[folds, problem.members.argmax(axis=0)])
        best = (self.alpha or UNVALIDATED_ALPHA, 1.0, None)
        if not len(rows):
            return best
        least, solutions, weights = np.inf, None, None if given is None else given[rows]
        for alpha in ALPHAS if self.alpha is None else [self.alpha]:
            solutions = problem.solve(alpha, subsets, solutions, SEARCH_TOLERANCE)
            held_out = problem.scores(solutions)[folds[rows], :, rows].T.copy()
            sharpness, loss = fit_sharpness(held_out, problem.members[:, rows], weights)
            if loss > least + CLEARLY_WORSE:
                break
            if loss < least:
                least, best = loss, (alpha, sharpness, solutions.mean(axis=0, keepdims=True))
        return best


def _rbf_map(rows: np.ndarray) -> Nystroem:
    gamma = 1 / (rows.var(axis=0).sum() or 1.0)
    landmarks = min(len(rows), MOST_LANDMARKS)
    kernel_map = Nystroem(gamma=gamma, n_components=landmarks, random_state=0)
    return kernel_map.set_output(transform="default").fit(rows)
