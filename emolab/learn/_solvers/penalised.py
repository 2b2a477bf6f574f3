"""Minimising a smooth loss plus an L2 penalty, for several subsets of the rows at once."""

import itertools
from collections.abc import Callable

import numpy as np
from scipy.linalg import get_lapack_funcs

from emolab._runtime import large, progress
from emolab._runtime.parallel import on_threads
from emolab.blocks import Blocks

#: Sums are formed tile by tile, and so have one order on any number of threads.
TILE = 2048
#: Of the trace: a smaller shift would be lost in the rounding of the sums.
LEAST_SHIFT = {"float32": 1e-7, "float64": 1e-10}


class Gram:
    """Z·Zᵀ if Z is wide, and otherwise Zᵀ·Z. It stays below the diagonal; the factor goes above."""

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
        self._factorise, self._solve = get_lapack_funcs(("potrf", "potrs"), (self._square,))

    def shifted_by(self, shift: float) -> None:
        """Factorise the matrix plus `shift` times the identity, or more if rounding demands it."""
        shift = max(shift, LEAST_SHIFT[self._square.dtype.name] * float(self._diagonal.sum()))
        while shift != self.shift:
            for low, high in self._tiles:
                below = self._square[low, high]
                above = np.tri(len(below)) == 0 if low == high else True
                np.copyto(self._square[high, low], below.T, where=above)
            np.fill_diagonal(self._square, self._diagonal + shift)
            _, failed = self._factorise(self._square.T, lower=True, clean=False, overwrite_a=True)
            self.shift, shift = shift, 10 * shift if failed else shift

    def solve(self, rows: np.ndarray) -> np.ndarray:
        """Each of `rows` times the inverse of the shifted matrix."""
        flat = rows.reshape(-1, len(self._square))
        return self._solve(self._square.T, flat.T, lower=True)[0].T.reshape(rows.shape)

    def _add(self, block: np.ndarray, tile: tuple[slice, slice]) -> None:
        self._square[tile] += block[:, tile[0]].T @ block[:, tile[1]]
        if self.wide:
            large.release()


#: Bounds the time on badly scaled input; standardised features need far fewer.
MOST_STEPS = 500
#: No coefficient is left long before this, and float32 overflows soon after.
MOST_ALPHA = 1e30

LossSlope = Callable[[np.ndarray, np.ndarray], np.ndarray]


class PenalisedProblem:
    """Σᵢ wᵢ loss(B xᵢ + b, yᵢ) + α/2 · v · ‖B‖², where v is the total variance of the features.

    The factor v makes α independent of the features' common unit and of their number. The work is
    done on Z, the centred rows times √(w/v), which is float32 and on disk if it is large.

    `slope(scores, targets)` is the loss's derivative by the scores, shape (subsets, classes, rows),
    and must not change faster than the scores do. `targets`, shape (classes, rows), tells whether
    a row is of a class; a rating counts as one class.

    A solution has, for each subset and class, its coefficients, then Z·B, and then the intercept.
    The coefficients are those of Z's columns or, if it has fewer of them, of its rows.
    """

    def __init__(
        self, X: Blocks, targets: np.ndarray, weights: np.ndarray, slope: LossSlope
    ) -> None:
        self.Z = large.empty(X.shape)
        self.weights = weights.astype(self.Z.dtype)
        self.root = np.sqrt(self.weights)
        self.targets, self.slope = targets, slope
        # The products grow with the shorter side, and the rest does not.
        loading = 1000 / (1000 + min(X.shape))
        with progress.part(0, loading):
            self.centre, self.spread = self._load(X, weights)
        with progress.part(loading, 1):
            self.gram = Gram(self.Z)
        size = min(X.shape)
        self.own, self.fitted = np.s_[..., :size], np.s_[..., size:-1]
        # The inner product of two B is that of one's coefficients with this part of the other.
        self.paired = self.fitted if self.gram.wide else self.own

    def scores(self, solutions: np.ndarray) -> np.ndarray:
        """Shape (subsets, classes, rows)."""
        return solutions[self.fitted] / self.root + solutions[..., -1:]

    def solve(
        self, alpha: float, subsets: np.ndarray, start: np.ndarray | None, tolerance: float
    ) -> np.ndarray:
        """A solution for each boolean mask in `subsets` (subsets, rows).

        Each step minimises a quadratic bound on the objective (Böhning and Lindsay, 1988), with
        Nesterov's momentum and the gradient restart of O'Donoghue and Candès (2015).
        """
        alpha = min(alpha, MOST_ALPHA)
        self.gram.shifted_by(alpha)
        weights, total = (subsets * self.root)[:, None], self.weights.sum()
        shape = (len(subsets), len(self.targets), min(self.Z.shape) + len(self.Z) + 1)
        ahead = solutions = np.zeros(shape, self.Z.dtype) if start is None else start
        run = 0
        for number in range(MOST_STEPS):
            slopes = weights * self.slope(self.scores(ahead), self.targets)
            slopes = slopes.astype(self.Z.dtype, copy=False)
            level = slopes @ self.root
            gradient, step = self._descent(slopes, alpha * ahead[self.own], level / total)
            previous, solutions = solutions, ahead - step
            size = (
                _dot(solutions[self.fitted], solutions[self.fitted])
                + alpha * _dot(solutions[self.own], solutions[self.paired])
                + total * _dot(solutions[..., -1:], solutions[..., -1:])
            )
            if self._along(gradient, level, step) <= tolerance**2 * size:
                break
            ahead = solutions - previous
            run = 0 if self._along(gradient, level, ahead) > 0 else run + 1
            ahead *= run / (run + 3)
            ahead += solutions
            progress.advance((number + 1) / (number + 4))
        return solutions

    def coefficients(self, solution: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """B, shape (classes, features), and b, shape (classes,), in the units of X."""
        coef = self._of_rows(solution[self.own]) if self.gram.wide else solution[self.own]
        coef = coef.astype(float) / self.spread
        return coef, solution[:, -1] - coef @ self.centre

    def _descent(
        self, slopes: np.ndarray, pull: np.ndarray, intercepts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient by the coefficients, and the step to the least of the bound."""
        gradient = (slopes if self.gram.wide else self._of_rows(slopes)) + pull
        own = self.gram.solve(gradient)
        fitted = gradient - self.gram.shift * own if self.gram.wide else self._of_columns(own)
        return gradient, np.concatenate([own, fitted, intercepts[..., None]], axis=-1)

    def _along(self, gradient: np.ndarray, level: np.ndarray, move: np.ndarray) -> float:
        return _dot(gradient, move[self.paired]) + _dot(level[..., None], move[..., -1:])

    def _of_rows(self, factors: np.ndarray) -> np.ndarray:
        """`factors @ Z`, as one BLAS call a block, where NumPy would make one per subset."""
        flat = factors.reshape(-1, len(self.Z))
        parts = self._each_block(lambda block, rows: flat[:, rows] @ block)
        return sum(parts[1:], parts[0]).reshape(*factors.shape[:-1], -1)

    def _of_columns(self, factors: np.ndarray) -> np.ndarray:
        """`factors @ Z.T`."""
        flat = factors.reshape(-1, self.Z.shape[1])
        return np.hstack(self._each_block(lambda block, _: flat @ block.T)).reshape(
            *factors.shape[:-1], -1
        )

    def _each_block(self, function: Callable[[np.ndarray, slice], np.ndarray]) -> list[np.ndarray]:
        def of_block(rows: slice) -> np.ndarray:
            result = function(self.Z[rows], rows)
            large.release()
            return result

        with progress.untracked():
            return list(on_threads(of_block, large.row_slices(self.Z.shape)))

    def _load(self, X: Blocks, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """Fill Z, computing X only once. Returns the centre and the spread."""
        # Taken from a row, the values lose nothing to a large mean.
        origin = X.read(np.arange(1))[0].astype(float)

        def copied(block: np.ndarray, rows: slice) -> tuple[np.ndarray, float]:
            self.Z[rows] = block = block - origin
            return weights[rows] @ block, weights[rows] @ np.vecdot(block, block)

        sums, squares = (sum(own) / weights.sum() for own in zip(*X.map(copied), strict=True))
        spread = float(np.sqrt(max(squares - sums @ sums, 0))) or 1.0
        if not np.isfinite(spread):
            raise ValueError("Input X contains NaN or infinity.")

        def centred(block: np.ndarray, rows: slice) -> np.ndarray:
            block -= sums.astype(block.dtype)
            block *= self.root[rows, None] / spread
            return block

        self._each_block(centred)
        return origin + sums, spread


def _dot(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.vecdot(one, other).sum(dtype=float))
