"""Minimise a smooth loss plus an L2 penalty, for several subsets of the rows at once."""

import itertools
from collections.abc import Callable

import numpy as np
from scipy.linalg import get_lapack_funcs

from emolab._runtime import large, progress
from emolab._runtime.parallel import on_threads
from emolab.blocks import Blocks

#: Sums are computed tile by tile, so that their order does not depend on the number of threads.
TILE = 2048
#: Relative to the trace. A smaller shift would be lost in the rounding of the sums.
MIN_SHIFT = {"float32": 1e-7, "float64": 1e-10}
#: Limits the time on badly scaled input. Standardised features need far fewer steps.
MAX_STEPS = 500
#: All coefficients are zero long before this penalty, and float32 overflows soon after it.
MAX_ALPHA = 1e30

LossGradient = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Gram:
    """The Gram matrix Z·Zᵀ if Z is wide, or else Zᵀ·Z, and its Cholesky factor.

    One square array holds both: the matrix below the diagonal, and the factor above it.
    """

    def __init__(self, Z: np.ndarray) -> None:
        self.wide = Z.shape[1] > len(Z)
        size = min(Z.shape)
        self._square = np.zeros((size, size), Z.dtype)
        side = min(TILE, max(size // 4, 256)) if large.is_large(Z.shape) else size
        edges = [slice(first, first + side) for first in range(0, size, side)]
        self._tiles = [
            (low, high) for high, low in itertools.combinations_with_replacement(edges, 2)
        ]
        if self.wide:
            list(on_threads(lambda tile: self._add(Z.T, tile), self._tiles))
        else:
            for rows in large.by_rows(Z.shape):
                list(on_threads(lambda tile, block=Z[rows]: self._add(block, tile), self._tiles))  # type: ignore[misc]
        self._diagonal, self.shift = self._square.diagonal().copy(), np.nan
        self._potrf, self._potrs = get_lapack_funcs(("potrf", "potrs"), (self._square,))

    def factorise(self, shift: float) -> None:
        """Factorise the matrix plus `shift` times the identity, or more if rounding demands it."""
        shift = max(shift, MIN_SHIFT[self._square.dtype.name] * float(self._diagonal.sum()))
        while shift != self.shift:
            for low, high in self._tiles:
                below = self._square[low, high]
                above = np.tri(len(below)) == 0 if low == high else True
                np.copyto(self._square[high, low], below.T, where=above)
            np.fill_diagonal(self._square, self._diagonal + shift)
            _, failed = self._potrf(self._square.T, lower=True, clean=False, overwrite_a=True)
            self.shift, shift = shift, 10 * shift if failed else shift

    def solve(self, rows: np.ndarray) -> np.ndarray:
        """Multiply each of `rows` by the inverse of the shifted matrix."""
        flat = rows.reshape(-1, len(self._square))
        return self._potrs(self._square.T, flat.T, lower=True)[0].T.reshape(rows.shape)

    def _add(self, block: np.ndarray, tile: tuple[slice, slice]) -> None:
        self._square[tile] += block[:, tile[0]].T @ block[:, tile[1]]
        if self.wide:
            large.release()


class PenalisedProblem:
    """Σᵢ wᵢ loss(B xᵢ + b, yᵢ) + α/2 · v · ‖B‖², where v is the total variance of the features.

    The factor v makes α independent of the common unit and of the number of the features. The
    solver works on Z, the centred rows times √(w/v). If Z is large, it is float32 and on disk.

    `loss_gradient(scores, targets)` is the derivative of the loss with respect to the scores, of
    shape (subsets, classes, rows). The curvature of the loss must be at most 1. `targets`, of shape
    (classes, rows), says whether a row belongs to a class. A rating counts as one class.

    For each subset and class, a solution holds the coefficients, then Z·B, and then the intercept.
    The coefficients are primal (one per column of Z), or dual (one per row) if Z is wide.
    """

    def __init__(
        self, X: Blocks, targets: np.ndarray, weights: np.ndarray, loss_gradient: LossGradient
    ) -> None:
        self.Z = large.empty(X.shape)
        self.weights = weights.astype(self.Z.dtype)
        self.root_weights = np.sqrt(self.weights)
        self.targets, self.loss_gradient = targets, loss_gradient
        # For the progress: the time of the Gram matrix grows with the shorter side of X.
        loading = 1000 / (1000 + min(X.shape))
        with progress.part(0, loading):
            self.centre, self.spread = self._load(X, weights)
        with progress.part(loading, 1):
            self.gram = Gram(self.Z)
        size = min(X.shape)
        # Indices of the parts of a solution.
        self.coefs, self.fitted = np.s_[..., :size], np.s_[..., size:-1]
        # The inner product of two B is that of one's coefficients with this part of the other one.
        self.paired = self.fitted if self.gram.wide else self.coefs

    def scores(self, solutions: np.ndarray) -> np.ndarray:
        """Shape (subsets, classes, rows)."""
        return solutions[self.fitted] / self.root_weights + solutions[..., -1:]

    def solve(
        self, alpha: float, subsets: np.ndarray, start: np.ndarray | None, tolerance: float
    ) -> np.ndarray:
        """A solution for each boolean mask in `subsets` (subsets, rows).

        Each step minimises a quadratic bound on the objective (Böhning and Lindsay, 1988), with
        Nesterov's momentum and the gradient restart of O'Donoghue and Candès (2015).
        """
        alpha = min(alpha, MAX_ALPHA)
        self.gram.factorise(alpha)
        weights, total = (subsets * self.root_weights)[:, None], self.weights.sum()
        shape = (len(subsets), len(self.targets), min(self.Z.shape) + len(self.Z) + 1)
        ahead = solutions = np.zeros(shape, self.Z.dtype) if start is None else start
        momentum_steps = 0
        for number in range(MAX_STEPS):
            slopes = weights * self.loss_gradient(self.scores(ahead), self.targets)
            slopes = slopes.astype(self.Z.dtype, copy=False)
            intercept_gradient = slopes @ self.root_weights
            gradient, step = self._descent(
                slopes, alpha * ahead[self.coefs], intercept_gradient / total
            )
            previous, solutions = solutions, ahead - step
            size = (
                _dot(solutions[self.fitted], solutions[self.fitted])
                + alpha * _dot(solutions[self.coefs], solutions[self.paired])
                + total * _dot(solutions[..., -1:], solutions[..., -1:])
            )
            if (
                self._directional_derivative(gradient, intercept_gradient, step)
                <= tolerance**2 * size
            ):
                break
            ahead = solutions - previous
            momentum_steps = (
                0
                if self._directional_derivative(gradient, intercept_gradient, ahead) > 0
                else momentum_steps + 1
            )
            ahead *= momentum_steps / (momentum_steps + 3)
            ahead += solutions
            progress.advance((number + 1) / (number + 4))
        return solutions

    def coefficients(self, solution: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """B, shape (classes, features), and b, shape (classes,), in the units of X."""
        coef = self._times_z(solution[self.coefs]) if self.gram.wide else solution[self.coefs]
        coef = coef.astype(float) / self.spread
        return coef, solution[:, -1] - coef @ self.centre

    def _descent(
        self, slopes: np.ndarray, penalty_gradient: np.ndarray, intercepts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient with respect to the coefficients, and the step to the bound's minimum."""
        gradient = (slopes if self.gram.wide else self._times_z(slopes)) + penalty_gradient
        coefs = self.gram.solve(gradient)
        fitted = (
            gradient - self.gram.shift * coefs
            if self.gram.wide
            else self._times_z_transposed(coefs)
        )
        return gradient, np.concatenate([coefs, fitted, intercepts[..., None]], axis=-1)

    def _directional_derivative(
        self, gradient: np.ndarray, intercept_gradient: np.ndarray, move: np.ndarray
    ) -> float:
        return _dot(gradient, move[self.paired]) + _dot(
            intercept_gradient[..., None], move[..., -1:]
        )

    def _times_z(self, factors: np.ndarray) -> np.ndarray:
        """`factors @ Z`, with one BLAS call per block. NumPy would make one per subset."""
        flat = factors.reshape(-1, len(self.Z))
        parts = self._map_blocks(lambda block, rows: flat[:, rows] @ block)
        return sum(parts[1:], parts[0]).reshape(*factors.shape[:-1], -1)

    def _times_z_transposed(self, factors: np.ndarray) -> np.ndarray:
        flat = factors.reshape(-1, self.Z.shape[1])
        return np.hstack(self._map_blocks(lambda block, _: flat @ block.T)).reshape(
            *factors.shape[:-1], -1
        )

    def _map_blocks(self, function: Callable[[np.ndarray, slice], np.ndarray]) -> list[np.ndarray]:
        def of_block(rows: slice) -> np.ndarray:
            result = function(self.Z[rows], rows)
            large.release()
            return result

        with progress.untracked():
            return list(on_threads(of_block, large.row_slices(self.Z.shape)))

    def _load(self, X: Blocks, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """Fill Z, computing X only once. Returns the centre and the spread."""
        # Subtracting one row first avoids a loss of precision if the mean is large.
        origin = X.read(np.arange(1))[0].astype(float)

        def copy_block(block: np.ndarray, rows: slice) -> tuple[np.ndarray, float]:
            self.Z[rows] = block = block - origin
            return weights[rows] @ block, weights[rows] @ np.vecdot(block, block)

        sums, squares = (
            sum(values) / weights.sum() for values in zip(*X.map(copy_block), strict=True)
        )
        spread = float(np.sqrt(max(squares - sums @ sums, 0))) or 1.0
        if not np.isfinite(spread):
            raise ValueError("Input X contains NaN or infinity.")

        def centre_block(block: np.ndarray, rows: slice) -> np.ndarray:
            block -= sums.astype(block.dtype)
            block *= self.root_weights[rows, None] / spread
            return block

        self._map_blocks(centre_block)
        return origin + sums, spread


def _dot(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.vecdot(one, other).sum(dtype=float))
