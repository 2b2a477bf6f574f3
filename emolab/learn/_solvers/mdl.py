"""Fayyad and Irani's cut points by minimum description length (MDL), compiled with Numba."""

import math

import numba
import numpy as np
from scipy.special import xlogy

_LN2 = math.log(2)
_ROUNDING = 1e-4  # nats; far above the error of the running sum in `_accepted_boundary`


class MDLCutter:
    """Finds the cut points of any number of columns, for one vector of class numbers."""

    def __init__(self, labels: np.ndarray, better_encoding: bool) -> None:
        self._labels = labels
        counts = np.arange(len(labels) + 1)
        self._settings = (int(labels.max()) + 1, xlogy(counts, counts), better_encoding)

    def cut_points(self, column: np.ndarray) -> np.ndarray:
        values = np.array(column, dtype=np.float64)
        return _cut_points(values, values.argsort(), self._labels, *self._settings)


@numba.njit(cache=True)
def _cut_points(
    column: np.ndarray,
    order: np.ndarray,
    classes: np.ndarray,
    n_classes: int,
    xlogx: np.ndarray,
    better_encoding: bool,
) -> np.ndarray:
    """The midpoints at the accepted boundaries, ascending. `order` sorts `column`, NaN last."""
    values, labels, n_present = np.empty(len(order)), np.empty(len(order), np.intp), 0
    for i in range(len(order)):
        values[i], labels[i] = column[order[i]], classes[order[i]]
        n_present += not math.isnan(values[i])
    # The lowest span is cut until it is final; `stops` is a stack of the ends of those above it.
    cuts, stops = np.empty(n_present), np.empty(n_present + 1, np.intp)
    stops[0], depth, start, found = n_present, 0, 0, 0
    while depth >= 0:
        span = slice(start, stops[depth])
        below = _accepted_boundary(values[span], labels[span], n_classes, xlogx, better_encoding)
        if below:
            depth += 1
            stops[depth] = start + below
        else:
            start, depth = stops[depth], depth - 1
            if start < n_present:
                cuts[found] = (values[start - 1] + values[start]) / 2
                found += 1
    return cuts[:found].copy()


@numba.njit(cache=True)
def _accepted_boundary(
    values: np.ndarray, labels: np.ndarray, n_classes: int, xlogx: np.ndarray, better_encoding: bool
) -> int:
    """How many of the ascending `values` lie below their best cut; 0 if MDL rejects that cut.

    Of N rows with k classes and entropy E, cut into sides 1 and 2, a cut is accepted when
    N·gain > log2 C + log2(3^k − 2) − (k·E − k1·E1 − k2·E2), C being the number of possible cuts.
    """
    n = len(values)
    if n < 2:
        return 0
    whole = np.zeros(n_classes, np.intp)
    for label in labels:
        whole[label] += 1
    left, best_left = np.zeros(n_classes, np.intp), np.zeros(n_classes, np.intp)
    # `cells` is the change in Σ n·ln n over both sides' class counts, one step per row.
    cells, lowest, best_entropy = 0.0, np.inf, np.inf
    boundary = candidates = 0
    for below in range(1, n):
        label = labels[below - 1]
        moved, remaining = left[label], whole[label] - left[label]
        cells += xlogx[moved + 1] - xlogx[moved] + xlogx[remaining - 1] - xlogx[remaining]
        left[label] += 1
        if values[below - 1] == values[below]:
            continue
        candidates += 1
        estimate = xlogx[below] + xlogx[n - below] - cells
        if estimate > lowest + _ROUNDING:
            continue
        lowest = min(lowest, estimate)
        # Recompute close candidates in Weka's order of summation, as rounding decides its ties.
        total = 0.0
        for c in range(n_classes):
            total += xlogx[left[c]]
        total -= xlogx[below]
        for c in range(n_classes):
            total += xlogx[whole[c] - left[c]]
        entropy = (xlogx[n - below] - total) / (n * _LN2)
        if entropy < best_entropy:
            boundary, best_entropy = below, entropy
            for c in range(n_classes):
                best_left[c] = left[c]
    if boundary == 0:
        return 0

    k, entropy = _classes_and_entropy(whole, xlogx)
    k1, entropy1 = _classes_and_entropy(best_left, xlogx)
    k2, entropy2 = _classes_and_entropy(whole - best_left, xlogx)
    cost = math.log2(candidates if better_encoding else n - 1) + math.log2(3.0**k - 2)
    cost -= k * entropy - k1 * entropy1 - k2 * entropy2
    return boundary if k > 1 and entropy - best_entropy > max(cost / n, 0.0) else 0


@numba.njit(cache=True)
def _classes_and_entropy(counts: np.ndarray, xlogx: np.ndarray) -> tuple[int, float]:
    """How many classes occur, and their entropy in bits."""
    present, rows, cells = 0, 0, 0.0
    for count in counts:
        present += count > 0
        rows += count
        cells += xlogx[count]
    return present, (xlogx[rows] - cells) / (rows * _LN2)
