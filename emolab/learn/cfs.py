"""Correlation-based feature selection (Hall 1998, 2000), for classes and for ratings."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from emolab.learn._base import FLOATS_WITH_NAN, check_integer
from emolab.learn._solvers.mdl import MDLCutter
from emolab.learn._solvers.nominal import Nominal, discrete_mask
from emolab.learn._solvers.symmetrical_uncertainty import Uncertainty
from emolab.learn.discretization import interval_codes, quantile_cut_points
from emolab.learn.tags import Abilities, Declared

_MIN_GAIN = 1e-5

#: Takes a feature's number and returns its correlation with each feature, between 0 and 1.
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
        check_integer("patience", self.patience, 1)
        values, y = validate_data(self, X, y, **FLOATS_WITH_NAN)
        self.relevance_, correlations = self._correlate(values, np.asarray(y))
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
    """A feature subset, with running sums that score all its extensions at once.

    No matrix of pairwise correlations is stored, so a subset costs a few numbers per feature.
    """

    correlations: Correlations
    relevance: np.ndarray
    members: tuple[int, ...]
    relevance_sum: float
    pair_sum: float
    #: Each feature's summed and highest correlation with all members except the newest.
    earlier_overlap: tuple[np.ndarray, np.ndarray]

    @classmethod
    def empty(cls, correlations: Correlations, relevance: np.ndarray) -> Self:
        zeros = np.zeros(len(relevance))
        return cls(correlations, relevance.astype(np.float64), (), 0.0, 0.0, (zeros, zeros))

    @cached_property
    def overlap(self) -> tuple[np.ndarray, np.ndarray]:
        """`earlier_overlap` including the newest member. Lazy, as most subsets never need it."""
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

    def with_feature(self, feature: int) -> _Subset:
        return _Subset(
            self.correlations,
            self.relevance,
            (*self.members, feature),
            self.relevance_sum + self.relevance[feature],
            self.pair_sum + self.overlap[0][feature],
            self.overlap,
        )


def _best_first(start: _Subset, patience: int) -> _Subset:
    """Best-first search with a queue of `patience` subsets. On equal merit the older one wins."""
    best, queue, stale = start, [start], 0
    while queue and stale < patience:
        parent = queue.pop(0)
        merits = parent.extension_merits()
        stale += 1
        # Not argmax: in column order, each candidate must beat the best so far by a margin.
        while (better := merits - best.merit > _MIN_GAIN).any():
            best, stale = parent.with_feature(int(better.argmax())), 0
        top = _top_indices(merits, patience)
        queue += [parent.with_feature(int(feature)) for feature in top if merits[feature] >= 0]
        queue = sorted(queue, key=lambda subset: -subset.merit)[:patience]
    return best


def _top_indices(merits: np.ndarray, count: int) -> np.ndarray:
    """The indices of the `count` highest merits, best first. On a tie the earlier index wins."""
    threshold = -np.sort(-merits)[:count][-1]
    contenders = np.flatnonzero(~(merits < threshold))
    return contenders[np.argsort(-merits[contenders], kind="stable")[:count]]


def _add_locally_predictive(subset: _Subset) -> _Subset:
    searched = set(subset.members)
    for feature in np.argsort(-subset.relevance, kind="stable").tolist():
        if feature not in searched and subset.overlap[1][feature] <= subset.relevance[feature]:
            subset = subset.with_feature(feature)
    return subset


class CFS(CorrelationSelector):
    """Selects features that correlate strongly with the class and weakly with each other.

    The merit of k features is Σ SU(feature, class) / sqrt(k + 2·Σ SU(pair)), SU being symmetrical
    uncertainty. Numeric features are discretised by MDL to compute it, but `transform` returns
    their original values. The subset equals that of Weka's `CfsSubsetEval` with `BestFirst`, and is
    never empty.

    Parameters
    ----------
    patience : int
        The search ends after this many consecutive expansions without a better subset.
    locally_predictive : bool
        After the search, add each feature that correlates more with the class than with any
        selected feature.
    discrete : bool, or one per column
        Whether the columns are nominal codes.

    Attributes
    ----------
    support_ : array of bool
        The selected columns.
    merit_ : float
        The merit of the subset that the search found, before any additions.
    relevance_ : array of shape (features,)
        SU with the class.

    Examples
    --------
    >>> from emolab.learn import CFS
    >>> X, y = [[n % 2, n] for n in range(20)], ["sad"] * 10 + ["glad"] * 10
    >>> CFS().fit(X, y).get_support().tolist()
    [False, True]
    """

    abilities = Abilities(needs_classes=True, for_ratings="RatingCFS")

    def __init__(
        self, *, patience: int = 5, locally_predictive: bool = True, discrete: ArrayLike = False
    ) -> None:
        self.patience = patience
        self.locally_predictive = locally_predictive
        self.discrete = discrete

    def _correlate(self, values: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, Correlations]:
        check_classification_targets(y)
        labels = np.unique(y, return_inverse=True)[1]
        discrete = discrete_mask(self.discrete, values.shape[1])

        # If MDL finds no cut at all, a median split still separates weak and useless features.
        halves = partial(quantile_cut_points, bins=2)
        for cut_points in (MDLCutter(labels, better_encoding=True).cut_points, halves):
            uncertainty = Uncertainty(_nominal(values, discrete, cut_points))
            relevance = uncertainty.with_labels(labels)
            if relevance.any():
                break

        def correlations(feature: int) -> np.ndarray:
            su = uncertainty.with_column(feature)
            su[su == 0] = 1  # Weka's rule, which keeps constant features out
            return su

        return relevance, correlations


def _nominal(
    values: np.ndarray, discrete: np.ndarray, cut_points: Callable[[np.ndarray], np.ndarray]
) -> Nominal:
    columns = (
        column if is_nominal else interval_codes(column, cut_points(column))
        for column, is_nominal in zip(map(np.ascontiguousarray, values.T), discrete, strict=True)
    )
    return Nominal.of(columns, len(values))


class RatingCFS(CorrelationSelector):
    """`CFS` for a continuous target, with the absolute Pearson correlation in place of SU.

    For standardised features, the subset equals Weka's. Otherwise Weka weights each feature by its
    standard deviation, whereas here units never matter. A missing value is replaced by the mean.

    Parameters
    ----------
    patience, locally_predictive : int, bool
        As in `CFS`.

    Attributes
    ----------
    support_, merit_ : array of bool, float
        As in `CFS`.
    relevance_ : array of shape (features,)
        The absolute correlation with the target.

    Examples
    --------
    >>> from emolab.learn import RatingCFS
    >>> X, y = [[n % 2, n] for n in range(20)], [1 + n // 2 / 3 for n in range(20)]
    >>> RatingCFS().fit(X, y).get_support().tolist()
    [False, True]
    """

    def __init__(self, *, patience: int = 5, locally_predictive: bool = True) -> None:
        self.patience = patience
        self.locally_predictive = locally_predictive

    def _correlate(self, values: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, Correlations]:
        features = _unit_deviations(values)
        varies = np.count_nonzero(features, axis=0) > 0

        def correlations(feature: int) -> np.ndarray:
            # Weka's rule, which keeps constant features out.
            return np.where(varies & varies[feature], np.abs(features[:, feature] @ features), 1)

        return np.abs(_unit_deviations(y[:, None])[:, 0] @ features), correlations


def _unit_deviations(columns: np.ndarray) -> np.ndarray:
    """Centre each column and scale it to length 1. A constant column becomes zeros."""
    deviations = columns.astype(np.float64)
    deviations -= np.fmin.reduce(deviations)  # so that a constant is exactly 0
    missing = np.isnan(deviations)
    deviations[missing] = 0
    deviations -= deviations.sum(axis=0) / np.maximum((~missing).sum(axis=0), 1)
    deviations[missing] = 0
    lengths = np.sqrt(np.einsum("nd,nd->d", deviations, deviations))
    deviations /= np.where(lengths > 0, lengths, 1)
    return deviations
