"""What the penalised linear classifiers and regressors share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.kernel_approximation import Nystroem
from sklearn.utils.validation import check_is_fitted, validate_data

from emolab.blocks import Blocks
from emolab.learn._solvers.inputs import FLOATS
from emolab.learn._solvers.penalised import PenalisedProblem
from emolab.learn.parameters import (
    POSITIVE,
    StrOptions,
    checked_weights,
    whole_from,
)
from emolab.learn.tags import Abilities, Declared
from emolab.progress import part, tracked

#: Tried in this order, each starting from the solution of the one before.
ALPHAS = (1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003)
#: Serves where the inner folds can validate nothing.
UNVALIDATED_ALPHA = 1.0
#: The search ends once the inner loss is this far above its least.
CLEARLY_WORSE = 0.002
SEARCH_TOLERANCE, FINAL_TOLERANCE = 2e-3, 1e-4
MOST_LANDMARKS = 1500

#: From each inner fold's scores (folds, outputs, rows) to a factor for them, and the loss with it.
Calibration = Callable[[np.ndarray], tuple[float, float]]


class LinearModel(Declared, ABC):
    """Scores that are linear in the features or in their kernel map. A subclass has the loss."""

    abilities = Abilities(takes_blocks=True)
    __metadata_request__fit: ClassVar[dict] = {"groups": True}
    _parameter_constraints: ClassVar[dict] = {
        "alpha": [POSITIVE, None],
        "kernel": [StrOptions({"linear", "rbf"})],
        "folds": [whole_from(2)],
    }

    def __init__(self, alpha: float | None = None, kernel: str = "linear", folds: int = 5) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.folds = folds

    @staticmethod
    @abstractmethod
    def _slope(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The loss's derivative, as `PenalisedProblem` asks for it."""

    def _weighed(
        self, rows: Blocks, y: np.ndarray, groups: Any, sample_weight: ArrayLike | None
    ) -> tuple[Blocks, np.ndarray, Any, np.ndarray | None]:
        """The same four, without the rows that weigh nothing."""
        given = None if sample_weight is None else checked_weights(sample_weight, y)
        if given is None or (kept := given > 0).all():
            return rows, y, groups, given
        groups = None if groups is None else np.asarray(groups)[kept]
        return rows[kept], y[kept], groups, given[kept]

    def _fit_scores(
        self,
        rows: Blocks,
        targets: np.ndarray,
        weights: np.ndarray,
        subsets: np.ndarray,
        calibrate: Calibration | None,
    ) -> float:
        """Choose the penalty by training on `subsets`, and refit. Returns the scores' factor."""
        self.kernel_map_ = _rbf_map(rows) if self.kernel == "rbf" else None
        mapped = rows if self.kernel_map_ is None else rows.then(self.kernel_map_.transform)
        with part(0, 0.4):
            problem = PenalisedProblem(mapped, targets, weights, self._slope)
        self.alpha_, factor, start = self.alpha or UNVALIDATED_ALPHA, 1.0, None
        if calibrate is not None:
            with part(0.4, 0.9):
                factor, start = self._choose_alpha(problem, subsets, calibrate)
        everything = np.ones((1, len(rows)), dtype=bool)
        with part(0.9, 1):
            (solution,) = problem.solve(self.alpha_, everything, start, FINAL_TOLERANCE)
        self.coef_, self.intercept_ = problem.coefficients(solution)
        return factor

    def _choose_alpha(
        self, problem: PenalisedProblem, subsets: np.ndarray, calibrate: Calibration
    ) -> tuple[float, np.ndarray | None]:
        """Sets `alpha_`. Returns the factor, and the mean of the subsets' solutions."""
        least, factor, solutions, start = np.inf, 1.0, None, None
        for alpha in tracked(ALPHAS if self.alpha is None else [self.alpha]):
            solutions = problem.solve(alpha, subsets, solutions, SEARCH_TOLERANCE)
            fitted, loss = calibrate(problem.scores(solutions))
            if loss > least + CLEARLY_WORSE:
                break
            if loss < least:
                least, self.alpha_, factor = loss, alpha, fitted
                start = solutions.mean(axis=0, keepdims=True)
        return factor, start

    def _scores(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)

        def of_block(block: np.ndarray, _: slice) -> np.ndarray:
            rows = block.astype(float, copy=False)
            rows = rows if self.kernel_map_ is None else self.kernel_map_.transform(rows)
            return rows @ self.coef_.T + self.intercept_

        rows = Blocks.of(validate_data(self, X, dtype=FLOATS, reset=False))
        return np.concatenate(list(rows.map(of_block)))


def _rbf_map(rows: Blocks) -> Nystroem:
    gamma = 1 / (rows.moments()[1].sum() or 1.0)
    landmarks = min(len(rows), MOST_LANDMARKS)
    if rows.is_large:
        rows = rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:landmarks])]
    kernel_map = Nystroem(gamma=gamma, n_components=landmarks, random_state=0)
    return kernel_map.set_output(transform="default").fit(np.asarray(rows))
