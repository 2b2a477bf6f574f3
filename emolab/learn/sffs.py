"""Feature selection by floating search, as in Yang & Lugger."""

from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets

from emolab.learn._solvers.floating_search import Criterion
from emolab.learn._solvers.floating_selector import FloatingSelector
from emolab.learn._solvers.gaussian_criterion import GaussianCriterion
from emolab.learn.parameters import SHARE
from emolab.learn.tags import Abilities


class SFFS(FloatingSelector):
    """Sequential floating forward selection, scored on held-out training speakers (`groups`).

    Parameters
    ----------
    n_features : int
        The size of the subset, if that many columns vary.
    estimator : classifier, optional
        Refitted for every candidate subset. None scores `GaussianBayes` in closed form, which is
        hundreds of times faster.
    pooling, shrinkage : float in [0, 1]
        The amounts of that `GaussianBayes`.
    max_folds : int
        The most inner folds.
    max_candidates : int or None
        A wider table is first cut to this many columns, by their F ratio.
    max_rows : int or None
        A longer table is searched on a fixed sample of this many rows, even in its classes.

    Attributes
    ----------
    subsets_ : list of arrays
        The best subset of each size, from 1.
    scores_ : array
        Their inner scores. They were maximised, so they overstate what new speakers will get.

    Examples
    --------
    >>> from emolab.learn import SFFS
    >>> X, y = [[n % 2, n] for n in range(20)], ["sad"] * 10 + ["glad"] * 10
    >>> SFFS(n_features=1).fit(X, y).get_support().tolist()
    [False, True]
    """

    abilities = Abilities(
        needs_classes=True, takes_blocks=True, for_ratings="RatingSFFS", ranks_subsets=True
    )
    _parameter_constraints: ClassVar[dict] = {
        **FloatingSelector._parameter_constraints,
        "pooling": [SHARE],
    }

    def __init__(
        self,
        n_features: int = 50,
        *,
        estimator: BaseEstimator | None = None,
        pooling: float = 0.9,
        shrinkage: float = 0.3,
        max_folds: int = 10,
        max_candidates: int | None = 2000,
        max_rows: int | None = 10_000,
    ) -> None:
        self.n_features = n_features
        self.estimator = estimator
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.max_folds = max_folds
        self.max_candidates = max_candidates
        self.max_rows = max_rows

    def _target(self, y: np.ndarray) -> np.ndarray:
        check_classification_targets(y)
        return np.unique(y, return_inverse=True)[1]

    def _explained(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        centre = X.mean(axis=0)
        between = np.zeros(X.shape[1])
        for label, count in enumerate(np.bincount(y)):
            between += count * (X[y == label].mean(axis=0) - centre) ** 2
        return between

    def _criterion(self, X: np.ndarray, y: np.ndarray, folds: np.ndarray, size: int) -> Criterion:
        return GaussianCriterion(
            X, y, folds, size=size, pooling=self.pooling, shrinkage=self.shrinkage
        )
