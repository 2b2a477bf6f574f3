"""Base classes and validation that the estimators share. All private scikit-learn API is here."""

from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils._param_validation import HasMethods as HasMethods
from sklearn.utils._param_validation import Interval
from sklearn.utils._param_validation import StrOptions as StrOptions
from sklearn.utils.validation import _check_sample_weight, validate_data

from emolab.blocks import Blocks
from emolab.errors import UserError

check_sample_weight = _check_sample_weight

FRACTION = Interval(Real, 0, 1, closed="both")
POSITIVE = Interval(Real, 0, None, closed="neither")
#: For `validate_data`. Input of either type is not copied.
FLOATS = (np.float64, np.float32)
FLOATS_WITH_NAN: dict[str, Any] = {"dtype": FLOATS, "ensure_all_finite": "allow-nan"}


def integer_from(minimum: int) -> Interval:
    return Interval(Integral, minimum, None, closed="left")


def check_parameters(estimator: Any) -> None:
    """Validate an estimator's parameters against its `_parameter_constraints`, if it has any."""
    if getattr(estimator, "_parameter_constraints", None):
        estimator._validate_params()


def check_integer(name: str, value: object, minimum: int) -> None:
    if not isinstance(value, Integral) or int(value) < minimum:
        raise UserError(f"{name} must be a whole number, {minimum} or more, not {value!r}.")


def as_blocks(
    estimator: BaseEstimator, X: ArrayLike | Blocks, y: ArrayLike, **checks: Any
) -> tuple[Blocks, np.ndarray]:
    """Validate the input of `fit`, which may be an array or `Blocks`."""
    if isinstance(X, Blocks):  # from the pipeline, which has already checked the values
        estimator.n_features_in_ = X.shape[1]
        return X, np.asarray(y)
    rows, target = validate_data(estimator, X, y, dtype=FLOATS, **checks)
    return Blocks.of(rows), target


class ProbabilisticClassifier(ClassifierMixin, ABC):
    """A classifier that predicts the class with the highest probability."""

    classes_: np.ndarray

    @abstractmethod
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Compute the probability of each class.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.

        Returns
        -------
        array of shape (rows, classes)
            The probabilities, in the order of `classes_`.
        """

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the most probable class of each row.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.

        Returns
        -------
        array of shape (rows,)
            The classes.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
