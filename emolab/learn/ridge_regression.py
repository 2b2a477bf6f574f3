"""Ridge regression for a rating."""

import numpy as np

from emolab.learn.linear_regressor import LinearRegressor


class RidgeRegression(LinearRegressor):
    """By the squared loss ½ (score − rating)². The parameters are those of `LinearRegressor`."""

    @staticmethod
    def _slope(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return scores - targets
