"""Correlation-based feature selection (Hall 1998, 2000), for classes and for ratings."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from emolab.errors import UserError
from emolab.learn._solvers.nominal import FLOATS_WITH_NAN, Nominal, discrete_mask
from emolab.learn._solvers.symmetrical_uncertainty import Uncertainty
from emolab.learn.discretization import MDLCutter, interval_codes, quantile_cut_points
from emolab.learn.tags import Abilities, Declared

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


class CFS(CorrelationSelector):
    """Selects features that tell much about the class and little about each other.

    The merit of k features is Σ SU(feature, class) / sqrt(k + 2·Σ SU(pair)), SU being symmetrical
    uncertainty. Numeric features are cut by MDL for this; `transform` returns them uncut. The
    subset is that of Weka's `CfsSubsetEval` with `BestFirst`, and is never empty.

    Parameters
    ----------
    patience : int
        The search ends after this many expansions in a row without a better subset.
    locally_predictive : bool
        Then add each feature that tells more about the class than about any selected feature.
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

        # Where MDL cuts nothing, halves still tell weak features from useless ones.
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

    The subset is Weka's for standardised features. On others Weka weighs each feature by its
    standard deviation, whereas here units never matter. A missing value counts as the mean.

    Parameters
    ----------
    patience : int
        The search ends after this many expansions in a row without a better subset.
    locally_predictive : bool
        Then add each feature that tells more about the target than about any selected feature.

    Attributes
    ----------
    support_ : array of bool
        The selected columns.
    merit_ : float
        The merit of the subset that the search found, before any additions.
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
    """Each column less its mean, scaled to length 1; zeros if it is constant."""
    deviations = columns.astype(np.float64)
    deviations -= np.fmin.reduce(deviations)  # so that a constant is exactly 0
    missing = np.isnan(deviations)
    deviations[missing] = 0
    deviations -= deviations.sum(axis=0) / np.maximum((~missing).sum(axis=0), 1)
    deviations[missing] = 0
    lengths = np.sqrt(np.einsum("nd,nd->d", deviations, deviations))
    deviations /= np.where(lengths > 0, lengths, 1)
    return deviations
