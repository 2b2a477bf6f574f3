"""What `CFS` and `RatingCFS` share: Hall's merit and Weka's search, for any correlation."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from emolab.errors import UserError
from emolab.learn._solvers.nominal import FLOATS_WITH_NAN
from emolab.learn.tags import Declared

_MIN_GAIN = 1e-5

#: From a feature to its correlation with each feature, between 0 and 1.
Correlations = Callable[[int], np.ndarray]


class CorrelationSelector(SelectorMixin, Declared, ABC):
    patience: int
    locally_predictive: bool
    support_: np.ndarray

    @abstractmethod
    def _correlate(self, values: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, Correlations]:
        """Each feature's correlation with the target, and those among the features."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Search for the subset with the highest merit.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array of shape (rows,)
            The classes, or the ratings.

        Returns
        -------
        self
        """
        if not isinstance(self.patience, Integral) or self.patience < 1:
            raise UserError(f"patience must be a whole number, 1 or more, not {self.patience!r}.")
        values, y = validate_data(self, X, y, **FLOATS_WITH_NAN)
        self.relevance_, correlations = self._correlate(values, y)
        best = _best_first(_Subset.empty(correlations, self.relevance_), self.patience)
        self.merit_ = best.merit
        if self.locally_predictive:
            best = _add_locally_predictive(best)
        self.support_ = np.isin(np.arange(values.shape[1]), best.members or 0)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@dataclass(frozen=True)
class _Subset:
    """Some features, with the running sums that score all their extensions at once.

    No matrix of pairs is kept: a subset costs a few numbers per feature.
    """

    correlations: Correlations
    relevance: np.ndarray
    members: tuple[int, ...]
    relevance_sum: float
    pair_sum: float
    # For every feature, the sum and the maximum of its correlation with the members but the newest.
    earlier_overlap: tuple[np.ndarray, np.ndarray]

    @classmethod
    def empty(cls, correlations: Correlations, relevance: np.ndarray) -> Self:
        zeros = np.zeros(len(relevance))
        return cls(correlations, relevance.astype(np.float64), (), 0.0, 0.0, (zeros, zeros))

    @cached_property
    def overlap(self) -> tuple[np.ndarray, np.ndarray]:
        """`earlier_overlap` with the newest member. Most subsets are dropped before needing it."""
        total, highest = self.earlier_overlap
        if not self.members:
            return total, highest
        newest = self.correlations(self.members[-1])
        return total + newest, np.maximum(highest, newest)

    @property
    def merit(self) -> float:
        return float(self.relevance_sum / np.sqrt(max(len(self.members), 1) + 2 * self.pair_sum))

    def extension_merits(self) -> np.ndarray:
        """The merit with each feature added; −inf for a member."""
        pair_sums = self.pair_sum + self.overlap[0]
        merits = (self.relevance_sum + self.relevance) / np.sqrt(
            len(self.members) + 1 + 2 * pair_sums
        )
        merits[list(self.members)] = -np.inf
        return merits

    def plus(self, feature: int) -> _Subset:
        return _Subset(
            self.correlations,
            self.relevance,
            (*self.members, feature),
            self.relevance_sum + self.relevance[feature],
            self.pair_sum + self.overlap[0][feature],
            self.overlap,
        )


def _best_first(start: _Subset, patience: int) -> _Subset:
    """Extend the most promising of `patience` waiting subsets; on equal merit, the older one."""
    best, waiting, stale = start, [start], 0
    while waiting and stale < patience:
        parent = waiting.pop(0)
        merits = parent.extension_merits()
        stale += 1
        # In column order, each must beat the best so far by a margin: this is not quite argmax.
        while (better := merits - best.merit > _MIN_GAIN).any():
            best, stale = parent.plus(int(better.argmax())), 0
        leaders = _leaders(merits, patience)
        waiting += [parent.plus(int(feature)) for feature in leaders if merits[feature] >= 0]
        waiting = sorted(waiting, key=lambda subset: -subset.merit)[:patience]
    return best


def _leaders(merits: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` highest stand, best first; on equal merit, the earlier."""
    least = -np.sort(-merits)[:count][-1]
    contenders = np.flatnonzero(~(merits < least))
    return contenders[np.argsort(-merits[contenders], kind="stable")[:count]]


def _add_locally_predictive(subset: _Subset) -> _Subset:
    searched = set(subset.members)
    for feature in np.argsort(-subset.relevance, kind="stable").tolist():
        if feature not in searched and subset.overlap[1][feature] <= subset.relevance[feature]:
            subset = subset.plus(feature)
    return subset
