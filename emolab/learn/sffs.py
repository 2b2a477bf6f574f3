"""Feature selection by floating search, as in Yang & Lugger."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils._param_validation import HasMethods, Interval
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from emolab.learn._solvers.floating_search import Criterion, floating_search
from emolab.learn._solvers.gaussian_criterion import GaussianCriterion
from emolab.learn._solvers.refit_criterion import RefitCriterion
from emolab.learn.folds import inner_folds
from emolab.learn.tags import Abilities, Declared


class SFFS(SelectorMixin, Declared):
    """Sequential floating forward selection, scored on held-out training speakers (`groups`).

    Parameters
    ----------
    n_features : int
        The size of the subset, if that many columns vary.
    estimator : classifier or None
        Refitted for every candidate subset. None scores `GaussianBayes` in closed form, with the
        amounts `pooling` and `shrinkage`, which is hundreds of times faster.
    max_folds : int
        The most inner folds.
    max_candidates : int or None
        A wider table is first cut to this many columns, by their F ratio.

    Attributes
    ----------
    subsets_ : list of arrays
        The best subset of each size, from 1.
    scores_ : array
        Their inner scores. They were maximised, so they overstate what new speakers will get.
    """

    abilities = Abilities(needs_classes=True, ranks_subsets=True)
    __metadata_request__fit: ClassVar[dict] = {"groups": True}
    _parameter_constraints: ClassVar[dict] = {
        "n_features": [Interval(Integral, 1, None, closed="left")],
        "estimator": [HasMethods(["fit", "predict"]), None],
        "pooling": [Interval(Real, 0, 1, closed="both")],
        "shrinkage": [Interval(Real, 0, 1, closed="both")],
        "max_folds": [Interval(Integral, 2, None, closed="left")],
        "max_candidates": [Interval(Integral, 1, None, closed="left"), None],
    }

    def __init__(
        self,
        n_features: int = 50,
        *,
        estimator: BaseEstimator | None = None,
        pooling: float = 0.9,
        shrinkage: float = 0.3,
        max_folds: int = 10,
        max_candidates: int | None = 2000,
    ) -> None:
        self.n_features = n_features
        self.estimator = estimator
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.max_folds = max_folds
        self.max_candidates = max_candidates

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        self._validate_params()
        rows, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        classes = np.unique(labels, return_inverse=True)[1]
        candidates = self._candidates(rows, classes)
        size = min(self.n_features, len(candidates))
        folds = inner_folds(classes, groups, self.max_folds)
        best = floating_search(self._criterion(rows[:, candidates], classes, folds, size), size)
        self.scores_ = np.array([score for score, _ in best.values()])
        self.subsets_ = [candidates[subset] for _, subset in best.values()]
        return self

    def _candidates(self, X: np.ndarray, classes: np.ndarray) -> np.ndarray:
        varying = np.flatnonzero(np.ptp(X, axis=0))
        if not len(varying):
            return np.arange(1)
        if self.max_candidates is None or len(varying) <= self.max_candidates:
            return varying
        centre = X.mean(axis=0)
        between = sum(
            count * (X[classes == label].mean(axis=0) - centre) ** 2
            for label, count in enumerate(np.bincount(classes))
        )
        explained = (between / np.maximum(X.var(axis=0), np.finfo(float).tiny))[varying]
        kept = max(self.max_candidates, self.n_features)
        return np.sort(varying[np.argsort(-explained, kind="stable")[:kept]])

    def _criterion(
        self, X: np.ndarray, classes: np.ndarray, folds: np.ndarray, size: int
    ) -> Criterion:
        if self.estimator is not None:
            return RefitCriterion(X, classes, folds, self.estimator)
        return GaussianCriterion(
            X, classes, folds, size=size, pooling=self.pooling, shrinkage=self.shrinkage
        )

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.subsets_[-1])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
