"""Symmetrical uncertainty of one nominal variable with every column of a table."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from emolab.learn._solvers.nominal import Nominal

NEGLIGIBLE = 1e-6  # Weka's threshold for "equal to 0"


class Uncertainty:
    """SU(A, B) = 2·I(A; B) / (H(A) + H(B)): 0 for independent variables, 1 for equivalent ones.

    Each level is held as one bit per row, so that a cell of a contingency table is a count of
    shared bits. Results are float32 as in Weka, whose ties depend on it, and 0 where negligible.
    """

    def __init__(self, table: Nominal) -> None:
        self._n_rows = table.codes.shape[1]
        self._starts, self._sizes = table.starts, table.sizes
        self._bits = _level_bits(table)
        self._level_rows = np.bitwise_count(self._bits).sum(axis=1, dtype=np.float64)
        self._known_rows = self._per_column(self._level_rows)
        self._complete = bool((self._known_rows == self._n_rows).all())

    def with_column(self, column: int) -> np.ndarray:
        start = self._starts[column]
        return self._with(self._bits[start : start + self._sizes[column]])

    def with_labels(self, labels: np.ndarray) -> np.ndarray:
        return self._with(_level_bits(Nominal(labels[None], np.array([labels.max() + 1]))))

    def _with(self, bits: np.ndarray) -> np.ndarray:
        """The SU of a variable A, given as the bits of its levels, with each column B."""
        counts = _shared_bits(bits, self._bits)
        if not self._complete:
            counts = self._spread_missing(counts, np.bitwise_count(bits).sum(axis=1, keepdims=True))
        a_margins = self._per_column(counts)
        rows = a_margins.sum(axis=0)
        # Entropies in nats, times the number of rows.
        whole = _xlogx(rows)
        entropy_a = whole - _xlogx(a_margins).sum(axis=0)
        entropy_b = whole - self._per_column(_xlogx(counts.sum(axis=0)))
        joint = whole - self._per_column(_xlogx(counts).sum(axis=0))
        varied = np.minimum(entropy_a, entropy_b) >= NEGLIGIBLE
        su = _ratio(2 * (entropy_a + entropy_b - joint) * varied, entropy_a + entropy_b)
        return np.where(su < NEGLIGIBLE, 0, su).astype(np.float32)

    def _spread_missing(self, counts: np.ndarray, a_rows: np.ndarray) -> np.ndarray:
        """Distribute the rows with a missing value over the contingency table, as Weka does.

        A row that lacks one variable follows the frequencies of that variable. A row that lacks
        both follows the frequencies of the cells.
        """
        paired = self._per_column(counts)
        a_known, both_known = a_rows.sum(), paired.sum(axis=0)
        neither = self._n_rows - self._known_rows - a_known + both_known
        a_missing = self._level_rows - counts.sum(axis=0)
        b_fractions = _ratio(self._level_rows, self._per_level(self._known_rows))
        return (
            counts * self._per_level(1 + _ratio(neither, both_known))
            + a_rows / max(a_known, 1) * a_missing
            + self._per_level(a_rows - paired) * b_fractions
        )

    def _per_column(self, per_level: np.ndarray) -> np.ndarray:
        return np.add.reduceat(per_level, self._starts, axis=-1)

    def _per_level(self, per_column: np.ndarray) -> np.ndarray:
        return np.repeat(per_column, self._sizes, axis=-1)


def _xlogx(x: np.ndarray) -> np.ndarray:
    # Several times as fast as scipy.special.xlogy.
    return x * np.log(np.maximum(x, np.finfo(float).tiny))


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)


def _level_bits(table: Nominal) -> np.ndarray:
    """For each level, a bit mask of the rows that have it; shape (levels, words) of uint64."""
    n_rows = table.codes.shape[1]
    bits = np.zeros((table.sizes.sum(), -(-n_rows // 64) * 8), dtype=np.uint8)
    for code in range(table.sizes.max()):
        columns = table.sizes > code
        packed = np.packbits(table.codes[columns] == code, axis=1)
        bits[table.starts[columns] + code, : packed.shape[1]] = packed
    return bits.view(np.uint64)


@intrinsic
def _popcount(_typing_context: Any, word: Any) -> Any:
    """The processor's own bit count, since Numba lacks `np.bitwise_count`."""
    return numba.int64(word), lambda _context, builder, _signature, args: builder.ctpop(args[0])


@numba.njit(cache=True)
def _shared_bits(few: np.ndarray, many: np.ndarray) -> np.ndarray:
    """How many set bits each row of `few` has in common with each row of `many`."""
    counts = np.empty((len(few), len(many)))
    for j in range(len(many)):
        for i in range(len(few)):
            shared = 0
            for word in range(many.shape[1]):
                shared += _popcount(few[i, word] & many[j, word])
            counts[i, j] = shared
    return counts
