"""Feature selection by sequential floating forward search, for classes and for ratings."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from emolab.learn._solvers.criteria import GaussianCriterion, LeastSquaresCriterion
from emolab.learn._solvers.floating_search import Criterion, RefitCriterion, floating_search
from emolab.learn._validation import SHARE, HasMethods, as_blocks, check_parameters, whole_from
from emolab.learn.folds import inner_folds
from emolab.learn.tags import Abilities, Declared


class FloatingSelector(SelectorMixin, Declared, ABC):
    n_features: int
    estimator: Any
    max_folds: int
    max_candidates: int | None
    max_rows: int | None

    __metadata_request__fit: ClassVar[dict] = {"groups": True}
    _parameter_constraints: ClassVar[dict] = {
        "n_features": [whole_from(1)],
        "estimator": [HasMethods(["fit", "predict"]), None],
        "shrinkage": [SHARE],
        "max_folds": [whole_from(2)],
        "max_candidates": [whole_from(1), None],
        "max_rows": [whole_from(10), None],
    }

    @abstractmethod
    def _target(self, y: np.ndarray) -> np.ndarray:
        """As the two methods below take it."""

    @abstractmethod
    def _explained(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """In proportion to the variance of each column that the target explains."""

    @abstractmethod
    def _criterion(self, X: np.ndarray, y: np.ndarray, folds: np.ndarray, size: int) -> Criterion:
        """The one in closed form."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search for the best subset of each size.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array of shape (rows,)
            The classes, or the ratings.
        groups : array of shape (rows,), optional
            What inner folds keep whole, such as the speakers.

        Returns
        -------
        self
        """
        check_parameters(self)
        blocks, given = as_blocks(self, X, y, ensure_min_samples=2)
        target = self._target(given)
        sample = self._sample(target)
        rows, target = np.asarray(blocks[sample]), target[sample]
        groups = None if groups is None else np.asarray(groups)[sample]
        candidates = self._candidates(rows, target)
        size = min(self.n_features, len(candidates))
        folds = inner_folds(target, groups, self.max_folds)
        criterion = (
            self._criterion(rows[:, candidates], target, folds, size)
            if self.estimator is None
            else RefitCriterion(rows[:, candidates], target, folds, self.estimator)
        )
        best = floating_search(criterion, size)
        self.scores_ = np.array([score for score, _ in best.values()])
        self.subsets_ = [candidates[subset] for _, subset in best.values()]
        return self

    def _sample(self, y: np.ndarray) -> np.ndarray:
        """At most `max_rows` row numbers. Rare classes keep all theirs, as each counts equally."""
        order = pd.Series(np.random.default_rng(0).permutation(len(y)))
        turns = order.groupby(y[order] * (y.dtype.kind != "f")).cumcount()
        return np.sort(order[np.argsort(turns.to_numpy(), kind="stable")[: self.max_rows]])

    def _candidates(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        varying = np.flatnonzero(np.ptp(X, axis=0))
        if not len(varying):
            return np.arange(1)
        if self.max_candidates is None or len(varying) <= self.max_candidates:
            return varying
        shares = (self._explained(X, y) / np.maximum(X.var(axis=0), np.finfo(float).tiny))[varying]
        kept = max(self.max_candidates, self.n_features)
        return np.sort(varying[np.argsort(-shares, kind="stable")[:kept]])

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.subsets_[-1])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class SFFS(FloatingSelector):
    """Sequential floating forward selection, scored on held-out training speakers (`groups`).

    Parameters
    ----------
    n_features : int
        The size of the subset, if that many columns vary.
    estimator : classifier, optional
        Refitted for every candidate subset. None scores `GaussianBayes` in closed form, which is
        hundreds of times faster.
    pooling, shrinkage : float in [0, 1]
        The amounts of that `GaussianBayes`.
    max_folds : int
        The most inner folds.
    max_candidates : int or None
        A wider table is first cut to this many columns, by their F ratio.
    max_rows : int or None
        A longer table is searched on a fixed sample of this many rows, even in its classes.

    Attributes
    ----------
    subsets_ : list of arrays
        The best subset of each size, from 1.
    scores_ : array
        Their inner scores. They were maximised, so they overstate what new speakers will get.

    Examples
    --------
    >>> from emolab.learn import SFFS
    >>> X, y = [[n % 2, n] for n in range(20)], ["sad"] * 10 + ["glad"] * 10
    >>> SFFS(n_features=1).fit(X, y).get_support().tolist()
    [False, True]
    """

    abilities = Abilities(
        needs_classes=True, takes_blocks=True, for_ratings="RatingSFFS", ranks_subsets=True
    )
    _parameter_constraints: ClassVar[dict] = {
        **FloatingSelector._parameter_constraints,
        "pooling": [SHARE],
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
        max_rows: int | None = 10_000,
    ) -> None:
        self.n_features = n_features
        self.estimator = estimator
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.max_folds = max_folds
        self.max_candidates = max_candidates
        self.max_rows = max_rows

    def _target(self, y: np.ndarray) -> np.ndarray:
        check_classification_targets(y)
        return np.unique(y, return_inverse=True)[1]

    def _explained(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        centre = X.mean(axis=0)
        between = np.zeros(X.shape[1])
        for label, count in enumerate(np.bincount(y)):
            between += count * (X[y == label].mean(axis=0) - centre) ** 2
        return between

    def _criterion(self, X: np.ndarray, y: np.ndarray, folds: np.ndarray, size: int) -> Criterion:
        return GaussianCriterion(
            X, y, folds, size=size, pooling=self.pooling, shrinkage=self.shrinkage
        )


class RatingSFFS(FloatingSelector):
    """`SFFS` for a continuous target, scored by R² on held-out training speakers (`groups`).

    Parameters
    ----------
    n_features : int
        The size of the subset, if that many columns vary.
    estimator : regressor, optional
        Refitted for every candidate subset. None scores a ridge regression in closed form.
    shrinkage : float in [0, 1]
        How far that regression's covariances move toward their diagonal.
    max_folds : int
        The most inner folds.
    max_candidates : int or None
        A wider table is first cut to this many columns, by their correlation with the target.
    max_rows : int or None
        A longer table is searched on a fixed sample of this many rows.

    Attributes
    ----------
    subsets_ : list of arrays
        The best subset of each size, from 1.
    scores_ : array
        Their inner scores. They were maximised, so they overstate what new speakers will get.

    Examples
    --------
    >>> from emolab.learn import RatingSFFS
    >>> X, y = [[n % 2, n] for n in range(20)], [1 + n / 5 for n in range(20)]
    >>> RatingSFFS(n_features=1).fit(X, y).get_support().tolist()
    [False, True]
    """

    abilities = Abilities(ranks_subsets=True, takes_blocks=True)

    def __init__(
        self,
        n_features: int = 50,
        *,
        estimator: BaseEstimator | None = None,
        shrinkage: float = 0.3,
        max_folds: int = 10,
        max_candidates: int | None = 2000,
        max_rows: int | None = 10_000,
    ) -> None:
        self.n_features = n_features
        self.estimator = estimator
        self.shrinkage = shrinkage
        self.max_folds = max_folds
        self.max_candidates = max_candidates
        self.max_rows = max_rows

    def _target(self, y: np.ndarray) -> np.ndarray:
        return y.astype(np.float64)

    def _explained(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return ((y - y.mean()) @ X) ** 2

    def _criterion(self, X: np.ndarray, y: np.ndarray, folds: np.ndarray, size: int) -> Criterion:
        return LeastSquaresCriterion(X, y, folds, size=size, shrinkage=self.shrinkage)
