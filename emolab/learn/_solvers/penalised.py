"""Minimising a smooth loss plus an L2 penalty, for several subsets of the rows at once."""

from collections.abc import Callable

import numpy as np

from emolab.learn._solvers.covariance import principal_axes

#: Bounds the time on badly scaled input; standardised features need far fewer.
MOST_STEPS = 500
#: With more rows and more features than this, the large matrices are float32, for speed.
MOST_PRECISE_AXES = 1500

LossSlope = Callable[[np.ndarray, np.ndarray], np.ndarray]


class PenalisedProblem:
    """Σᵢ wᵢ loss(B xᵢ + b, yᵢ) + α/2 · v · ‖B‖², where v is the total variance of the features.

    The factor v makes α independent of the features' common unit and of their number. The work is
    done on the principal axes of the weighted rows. There are at most min(rows, features) of them,
    and on them the Hessian of the squared loss is diagonal.

    `slope(scores, targets)` is the loss's derivative by the scores, shape (subsets, classes, rows),
    and must not change faster than the scores do. `targets`, shape (classes, rows), tells whether
    a row is of a class; a rating counts as one class.
    """

    def __init__(
        self, X: np.ndarray, targets: np.ndarray, weights: np.ndarray, slope: LossSlope
    ) -> None:
        self.targets, self.weights, self.slope = targets, weights, slope
        root = np.sqrt(weights)
        self.centre = weights @ X / weights.sum()
        self.weighted = X - self.centre
        self.weighted *= root[:, None]
        self.spread = np.linalg.norm(self.weighted) / np.sqrt(weights.sum()) or 1.0
        self.weighted /= self.spread
        dtype = np.float32 if min(X.shape) > MOST_PRECISE_AXES else np.float64
        if len(X) <= X.shape[1]:  # rounding grows with the rows, and the least penalty does not
            self.weighted = self.weighted.astype(dtype, copy=False)
        squares, self.left = principal_axes(self.weighted.T, tolerance=1e-12)
        self.singular = np.sqrt(squares)
        # The last axis is the intercept.
        self.axes = np.vstack([(self.left * self.singular).T / root, np.ones(len(X))], dtype=dtype)

    def scores(self, solutions: np.ndarray) -> np.ndarray:
        """(subsets, classes, axes) -> (subsets, classes, rows)."""
        return _product(solutions, self.axes)

    def solve(
        self, alpha: float, subsets: np.ndarray, start: np.ndarray | None, tolerance: float
    ) -> np.ndarray:
        """A solution, shape (classes, axes), for each boolean mask in `subsets` (subsets, rows).

        Each step minimises a quadratic bound on the objective (Böhning and Lindsay, 1988), with
        Nesterov's momentum and the gradient restart of O'Donoghue and Candès (2015).
        """
        weights = (subsets * self.weights)[:, None]
        penalty = np.append(np.full(len(self.singular), alpha), 0)
        curvature = np.append(self.singular**2, self.weights.sum()) + penalty
        shape = (len(subsets), len(self.targets), len(self.axes))
        ahead = solutions = np.zeros(shape) if start is None else start
        run = 0
        for _ in range(MOST_STEPS):
            slopes = weights * self.slope(self.scores(ahead), self.targets)
            gradient = _product(slopes, self.axes.T) + penalty * ahead
            step = gradient / curvature
            previous, solutions = solutions, ahead - step
            if np.vdot(gradient, step) <= tolerance**2 * np.vdot(curvature * solutions, solutions):
                break
            moved = solutions - previous
            run = 0 if np.vdot(gradient, moved) > 0 else run + 1
            ahead = solutions + run / (run + 3) * moved
        return solutions

    def coefficients(self, solution: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """B, shape (classes, features), and b, shape (classes,), in the units of X."""
        coef = (solution[:, :-1] / self.singular) @ self.left.T @ self.weighted / self.spread
        return coef, solution[:, -1] - coef @ self.centre


def _product(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`stack @ matrix` as one BLAS call, where NumPy would make one per subset."""
    rows = stack.reshape(-1, len(matrix)).astype(matrix.dtype, copy=False)
    return (rows @ matrix).reshape(*stack.shape[:2], -1)
