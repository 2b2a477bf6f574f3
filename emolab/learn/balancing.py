"""Class balancing of the training rows: random oversampling, undersampling and SMOTE."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
from imblearn import over_sampling, under_sampling
from numpy.typing import ArrayLike
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils import Tags, check_random_state, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data
from threadpoolctl import threadpool_limits

from emolab.errors import UserError
from emolab.learn._base import FLOATS, check_integer
from emolab.learn._solvers.nominal import Nominal
from emolab.learn.tags import Abilities, Declared

_BATCH = 512
_FLOAT32_EXACT = 2**24


class NeighbourVote:
    """SMOTE for nominal features: a new row is the majority vote of a row and its neighbours.

    The distance is the value difference metric: for codes a and b, the sum over features of (Σ over
    classes of |P(class | a) − P(class | b)|)². The result equals that of imbalanced-learn's
    `SMOTEN`, which needs far more time and memory, because it builds a matrix of all pairs of rows
    for each feature.
    """

    def __init__(self, table: Nominal, labels: np.ndarray) -> None:
        self._codes, self._starts, self._sizes = table.codes, table.starts, table.sizes
        counts = table.class_counts(labels)
        probabilities = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        differences = [
            np.abs(levels[:, None] - levels).sum(axis=2) ** 2
            for levels in np.split(probabilities, self._starts[1:])
        ]
        # Integers that float32 sums exactly make the distances independent of the BLAS library.
        scale = _FLOAT32_EXACT / (sum(feature.max() for feature in differences) or 1)
        self._differences = [np.floor(d * scale).astype(np.float32) for d in differences]

    def rows(self, members: np.ndarray, seeds: np.ndarray, k: int) -> np.ndarray:
        """Make one row per seed, by the vote of the seed and its `k` nearest rows of `members`.

        `seeds` are positions in `members`. On a tie, the earlier row and the lower code win.
        """
        codes = np.ascontiguousarray(self._codes[:, members].T)
        distinct, position = np.unique(seeds, return_inverse=True)
        voters = self._nearest(codes, distinct, k + 1)
        voted = [_mode(codes[voters[batch]]) for batch in gen_batches(len(voters), _BATCH)]
        return np.concatenate(voted)[position]

    def _nearest(self, codes: np.ndarray, seeds: np.ndarray, count: int) -> np.ndarray:
        """The positions in `codes` of each seed's nearest rows; shape (seeds, count)."""
        levels = np.zeros((len(codes), self._sizes.sum()), dtype=bool)
        np.put_along_axis(levels, codes + self._starts, True, axis=1)
        nearest = []
        for batch in gen_batches(len(seeds), _BATCH):
            batch_seeds = seeds[batch]
            costs = np.hstack(
                [
                    cost[code]
                    for cost, code in zip(self._differences, codes[batch_seeds].T, strict=True)
                ]
            )
            # A distance is the dot product of the levels' costs with a row's one-hot codes.
            distances = np.hstack(
                [
                    costs @ levels[rows].astype(np.float32).T
                    for rows in gen_batches(len(codes), _BATCH)
                ]
            )
            distances[np.arange(len(batch_seeds)), batch_seeds] = -1
            sort_keys = distances.astype(np.int64) * len(codes) + np.arange(len(codes))
            nearest.append(sort_keys.argpartition(count - 1, axis=1)[:, :count].copy())
        return np.concatenate(nearest)


def _mode(ballots: np.ndarray) -> np.ndarray:
    """The most common code along axis 1 of (rows, voters, features); the lowest on a tie."""
    votes = [(ballots == code).sum(axis=1, dtype=np.int16) for code in range(ballots.max() + 1)]
    return np.argmax(votes, axis=0).astype(np.int16)


Factors = Mapping[Any, float] | None
Seed = int | np.random.RandomState | None


class _Balancer(Declared, ABC):
    """Resamples the classes to equal size, or each class by a given factor."""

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
        values, names = validate_data(self, X, y, dtype=FLOATS)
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
        rows = _run_sampler(
            self._sampler, numbers, labels, sizes, random_state=self.random_state
        ).ravel()
        return values[rows], rows


class Oversampler(_RandomBalancer):
    """Repeats random rows of the smaller classes, after the original rows.

    Parameters
    ----------
    factors : dict, optional
        For each class that it names, the ratio of the new size to the old, 1 or more. A class
        without rows is ignored. None makes all classes as large as the largest.
    random_state : int, RandomState or None
        The seed for the choice of rows.

    Attributes
    ----------
    sample_indices_ : array of int
        For each output row, the input row that is its source.

    Examples
    --------
    >>> from emolab.learn import Oversampler
    >>> X, y = Oversampler().fit_resample([[0], [1], [2], [8], [9]], list("aaabb"))
    >>> y.tolist()
    ['a', 'a', 'a', 'b', 'b', 'b']
    """

    _sampler = over_sampling.RandomOverSampler


class Undersampler(_RandomBalancer):
    """Keeps a random sample of the larger classes.

    Parameters
    ----------
    factors : dict, optional
        For each class that it names, the ratio of the new size to the old, in (0, 1]. A class
        without rows is ignored. None makes all classes as large as the smallest.
    random_state : int, RandomState or None
        The seed for the choice of rows.

    Attributes
    ----------
    sample_indices_ : array of int
        For each output row, the input row that is its source.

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

    With numeric features, a new row lies on the line from a row to one of its neighbours in the
    class, and the nearest original row counts as its source. With nominal features, a new row is
    the majority vote of a row and its neighbours.

    Parameters
    ----------
    factors : dict, optional
        As in `Oversampler`.
    k_neighbors : int
        The number of neighbours. A smaller class uses all its rows, and a single row is copied.
    discrete : bool
        Whether all columns are nominal codes.
    random_state : int, RandomState or None
        The seed for the choice of rows.

    Attributes
    ----------
    sample_indices_ : array of int
        For each output row, the input row that is its source.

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
        check_integer("k_neighbors", self.k_neighbors, 1)
        if np.ndim(self.discrete):
            raise UserError(
                "SMOTE cannot mix nominal and numeric columns: discrete must be true or false."
            )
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
    grown = _run_sampler(over_sampling.SMOTE, rows, labels, sizes, k_neighbors=k, random_state=rng)
    return grown[-count:], pairwise_distances_argmin(grown[-count:], rows)


def _run_sampler(
    sampler: type, values: np.ndarray, labels: np.ndarray, sizes: np.ndarray, **options: Any
) -> np.ndarray:
    """Resample to the class sizes `sizes` with one of imbalanced-learn's samplers."""
    # imbalanced-learn refuses a single class, so add one dummy row with a class of its own.
    spare = len(sizes)
    resampled, new_labels = sampler(
        sampling_strategy=dict(enumerate(sizes.tolist())), **options
    ).fit_resample(np.vstack([values, values[:1]]), np.append(labels, spare))
    return resampled[new_labels != spare]
