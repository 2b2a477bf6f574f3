"""Penalised linear models: ridge, logistic regression and support vector machines."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import RegressorMixin
from sklearn.kernel_approximation import Nystroem
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from emolab._runtime.progress import part, tracked
from emolab.blocks import Blocks
from emolab.learn._base import (
    FLOATS,
    POSITIVE,
    ProbabilisticClassifier,
    StrOptions,
    as_blocks,
    check_parameters,
    check_sample_weight,
    integer_from,
)
from emolab.learn._solvers.calibration import fit_stretch, fit_temperature
from emolab.learn._solvers.penalised import PenalisedProblem
from emolab.learn.folds import balanced_weights, inner_folds
from emolab.learn.tags import Abilities, Declared

#: Tried in this order, each starting from the solution of the one before.
ALPHAS = (1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003)
#: Used if the data allow no inner cross-validation.
FALLBACK_ALPHA = 1.0
#: The search ends once the inner loss is this far above its minimum.
STOP_MARGIN = 0.002
SEARCH_TOLERANCE, FINAL_TOLERANCE = 2e-3, 1e-4
MAX_LANDMARKS = 1500
#: `SVR` ignores errors below this many standard deviations of the rating.
EPSILON = 0.1

#: Takes the inner folds' scores (folds, outputs, rows); returns a scaling factor and its loss.
Calibration = Callable[[np.ndarray], tuple[float, float]]


class LinearModel(Declared, ABC):
    """A model that is linear in the features or in their kernel map. A subclass sets the loss."""

    abilities = Abilities(takes_blocks=True)
    __metadata_request__fit: ClassVar[dict] = {"groups": True}
    _parameter_constraints: ClassVar[dict] = {
        "alpha": [POSITIVE, None],
        "kernel": [StrOptions({"linear", "rbf"})],
        "folds": [integer_from(2)],
    }

    def __init__(self, alpha: float | None = None, kernel: str = "linear", folds: int = 5) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.folds = folds

    @staticmethod
    @abstractmethod
    def _loss_gradient(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The derivative of the loss with respect to the scores; see `PenalisedProblem`."""

    def _drop_zero_weights(
        self, rows: Blocks, y: np.ndarray, groups: Any, sample_weight: ArrayLike | None
    ) -> tuple[Blocks, np.ndarray, Any, np.ndarray | None]:
        row_weights = None if sample_weight is None else check_sample_weight(sample_weight, y)
        if row_weights is None or (positive := row_weights > 0).all():
            return rows, y, groups, row_weights
        groups = None if groups is None else np.asarray(groups)[positive]
        return rows[positive], y[positive], groups, row_weights[positive]

    def _fit_scores(
        self,
        rows: Blocks,
        targets: np.ndarray,
        weights: np.ndarray,
        subsets: np.ndarray,
        calibrate: Calibration | None,
    ) -> float:
        """Choose the penalty on `subsets`, refit on all rows, and return the calibration factor."""
        self.kernel_map_ = _rbf_map(rows) if self.kernel == "rbf" else None
        mapped = rows if self.kernel_map_ is None else rows.then(self.kernel_map_.transform)
        with part(0, 0.4):
            problem = PenalisedProblem(mapped, targets, weights, self._loss_gradient)
        self.alpha_, factor, start = self.alpha or FALLBACK_ALPHA, 1.0, None
        if calibrate is not None:
            with part(0.4, 0.9):
                factor, start = self._choose_alpha(problem, subsets, calibrate)
        all_rows = np.ones((1, len(rows)), dtype=bool)
        with part(0.9, 1):
            (solution,) = problem.solve(self.alpha_, all_rows, start, FINAL_TOLERANCE)
        self.coef_, self.intercept_ = problem.coefficients(solution)
        return factor

    def _choose_alpha(
        self, problem: PenalisedProblem, subsets: np.ndarray, calibrate: Calibration
    ) -> tuple[float, np.ndarray | None]:
        """Set `alpha_`. Return the calibration factor and the mean of the subsets' solutions."""
        best_loss, factor, solutions, start = np.inf, 1.0, None, None
        for alpha in tracked(ALPHAS if self.alpha is None else [self.alpha]):
            solutions = problem.solve(alpha, subsets, solutions, SEARCH_TOLERANCE)
            fitted_factor, loss = calibrate(problem.scores(solutions))
            if loss > best_loss + STOP_MARGIN:
                break
            if loss < best_loss:
                best_loss, self.alpha_, factor = loss, alpha, fitted_factor
                start = solutions.mean(axis=0, keepdims=True)
        return factor, start

    def _scores(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)

        def of_block(block: np.ndarray, _: slice) -> np.ndarray:
            rows = block.astype(float, copy=False)
            rows = rows if self.kernel_map_ is None else self.kernel_map_.transform(rows)
            return rows @ self.coef_.T + self.intercept_

        rows = Blocks.of(validate_data(self, X, dtype=FLOATS, reset=False))
        return np.concatenate(list(rows.map(of_block)))


def _rbf_map(rows: Blocks) -> Nystroem:
    gamma = 1 / (rows.moments()[1].sum() or 1.0)
    landmarks = min(len(rows), MAX_LANDMARKS)
    if rows.is_large:
        rows = rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:landmarks])]
    kernel_map = Nystroem(gamma=gamma, n_components=landmarks, random_state=0)
    return kernel_map.set_output(transform="default").fit(np.asarray(rows))


class LinearClassifier(ProbabilisticClassifier, LinearModel):
    """A class-balanced, L2-penalised linear classifier with calibrated probabilities.

    The penalty is chosen by the inner folds' log loss, which is far less noisy than their recall.
    """

    abilities = Abilities(needs_classes=True, takes_blocks=True)
    _parameter_constraints: ClassVar[dict] = LinearModel._parameter_constraints | {
        "balanced": ["boolean"]
    }

    def __init__(
        self,
        alpha: float | None = None,
        kernel: str = "linear",
        folds: int = 5,
        balanced: bool = True,
    ) -> None:
        super().__init__(alpha, kernel, folds)
        self.balanced = balanced

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Choose the penalty and calibrate on inner folds, then fit on all rows.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array of shape (rows,)
            The classes.
        groups : array of shape (rows,), optional
            Group labels, usually the speakers. Inner folds never split a group.
        sample_weight : array of shape (rows,), optional
            The weights of the rows within each class.

        Returns
        -------
        self
        """
        check_parameters(self)
        rows, labels = as_blocks(self, X, y)
        check_classification_targets(labels)
        rows, labels, groups, row_weights = self._drop_zero_weights(
            rows, labels, groups, sample_weight
        )
        self.classes_, codes = np.unique(labels, return_inverse=True)
        members = codes == np.arange(len(self.classes_))[:, None]
        weights = len(rows) * balanced_weights(codes * self.balanced, row_weights)
        folds = inner_folds(codes, groups, self.folds)
        subsets = folds != np.arange(folds.max() + 1)[:, None]
        # A held-out row whose class is missing from the other folds cannot score a penalty.
        (scorable,) = np.nonzero((subsets @ members.T)[folds, codes])

        def calibrate(scores: np.ndarray) -> tuple[float, float]:
            held_out = scores[folds[scorable], :, scorable].T.astype(float, order="C")
            scorable_weights = None if row_weights is None else row_weights[scorable]
            return fit_temperature(
                held_out, members[:, scorable], scorable_weights, balanced=self.balanced
            )

        self.sharpness_ = self._fit_scores(
            rows, members, weights, subsets, calibrate if len(scorable) else None
        )
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return softmax(self._scores(X) * self.sharpness_, axis=1)


class Ridge(LinearClassifier):
    """A one-vs-rest ridge classifier, with the squared loss ½ (score − t)², t = ±1.

    The penalty is L2, and the probabilities are calibrated. The classes weigh the same by default.

    Parameters
    ----------
    alpha : float, optional
        The strength of the penalty, relative to the total variance of the features. None chooses
        it by the calibrated log loss in an inner cross-validation.
    kernel : "linear" or "rbf"
        "rbf" is exp(−‖x − x'‖² / total variance). It is exact up to 1,500 rows. With more, it is
        the Nyström approximation with 1,500 rows as landmarks.
    folds : int
        The maximum number of inner folds. They never split one of `groups` (speakers).
    balanced : bool
        Whether the classes have equal weight. Otherwise the rows do, as in accuracy.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The classes, sorted.
    alpha_ : float
        The penalty that was used.
    coef_, intercept_ : array
        Of shapes (classes, features or landmarks) and (classes,).
    sharpness_ : float
        The inverse temperature: the probabilities are softmax(sharpness_ · scores), for equal
        class priors.

    Examples
    --------
    >>> from emolab.learn import Ridge
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["sad"] * 3 + ["glad"] * 3
    >>> Ridge().fit(X, y).predict([[1.5], [7.5]]).tolist()
    ['sad', 'glad']
    """

    abilities = Abilities(needs_classes=True, takes_blocks=True, for_ratings="RidgeRegression")

    @staticmethod
    def _loss_gradient(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return scores - (2 * targets.astype(scores.dtype) - 1)


class Logistic(LinearClassifier):
    """Multinomial logistic regression, with the loss −2 log softmax(scores)[class].

    The penalty is L2, and the probabilities are calibrated. The classes weigh the same by default.
    The factor 2 makes the maximum curvature of the loss 1, as for the squared loss.

    Parameters
    ----------
    alpha, kernel, folds, balanced : float or None, str, int, bool
        As in `Ridge`, which also describes the fitted attributes.

    Examples
    --------
    >>> from emolab.learn import Logistic
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["sad"] * 3 + ["glad"] * 3
    >>> Logistic().fit(X, y).predict([[1.5], [7.5]]).tolist()
    ['sad', 'glad']
    """

    @staticmethod
    def _loss_gradient(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return 2 * (softmax(scores, axis=1) - targets)


class SVM(LinearClassifier):
    """A one-vs-rest SVM, with the squared hinge loss ½ max(0, 1 − t · score)², t = ±1.

    The penalty is L2, and the probabilities are calibrated. The classes weigh the same by default.
    LIBLINEAR's C equals 1 / (2 · alpha · total variance), but here the intercept is not penalised.

    Parameters
    ----------
    alpha, kernel, folds, balanced : float or None, str, int, bool
        As in `Ridge`, which also describes the fitted attributes.

    Examples
    --------
    >>> from emolab.learn import SVM
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["sad"] * 3 + ["glad"] * 3
    >>> SVM().fit(X, y).predict([[1.5], [7.5]]).tolist()
    ['sad', 'glad']
    """

    abilities = Abilities(needs_classes=True, takes_blocks=True, for_ratings="SVR")

    @staticmethod
    def _loss_gradient(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        signs = 2 * targets.astype(scores.dtype) - 1
        return signs * np.minimum(signs * scores - 1, 0)


class LinearRegressor(RegressorMixin, LinearModel):
    """An L2-penalised linear regressor whose predictions have the same spread as the ratings.

    Least squares shrinks predictions toward the mean, which lowers the concordance correlation
    coefficient (CCC). So they are stretched back, and clipped to the range of the training ratings.
    """

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Choose the penalty and the stretch on inner folds, then fit on all rows.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array of shape (rows,)
            The ratings.
        groups : array of shape (rows,), optional
            Group labels, usually the speakers. Inner folds never split a group.
        sample_weight : array of shape (rows,), optional
            The weights of the rows.

        Returns
        -------
        self
        """
        check_parameters(self)
        rows, ratings = as_blocks(self, X, y, y_numeric=True)
        rows, ratings, groups, row_weights = self._drop_zero_weights(
            rows, ratings, groups, sample_weight
        )
        ratings = ratings.astype(np.float64)
        weights = np.ones(len(rows)) if row_weights is None else row_weights / row_weights.mean()
        self.mean_ = float(np.average(ratings, weights=weights))
        self.range_ = (float(ratings.min()), float(ratings.max()))
        scale = np.sqrt(np.average((ratings - self.mean_) ** 2, weights=weights)) or 1.0
        targets = (ratings - self.mean_) / scale
        folds = inner_folds(targets, groups, self.folds)
        subsets = folds != np.arange(folds.max() + 1)[:, None]

        def calibrate(scores: np.ndarray) -> tuple[float, float]:
            # A fold's training mean falls as its held-out mean rises, which would hide a weak
            # correlation. So both the scores and the targets are centred on the training rows.
            shares = subsets * weights / (subsets @ weights)[:, None]
            centred = scores[:, 0] - np.vecdot(shares, scores[:, 0])[:, None]
            held_out = centred[folds, np.arange(len(folds))]
            return fit_stretch(held_out, targets - (shares @ targets)[folds], weights)

        self.stretch_ = self._fit_scores(
            rows, targets[None], weights, subsets, calibrate if len(subsets) > 1 else None
        )
        self.coef_, self.intercept_ = scale * self.coef_[0], scale * self.intercept_[0] + self.mean_
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the rating of each row, within the range of the training ratings.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.

        Returns
        -------
        array of shape (rows,)
            The ratings.
        """
        scores = self._scores(X)
        return np.clip(self.mean_ + self.stretch_ * (scores - self.mean_), *self.range_)

    def findings(self) -> dict[str, float]:
        return {"stretch": self.stretch_}


class RidgeRegression(LinearRegressor):
    """L2-penalised regression with the squared loss ½ (score − rating)².

    The predictions are stretched so that they have the same spread as the ratings.

    Parameters
    ----------
    alpha : float, optional
        The strength of the penalty, relative to the total variance of the features. None chooses
        it by the correlation of held-out predictions with the ratings.
    kernel, folds : str, int
        As in `Ridge`.

    Attributes
    ----------
    alpha_ : float
        The penalty that was used.
    coef_, intercept_ : array
        Of shapes (features or landmarks,) and (). They give scores in the unit of the ratings.
    mean_, stretch_ : float
        A prediction is mean_ + stretch_ · (score − mean_), clipped to `range_`.
    range_ : tuple of float
        The lowest and highest training rating.

    Examples
    --------
    >>> from emolab.learn import RidgeRegression
    >>> X, y = [[n] for n in range(21)], [1 + n / 5 for n in range(21)]
    >>> RidgeRegression().fit(X, y).predict([[10], [100]]).round(1).tolist()
    [3.0, 5.0]
    """

    @staticmethod
    def _loss_gradient(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return scores - targets


class SVR(LinearRegressor):
    """Support vector regression, with the loss ½ max(0, |score − rating| − ε)² and an L2 penalty.

    ε is a tenth of the standard deviation of the ratings. The predictions are stretched so that
    they have the same spread as the ratings.

    Parameters
    ----------
    alpha, kernel, folds : float or None, str, int
        As in `RidgeRegression`, which also describes the fitted attributes.

    Examples
    --------
    >>> from emolab.learn import SVR
    >>> X, y = [[n] for n in range(21)], [1 + n / 5 for n in range(21)]
    >>> SVR().fit(X, y).predict([[10], [100]]).round(1).tolist()
    [3.0, 5.0]
    """

    @staticmethod
    def _loss_gradient(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        errors = scores - targets
        return errors - errors.clip(-EPSILON, EPSILON)
