"""Support vector regression for a rating."""

import numpy as np

from emolab.learn.linear_regressor import LinearRegressor

#: Smaller errors cost nothing; in standard deviations of the rating.
EPSILON = 0.1


class SVR(LinearRegressor):
    """By the squared ε-insensitive loss ½ max(0, |score − rating| − ε)².

    The parameters are those of `LinearRegressor`.
    """

    @staticmethod
    def _slope(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        errors = scores - targets
        return errors - errors.clip(-EPSILON, EPSILON)
