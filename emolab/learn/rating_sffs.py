"""Feature selection by floating search, for a rating."""

import numpy as np
from sklearn.base import BaseEstimator

from emolab.learn._solvers.floating_search import Criterion
from emolab.learn._solvers.floating_selector import FloatingSelector
from emolab.learn._solvers.least_squares_criterion import LeastSquaresCriterion
from emolab.learn.tags import Abilities


class RatingSFFS(FloatingSelector):
    """`SFFS` for a continuous target, scored by R² on held-out training speakers (`groups`).

    Parameters
    ----------
    n_features : int
        The size of the subset, if that many columns vary.
    estimator : regressor, optional
        Refitted for every candidate subset. None scores a ridge regression in closed form.
    shrinkage : float in [0, 1]
        How far that regression's covariances move toward their diagonal.
    max_folds : int
        The most inner folds.
    max_candidates : int or None
        A wider table is first cut to this many columns, by their correlation with the target.
    max_rows : int or None
        A longer table is searched on a fixed sample of this many rows.

    Attributes
    ----------
    subsets_ : list of arrays
        The best subset of each size, from 1.
    scores_ : array
        Their inner scores. They were maximised, so they overstate what new speakers will get.

    Examples
    --------
    >>> from emolab.learn import RatingSFFS
    >>> X, y = [[n % 2, n] for n in range(20)], [1 + n / 5 for n in range(20)]
    >>> RatingSFFS(n_features=1).fit(X, y).get_support().tolist()
    [False, True]
    """

    abilities = Abilities(ranks_subsets=True, takes_blocks=True)

    def __init__(
        self,
        n_features: int = 50,
        *,
        estimator: BaseEstimator | None = None,
        shrinkage: float = 0.3,
        max_folds: int = 10,
        max_candidates: int | None = 2000,
        max_rows: int | None = 10_000,
    ) -> None:
        self.n_features = n_features
        self.estimator = estimator
        self.shrinkage = shrinkage
        self.max_folds = max_folds
        self.max_candidates = max_candidates
        self.max_rows = max_rows

    def _target(self, y: np.ndarray) -> np.ndarray:
        return y.astype(np.float64)

    def _explained(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return ((y - y.mean()) @ X) ** 2

    def _criterion(self, X: np.ndarray, y: np.ndarray, folds: np.ndarray, size: int) -> Criterion:
        return LeastSquaresCriterion(X, y, folds, size=size, shrinkage=self.shrinkage)
