"""Resampling of the training rows, through imbalanced-learn."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from imblearn import over_sampling, under_sampling
from numpy.typing import ArrayLike
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data
from threadpoolctl import threadpool_limits

from emolab.errors import UserError
from emolab.learn._solvers.neighbour_vote import NeighbourVote
from emolab.learn._solvers.nominal import Nominal
from emolab.learn.tags import Abilities, Declared

Factors = Mapping[Any, float] | None
Seed = int | np.random.RandomState | None


class _Balancer(Declared, ABC):
    """Brings the classes to one size, or each to a multiple of its own."""

    abilities = Abilities(needs_classes=True)
    _grows = True

    def __init__(self, *, factors: Factors = None, random_state: Seed = 0) -> None:
        self.factors = factors
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Resample, and keep only `sample_indices_`.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array of shape (rows,)
            The classes.

        Returns
        -------
        self
        """
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Resample the rows.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array of shape (rows,)
            The classes.

        Returns
        -------
        X, y : array
            The new rows and their classes.
        """
        values, names = validate_data(self, X, y, dtype=(np.float64, np.float32))
        check_classification_targets(names)
        classes, labels, counts = np.unique(names, return_inverse=True, return_counts=True)
        resampled, self.sample_indices_ = self._resample(
            values, labels, self._sizes(classes, counts)
        )
        return resampled, names[self.sample_indices_]

    @abstractmethod
    def _resample(
        self, values: np.ndarray, labels: np.ndarray, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The new rows and their `sample_indices_`, with `sizes[label]` rows of each class."""

    def _sizes(self, classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
        if self.factors is None:
            return np.full_like(counts, counts.max() if self._grows else counts.min())
        if not isinstance(self.factors, Mapping) or not all(
            map(self._is_factor, self.factors.values())
        ):
            allowed = "of 1 or more, as in {A: 2}" if self._grows else "in (0, 1], as in {N: 0.5}"
            raise UserError(f"factors must give classes a number {allowed}, not {self.factors}.")
        # YAML reads the class name 1 as a number.
        by_name = {str(name): factor for name, factor in self.factors.items()}
        factors = [by_name.get(str(name), 1) for name in classes]
        return np.maximum(np.rint(counts * factors), 1).astype(np.intp)

    def _is_factor(self, factor: Any) -> bool:
        if not isinstance(factor, Real):
            return False
        return 1 <= float(factor) < np.inf if self._grows else 0 < float(factor) <= 1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class _RandomBalancer(_Balancer):
    abilities = Abilities(needs_classes=True, only_copies_rows=True)
    _sampler: type

    def _resample(
        self, values: np.ndarray, labels: np.ndarray, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        # Row numbers are resampled, so the table is copied only once.
        numbers = np.arange(len(labels))[:, None]
        rows = _run(self._sampler, numbers, labels, sizes, random_state=self.random_state).ravel()
        return values[rows], rows


class Oversampler(_RandomBalancer):
    """Repeats random rows of the smaller classes, after the original rows.

    Parameters
    ----------
    factors : dict, optional
        For each class that it names, the new size over the old, from 1. A name without rows
        is passed over. None makes all classes as large as the largest.
    random_state : int, RandomState or None
        Seeds the choice of rows.

    Attributes
    ----------
    sample_indices_ : array of int
        For each output row, the input row that it is or stems from.

    Examples
    --------
    >>> from emolab.learn import Oversampler
    >>> X, y = Oversampler().fit_resample([[0], [1], [2], [8], [9]], list("aaabb"))
    >>> y.tolist()
    ['a', 'a', 'a', 'b', 'b', 'b']
    """

    _sampler = over_sampling.RandomOverSampler


class Undersampler(_RandomBalancer):
    """Keeps a random part of the larger classes.

    Parameters
    ----------
    factors : dict, optional
        For each class that it names, the new size over the old, in (0, 1]. A name without rows
        is passed over. None makes all classes as large as the smallest.
    random_state : int, RandomState or None
        Seeds the choice of rows.

    Attributes
    ----------
    sample_indices_ : array of int
        For each output row, the input row that it is or stems from.

    Examples
    --------
    >>> from emolab.learn import Undersampler
    >>> X, y = Undersampler().fit_resample([[0], [1], [2], [8], [9]], list("aaabb"))
    >>> y.tolist()
    ['a', 'a', 'b', 'b']
    """

    _sampler = under_sampling.RandomUnderSampler
    _grows = False


class SMOTE(_Balancer):
    """Adds synthetic rows to the smaller classes, after the original rows (Chawla et al. 2002).

    A numeric row lies on the line from a row to one of its neighbours in the class, and counts as
    stemming from the nearest original. A nominal row is the vote of a row and its neighbours.

    Parameters
    ----------
    factors : dict, optional
        For each class that it names, the new size over the old, from 1. A name without rows
        is passed over. None makes all classes as large as the largest.
    k_neighbors : int
        A class with too few rows uses all it has; a lone row is copied.
    discrete : bool
        Whether all columns are nominal codes.
    random_state : int, RandomState or None
        Seeds the choice of rows.

    Attributes
    ----------
    sample_indices_ : array of int
        For each output row, the input row that it is or stems from.

    Examples
    --------
    >>> from emolab.learn import SMOTE
    >>> X, y = SMOTE().fit_resample([[0], [1], [2], [8], [9]], list("aaabb"))
    >>> print(y[-1], 8 < X[-1, 0] < 9)
    b True
    """

    def __init__(
        self,
        *,
        factors: Factors = None,
        k_neighbors: int = 5,
        discrete: bool = False,
        random_state: Seed = 0,
    ) -> None:
        super().__init__(factors=factors, random_state=random_state)
        self.k_neighbors = k_neighbors
        self.discrete = discrete

    def _resample(
        self, values: np.ndarray, labels: np.ndarray, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        if not isinstance(self.k_neighbors, Integral) or self.k_neighbors < 1:
            raise UserError(
                f"k_neighbors must be a whole number, 1 or more, not {self.k_neighbors!r}."
            )
        if np.ndim(self.discrete):
            raise UserError("SMOTE takes all columns alike: discrete must be true or false.")
        rng = check_random_state(self.random_state)
        vote = NeighbourVote(Nominal.of(values.T, len(values)), labels) if self.discrete else None
        resampled = np.empty((sizes.sum(), values.shape[1]), dtype=values.dtype)
        resampled[: len(values)] = values
        origins = [np.arange(len(values))]
        end = len(values)
        with threadpool_limits(1):
            for label in np.flatnonzero(sizes > np.bincount(labels)):
                members = np.flatnonzero(labels == label)
                count, k = sizes[label] - len(members), min(self.k_neighbors, len(members) - 1)
                new = slice(end, end + count)
                if vote:
                    seeds = rng.choice(len(members), count)
                    resampled[new] = vote.rows(members, seeds, k)
                else:
                    resampled[new], seeds = _interpolate(values[members], count, k, rng)
                origins.append(members[seeds])
                end += count
        return resampled, np.concatenate(origins)


def _interpolate(
    rows: np.ndarray, count: int, k: int, rng: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    """`count` synthetic rows for one class, and the position of the original nearest to each."""
    if k == 0:
        return rows.repeat(count, axis=0), np.zeros(count, dtype=np.intp)
    labels, sizes = np.zeros(len(rows), dtype=np.intp), np.array([len(rows) + count])
    grown = _run(over_sampling.SMOTE, rows, labels, sizes, k_neighbors=k, random_state=rng)
    return grown[-count:], pairwise_distances_argmin(grown[-count:], rows)


def _run(
    sampler: type, values: np.ndarray, labels: np.ndarray, sizes: np.ndarray, **options: Any
) -> np.ndarray:
    """The rows that one of the library's samplers gives for these class sizes."""
    # The library refuses a single class, so a spare row goes in under a class of its own.
    spare = len(sizes)
    resampled, new_labels = sampler(
        sampling_strategy=dict(enumerate(sizes.tolist())), **options
    ).fit_resample(np.vstack([values, values[:1]]), np.append(labels, spare))
    return resampled[new_labels != spare]
