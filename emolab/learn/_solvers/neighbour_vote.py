"""SMOTE's rule for nominal features (Chawla et al. 2002), in little time and memory.

It gives what imbalanced-learn's `SMOTEN` gives, but that builds a matrix of all pairs of rows for
each feature in turn.
"""

import numpy as np
from sklearn.utils import gen_batches

from emolab.learn._solvers.nominal import Nominal

_BATCH = 512
_FLOAT32_EXACT = 2**24


class NeighbourVote:
    """Makes a row from the most common code of each feature among a row and its neighbours.

    Neighbours are nearest by the value difference metric,
    Σ over features of (Σ over classes of |P(class | a) − P(class | b)|)² for codes a and b.
    """

    def __init__(self, table: Nominal, labels: np.ndarray) -> None:
        self._codes, self._starts, self._sizes = table.codes, table.starts, table.sizes
        counts = table.class_counts(labels)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        differences = [
            np.abs(levels[:, None] - levels).sum(axis=2) ** 2
            for levels in np.split(shares, self._starts[1:])
        ]
        # As whole numbers that float32 sums exactly, distances cannot depend on the BLAS in use.
        scale = _FLOAT32_EXACT / (sum(feature.max() for feature in differences) or 1)
        self._differences = [np.floor(d * scale).astype(np.float32) for d in differences]

    def rows(self, members: np.ndarray, seeds: np.ndarray, k: int) -> np.ndarray:
        """(seeds, features): the vote of each seed and its `k` nearest among the rows `members`.

        `seeds` are positions in `members`. A tie goes to the earlier row, and to the lower code.
        """
        codes = np.ascontiguousarray(self._codes[:, members].T)
        distinct, position = np.unique(seeds, return_inverse=True)
        voters = self._nearest(codes, distinct, k + 1)
        voted = [_mode(codes[voters[batch]]) for batch in gen_batches(len(voters), _BATCH)]
        return np.concatenate(voted)[position]

    def _nearest(self, codes: np.ndarray, seeds: np.ndarray, count: int) -> np.ndarray:
        """(seeds, count) positions in `codes`. A distance is (cost of each level) · (one-hot)."""
        levels = np.zeros((len(codes), self._sizes.sum()), dtype=bool)
        np.put_along_axis(levels, codes + self._starts, True, axis=1)
        nearest = []
        for batch in gen_batches(len(seeds), _BATCH):
            own = seeds[batch]
            costs = np.hstack(
                [cost[code] for cost, code in zip(self._differences, codes[own].T, strict=True)]
            )
            distances = np.hstack(
                [
                    costs @ levels[rows].astype(np.float32).T
                    for rows in gen_batches(len(codes), _BATCH)
                ]
            )
            distances[np.arange(len(own)), own] = -1
            untied = distances.astype(np.int64) * len(codes) + np.arange(len(codes))
            nearest.append(untied.argpartition(count - 1, axis=1)[:, :count].copy())
        return np.concatenate(nearest)


def _mode(ballots: np.ndarray) -> np.ndarray:
    """The most common code along axis 1 of (rows, voters, features); the lowest on a tie."""
    votes = [(ballots == code).sum(axis=1, dtype=np.int16) for code in range(ballots.max() + 1)]
    return np.argmax(votes, axis=0).astype(np.int16)
