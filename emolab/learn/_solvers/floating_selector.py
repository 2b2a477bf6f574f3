"""What `SFFS` and `RatingSFFS` share: all but the scores."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from emolab.learn._solvers.floating_search import Criterion, floating_search
from emolab.learn._solvers.inputs import as_blocks
from emolab.learn._solvers.refit_criterion import RefitCriterion
from emolab.learn.folds import inner_folds
from emolab.learn.parameters import (
    SHARE,
    HasMethods,
    check_parameters,
    whole_from,
)
from emolab.learn.tags import Declared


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
