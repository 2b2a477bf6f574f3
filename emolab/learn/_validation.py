"""Checks of parameters and input, including all use of scikit-learn's private API."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils._param_validation import HasMethods as HasMethods
from sklearn.utils._param_validation import Interval
from sklearn.utils._param_validation import StrOptions as StrOptions
from sklearn.utils.validation import _check_sample_weight, validate_data

from emolab.blocks import Blocks

checked_weights = _check_sample_weight

SHARE = Interval(Real, 0, 1, closed="both")
POSITIVE = Interval(Real, 0, None, closed="neither")


def whole_from(least: int) -> Interval:
    return Interval(Integral, least, None, closed="left")


def check_parameters(estimator: Any) -> None:
    """Against its `_parameter_constraints`, if it has any."""
    if getattr(estimator, "_parameter_constraints", None):
        estimator._validate_params()


#: Either passes without a copy.
FLOATS = (np.float64, np.float32)


def as_blocks(
    estimator: BaseEstimator, X: ArrayLike | Blocks, y: ArrayLike, **checks: Any
) -> tuple[Blocks, np.ndarray]:
    if isinstance(X, Blocks):  # from the pipeline, which has seen to its values
        estimator.n_features_in_ = X.shape[1]
        return X, np.asarray(y)
    rows, target = validate_data(estimator, X, y, dtype=FLOATS, **checks)
    return Blocks.of(rows), target
