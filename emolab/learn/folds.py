"""Inner folds, for choices that an estimator makes from its training rows."""

import numpy as np
from numpy.typing import ArrayLike


def inner_folds(
    y: ArrayLike, groups: ArrayLike | None, at_most: int, rng: np.random.Generator | None = None
) -> np.ndarray:
    """A fold number from 0 for each row; deterministic, unless `rng` deals the groups.

    With two groups (speakers) or more, each stays whole and the folds are about equally large.
    Otherwise the rows of each class are dealt out in turn.
    """
    y = np.asarray(y)
    if groups is not None:
        _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        if len(sizes) > 1:
            loads = np.zeros(min(at_most, len(sizes)))
            fold_of_group = np.empty(len(sizes), dtype=np.intp)
            order = rng.permutation(len(sizes)) if rng else np.argsort(-sizes, kind="stable")
            for group in order:
                fold_of_group[group] = lightest = loads.argmin()
                loads[lightest] += sizes[group]
            return fold_of_group[group_of_row]
    folds = np.empty(len(y), dtype=np.intp)
    folds[np.argsort(y, kind="stable")] = np.arange(len(y)) % at_most
    return folds


def balanced_weights(classes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Row weights that sum to 1 and count each class equally, from class numbers.

    Within a class they are in proportion to `weights`.
    """
    totals = np.bincount(classes, weights)
    return (1 if weights is None else weights) / (totals[classes] * np.count_nonzero(totals))
