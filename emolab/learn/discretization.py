"""Discretisation of features: supervised by MDL, or unsupervised into equal-frequency bins."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from emolab.learn._base import FLOATS_WITH_NAN, check_integer
from emolab.learn.tags import Abilities, Declared


def interval_codes(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Count the cuts below each value. A value equal to a cut is in the lower bin; NaN stays."""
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
            Codes from 0, as float32 so that a missing value can stay NaN.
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


class MDLDiscretizer(Discretizer):
    """Supervised discretisation by minimum description length (MDL), after Fayyad and Irani.

    Each feature is cut where the information gain about the class is highest, recursively, while
    the gain exceeds the cost of encoding the cut. The cut points equal those of Weka's supervised
    `Discretize`. Missing values are ignored.

    Parameters
    ----------
    better_encoding : bool
        Compute the cost of a cut from the number of distinct values, not from the number of rows.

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
        from emolab.learn._solvers.mdl import MDLCutter  # imports Numba, which is slow

        values, y = validate_data(self, X, y, **FLOATS_WITH_NAN)
        check_classification_targets(y)
        cutter = MDLCutter(np.unique(y, return_inverse=True)[1], bool(self.better_encoding))
        self.cut_points_ = [cutter.cut_points(column) for column in values.T]
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class QuantileDiscretizer(Discretizer):
    """Cuts each feature into `bins` intervals that hold about as many training rows each.

    Equal values are never split, so a feature with many ties gets fewer intervals, and none is
    empty. Missing values are ignored.

    Parameters
    ----------
    bins : int
        The maximum number of intervals per feature, 2 or more.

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
        check_integer("bins", self.bins, 2)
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
    above = boundaries[np.unique(nearest)]
    return (ordered[above - 1].astype(np.float64) + ordered[above]) / 2
