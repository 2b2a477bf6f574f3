"""Sequential floating forward selection (SFFS) of features, for classes and for ratings."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from emolab.learn._base import FRACTION, HasMethods, as_blocks, check_parameters, integer_from
from emolab.learn._solvers.floating_search import (
    Criterion,
    GaussianCriterion,
    LeastSquaresCriterion,
    RefitCriterion,
    floating_search,
)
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
        "n_features": [integer_from(1)],
        "estimator": [HasMethods(["fit", "predict"]), None],
        "shrinkage": [FRACTION],
        "max_folds": [integer_from(2)],
        "max_candidates": [integer_from(1), None],
        "max_rows": [integer_from(10), None],
    }

    @abstractmethod
    def _encode_target(self, y: np.ndarray) -> np.ndarray:
        """Convert the target to the form that the two methods below take."""

    @abstractmethod
    def _explained_variance(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The variance of each column that the target explains, up to a common factor."""

    @abstractmethod
    def _criterion(self, X: np.ndarray, y: np.ndarray, folds: np.ndarray, size: int) -> Criterion:
        """The closed-form criterion, which is used if there is no `estimator`."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search for the best subset of each size.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array of shape (rows,)
            The classes, or the ratings.
        groups : array of shape (rows,), optional
            Group labels, usually the speakers. Inner folds never split a group.

        Returns
        -------
        self
        """
        check_parameters(self)
        blocks, raw_target = as_blocks(self, X, y, ensure_min_samples=2)
        target = self._encode_target(raw_target)
        sample = self._sample_rows(target)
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

    def _sample_rows(self, y: np.ndarray) -> np.ndarray:
        """Choose up to `max_rows` rows, evenly from the classes, because all count equally."""
        order = pd.Series(np.random.default_rng(0).permutation(len(y)))
        rank_in_class = order.groupby(y[order] * (y.dtype.kind != "f")).cumcount()
        return np.sort(order[np.argsort(rank_in_class.to_numpy(), kind="stable")[: self.max_rows]])

    def _candidates(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        varying = np.flatnonzero(np.ptp(X, axis=0))
        if not len(varying):
            return np.arange(1)
        if self.max_candidates is None or len(varying) <= self.max_candidates:
            return varying
        ratios = (self._explained_variance(X, y) / np.maximum(X.var(axis=0), np.finfo(float).tiny))[
            varying
        ]
        count = max(self.max_candidates, self.n_features)
        return np.sort(varying[np.argsort(-ratios, kind="stable")[:count]])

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
        The number of features to select, or all that are not constant if those are fewer.
    estimator : classifier, optional
        Refitted for every candidate subset. None scores `GaussianBayes` in closed form, which is
        hundreds of times faster.
    pooling, shrinkage : float in [0, 1]
        The regularisation of that `GaussianBayes`.
    max_folds : int
        The maximum number of inner folds.
    max_candidates : int or None
        A wider table is first reduced to this many columns, those with the highest F ratio.
    max_rows : int or None
        A longer table is searched on a fixed, class-balanced sample of this many rows.

    Attributes
    ----------
    subsets_ : list of arrays
        The best subset of each size, from 1.
    scores_ : array
        Their inner scores. The search maximised these, so they are optimistic for new speakers.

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
        "pooling": [FRACTION],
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

    def _encode_target(self, y: np.ndarray) -> np.ndarray:
        check_classification_targets(y)
        return np.unique(y, return_inverse=True)[1]

    def _explained_variance(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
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
    n_features, max_folds : int
        As in `SFFS`, which also describes the fitted attributes.
    estimator : regressor, optional
        Refitted for every candidate subset. None scores a ridge regression in closed form.
    shrinkage : float in [0, 1]
        How far that regression's covariances move toward their diagonal.
    max_candidates : int or None
        A wider table is first reduced to this many columns, by their correlation with the target.
    max_rows : int or None
        A longer table is searched on a fixed sample of this many rows.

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

    def _encode_target(self, y: np.ndarray) -> np.ndarray:
        return y.astype(np.float64)

    def _explained_variance(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return ((y - y.mean()) @ X) ** 2

    def _criterion(self, X: np.ndarray, y: np.ndarray, folds: np.ndarray, size: int) -> Criterion:
        return LeastSquaresCriterion(X, y, folds, size=size, shrinkage=self.shrinkage)
