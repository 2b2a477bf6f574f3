"""What the discretizers share: from cut points to interval codes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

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
