"""The Gram matrix of a table's shorter side and its Cholesky factor, within one square array."""

import itertools

import numpy as np
from scipy.linalg import get_lapack_funcs

from emolab import large
from emolab.parallel import on_threads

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
