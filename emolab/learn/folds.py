"""Inner folds, for choices that an estimator makes from its training rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import has_fit_parameter

from emolab.errors import UserError


def inner_folds(y: ArrayLike, groups: ArrayLike | None, at_most: int) -> np.ndarray:
    """A fold number from 0 for each row; deterministic.

    With two groups (speakers) or more, each stays whole and the folds are about equally large.
    Otherwise the rows of each class are dealt out in turn.
    """
    y = np.asarray(y)
    if groups is not None:
        _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        if len(sizes) > 1:
            loads = np.zeros(min(at_most, len(sizes)))
            fold_of_group = np.empty(len(sizes), dtype=np.intp)
            for group in np.argsort(-sizes, kind="stable"):
                fold_of_group[group] = lightest = loads.argmin()
                loads[lightest] += sizes[group]
            return fold_of_group[group_of_row]
    folds = np.empty(len(y), dtype=np.intp)
    folds[np.argsort(y, kind="stable")] = np.arange(len(y)) % at_most
    return folds


def balanced_weights(classes: np.ndarray) -> np.ndarray:
    """Row weights that sum to 1 and count each class equally, from class numbers."""
    counts = np.bincount(classes)
    return 1 / (counts[classes] * np.count_nonzero(counts))


def fit_with(estimator: Any, X: np.ndarray, y: np.ndarray, **offered: object) -> Any:
    """Fit, passing on those of `offered`, such as `groups`, that the estimator's `fit` names."""
    taken = {key: value for key, value in offered.items() if has_fit_parameter(estimator, key)}
    if "Group" in type(getattr(estimator, "cv", None)).__name__:  # a search with GroupKFold, say
        taken["groups"] = offered.get("groups")
    try:
        return estimator.fit(X, y, **taken)
    except ValueError as error:
        if not type(estimator).__module__.startswith("sklearn."):
            raise
        raise UserError(f"{type(estimator).__name__} cannot be fitted here: {error}") from error
