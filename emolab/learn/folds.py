"""Inner cross-validation folds and class weights, for choices that an estimator makes in `fit`."""

import numpy as np
from numpy.typing import ArrayLike


def inner_folds(
    y: ArrayLike, groups: ArrayLike | None, max_folds: int, rng: np.random.Generator | None = None
) -> np.ndarray:
    """Assign each row a fold number from 0. Only `rng`, which shuffles the groups, adds chance.

    With two or more groups (speakers), no group is split and the folds have about the same size.
    Otherwise the folds are stratified by class.
    """
    y = np.asarray(y)
    if groups is not None:
        _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        if len(sizes) > 1:
            loads = np.zeros(min(max_folds, len(sizes)))
            fold_of_group = np.empty(len(sizes), dtype=np.intp)
            order = rng.permutation(len(sizes)) if rng else np.argsort(-sizes, kind="stable")
            for group in order:
                fold_of_group[group] = lightest = loads.argmin()
                loads[lightest] += sizes[group]
            return fold_of_group[group_of_row]
    folds = np.empty(len(y), dtype=np.intp)
    folds[np.argsort(y, kind="stable")] = np.arange(len(y)) % max_folds
    return folds


def balanced_weights(classes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Row weights that sum to 1 and give each class the same total.

    `classes` holds class numbers. Within a class, the result is proportional to `weights`.
    """
    totals = np.bincount(classes, weights)
    return (1 if weights is None else weights) / (totals[classes] * np.count_nonzero(totals))
