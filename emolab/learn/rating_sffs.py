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
    estimator : regressor or None
        Refitted for every candidate subset. None scores a ridge regression in closed form, whose
        covariances move toward their diagonal by `shrinkage`.
    max_candidates : int or None
        A wider table is first cut to this many columns, by their correlation with the target.

    The other parameters and the attributes are those of `SFFS`.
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
