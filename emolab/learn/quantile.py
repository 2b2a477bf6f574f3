"""Unsupervised discretisation into equally full intervals: the control for MDL."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from emolab.errors import UserError
from emolab.learn._solvers.cut_points import Discretizer, midpoints
from emolab.learn._solvers.nominal import FLOATS_WITH_NAN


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
