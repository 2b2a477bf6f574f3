"""All that emolab takes from scikit-learn's private API: its checks of parameters and weights."""

from numbers import Integral, Real
from typing import Any

from sklearn.utils._param_validation import HasMethods as HasMethods
from sklearn.utils._param_validation import Interval
from sklearn.utils._param_validation import StrOptions as StrOptions
from sklearn.utils.validation import _check_sample_weight

checked_weights = _check_sample_weight

SHARE = Interval(Real, 0, 1, closed="both")
POSITIVE = Interval(Real, 0, None, closed="neither")


def whole_from(least: int) -> Interval:
    return Interval(Integral, least, None, closed="left")


def check_parameters(estimator: Any) -> None:
    """Against its `_parameter_constraints`, if it has any."""
    if getattr(estimator, "_parameter_constraints", None):
        estimator._validate_params()
