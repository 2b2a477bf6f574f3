"""Discretisation of features: supervised by MDL, or into equally full bins."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Self

import numba
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from emolab.errors import UserError
from emolab.learn._solvers.nominal import FLOATS_WITH_NAN
from emolab.learn.tags import Abilities, Declared


def midpoints(ordered: np.ndarray, boundaries: ArrayLike) -> np.ndarray:
    """The cut just below each position in `boundaries` of the ascending values `ordered`."""
    above = np.asarray(boundaries, dtype=np.intp)
    return (ordered[above - 1].astype(np.float64) + ordered[above]) / 2


def interval_codes(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """How many cuts lie below each value, so one equal to a cut goes down. NaN stays NaN."""
    values = np.ascontiguousarray(values)
    codes = np.where(np.isnan(values), np.float32(np.nan), np.float32(0))
    # Most features have no cut or one. As an array, a cut is compared in float64.
    for cut in cuts[:, None]:
        codes += values > cut
    return codes


class Discretizer(OneToOneFeatureMixin, TransformerMixin, Declared):
    """Replaces each value by the number of its interval. A subclass fits `cut_points_`."""

    abilities = Abilities(cuts_features=True)
    cut_points_: Sequence[np.ndarray]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Replace each value by the number of its interval.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.

        Returns
        -------
        array of shape (rows, features)
            Codes from 0 in float32, which holds them exactly and NaN too.
        """
        check_is_fitted(self)
        values = validate_data(self, X, reset=False, **FLOATS_WITH_NAN)
        codes = np.empty(values.shape, dtype=np.float32, order="F")
        for column, cuts in enumerate(self.cut_points_):
            codes[:, column] = interval_codes(values[:, column], cuts)
        return codes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


_LN2 = math.log(2)
_ROUNDING = 1e-4  # nats; far above the error of the running sum in `_accepted_boundary`


class MDLDiscretizer(Discretizer):
    """Cuts each feature where that tells most about the class, while a cut pays for itself.

    The cut points are those of Weka's supervised `Discretize`. Missing values are left out.

    Parameters
    ----------
    better_encoding : bool
        Charge a cut for the choice among the distinct values, not among all rows.

    Attributes
    ----------
    cut_points_ : list of arrays
        Ascending, for each feature; empty where the feature stays one interval.

    Examples
    --------
    >>> from emolab.learn import MDLDiscretizer
    >>> X, y = [[n % 2, n] for n in range(20)], ["sad"] * 10 + ["glad"] * 10
    >>> [cuts.tolist() for cuts in MDLDiscretizer().fit(X, y).cut_points_]
    [[], [9.5]]
    """

    abilities = Abilities(needs_classes=True, cuts_features=True)

    def __init__(self, *, better_encoding: bool = False) -> None:
        self.better_encoding = better_encoding

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find each feature's cut points.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array of shape (rows,)
            The classes.

        Returns
        -------
        self
        """
        values, y = validate_data(self, X, y, **FLOATS_WITH_NAN)
        check_classification_targets(y)
        cutter = MDLCutter(np.unique(y, return_inverse=True)[1], bool(self.better_encoding))
        self.cut_points_ = [cutter.cut_points(column) for column in values.T]
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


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
    values, labels, known = np.empty(len(order)), np.empty(len(order), np.intp), 0
    for i in range(len(order)):
        values[i], labels[i] = column[order[i]], classes[order[i]]
        known += not math.isnan(values[i])
    # The lowest span is cut until it is final; `stops` is a stack of the ends of those above it.
    cuts, stops = np.empty(known), np.empty(known + 1, np.intp)
    stops[0], depth, start, found = known, 0, 0, 0
    while depth >= 0:
        span = slice(start, stops[depth])
        below = _accepted_boundary(values[span], labels[span], n_classes, xlogx, better_encoding)
        if below:
            depth += 1
            stops[depth] = start + below
        else:
            start, depth = stops[depth], depth - 1
            if start < known:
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
        moved, waiting = left[label], whole[label] - left[label]
        cells += xlogx[moved + 1] - xlogx[moved] + xlogx[waiting - 1] - xlogx[waiting]
        left[label] += 1
        if values[below - 1] == values[below]:
            continue
        candidates += 1
        estimate = xlogx[below] + xlogx[n - below] - cells
        if estimate > lowest + _ROUNDING:
            continue
        lowest = min(lowest, estimate)
        # Contenders are summed afresh in Weka's order, since rounding settles its ties.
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


class QuantileDiscretizer(Discretizer):
    """Cuts each feature into `bins` intervals that hold about as many training rows each.

    Equal values are never parted, so a feature with many ties gets fewer intervals, and none is
    empty. Missing values are left out.

    Parameters
    ----------
    bins : int
        The most intervals of a feature, 2 or more.

    Attributes
    ----------
    cut_points_ : list of arrays
        Ascending, for each feature; empty where the feature is constant.

    Examples
    --------
    >>> from emolab.learn import QuantileDiscretizer
    >>> QuantileDiscretizer(bins=2).fit_transform([[1], [2], [3], [100]]).ravel().tolist()
    [0.0, 0.0, 1.0, 1.0]
    """

    def __init__(self, bins: int = 5) -> None:
        self.bins = bins

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find each feature's cut points.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array, optional
            Not used.

        Returns
        -------
        self
        """
        if not isinstance(self.bins, Integral) or self.bins < 2:
            raise UserError(f"bins must be a whole number, 2 or more, not {self.bins!r}.")
        values = validate_data(self, X, **FLOATS_WITH_NAN)
        self.cut_points_ = [quantile_cut_points(column, self.bins) for column in values.T]
        return self


def quantile_cut_points(column: np.ndarray, bins: int) -> np.ndarray:
    """The midpoints between distinct values that come nearest to the quantiles."""
    ordered = np.sort(column)
    boundaries = np.flatnonzero(ordered[:-1] < ordered[1:]) + 1
    if not boundaries.size:
        return np.empty(0)
    ideal = np.arange(1, bins) * ordered.searchsorted(np.nan) / bins  # NaN sorts last
    nearest = np.searchsorted((boundaries[:-1] + boundaries[1:]) / 2, ideal)
    return midpoints(ordered, boundaries[np.unique(nearest)])
