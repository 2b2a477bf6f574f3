"""Bayes' rule with a full-covariance Gaussian per class: Yang & Lugger's classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from emolab.errors import UserError
from emolab.learn._solvers.amounts import choose_amounts
from emolab.learn._solvers.covariance import Gaussian, Whitening
from emolab.learn.parameters import (
    SHARE,
    StrOptions,
    check_parameters,
)
from emolab.learn.tags import Abilities, Declared
from emolab.progress import part, tracked

Priors = str | Mapping[Any, float] | Sequence[float]


class GaussianBayes(ClassifierMixin, Declared):
    """One regularised Gaussian per class; `emolab.learn._solvers.covariance` has the formula.

    "auto" takes the amount that gives held-out training speakers (`groups`) the highest mean
    posterior of their true class.

    Parameters
    ----------
    pooling : float in [0, 1] or "auto"
        How far each class's covariance moves toward the pooled one; 1 gives linear boundaries.
    shrinkage : float in [0, 1] or "auto"
        How far the pooled covariance moves toward its diagonal.
    priors : "uniform", "empirical", or a weight per class
        Uniform priors maximise the unweighted average recall.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The classes, sorted.
    pooling_, shrinkage_ : float
        The amounts used.

    Examples
    --------
    >>> from emolab.learn import GaussianBayes
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["sad"] * 3 + ["glad"] * 3
    >>> GaussianBayes().fit(X, y).predict([[1.5], [7.5]]).tolist()
    ['sad', 'glad']
    """

    abilities = Abilities(needs_classes=True)
    __metadata_request__fit: ClassVar[dict] = {"groups": True}
    _parameter_constraints: ClassVar[dict] = {
        "pooling": [SHARE, StrOptions({"auto"})],
        "shrinkage": [SHARE, StrOptions({"auto"})],
        "priors": [StrOptions({"uniform", "empirical"}), dict, "array-like"],
    }

    def __init__(
        self,
        pooling: float | str = "auto",
        shrinkage: float | str = "auto",
        priors: Priors = "uniform",
    ) -> None:
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.priors = priors

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose the amounts that are "auto", and fit each class's density.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array of shape (rows,)
            The classes.
        groups : array of shape (rows,), optional
            What inner folds keep whole, such as the speakers.

        Returns
        -------
        self
        """
        check_parameters(self)
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        self.priors_ = self._priors(np.bincount(classes))
        self.whitening_ = Whitening.fit(rows, classes)
        with part(0.1, 0.5):
            self.pooling_, self.shrinkage_ = choose_amounts(
                self.whitening_.scaled(rows), classes, groups, self.pooling, self.shrinkage
            )
        white = self.whitening_(rows, self.shrinkage_)
        with part(0.5, 1):
            numbers = tracked(range(len(self.classes_)))
            self.densities_ = [self._fit_density(white[classes == c]) for c in numbers]
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each class.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes_`.
        """
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        white = self.whitening_(rows, self.shrinkage_)
        scores = [density.log_density(white, self.pooling_) for density in self.densities_]
        return softmax(np.column_stack(scores) + np.log(self.priors_), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class of each row.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.

        Returns
        -------
        array of shape (rows,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _fit_density(self, rows: np.ndarray) -> Any:
        return Gaussian.fit(rows)

    def _priors(self, counts: np.ndarray) -> np.ndarray:
        if isinstance(self.priors, str):
            weights = counts if self.priors == "empirical" else np.ones(len(counts))
        elif isinstance(self.priors, Mapping):
            weights = np.array([self.priors.get(label, 0) for label in self.classes_], dtype=float)
        else:
            weights = np.asarray(self.priors, dtype=float)
        if weights.shape != counts.shape or not (weights > 0).all():
            classes = ", ".join(map(str, self.classes_))
            raise UserError(f"priors needs a positive weight for each of: {classes}.")
        return weights / weights.sum()
