"""Ridge regression for a rating."""

import numpy as np

from emolab.learn.linear_regressor import LinearRegressor


class RidgeRegression(LinearRegressor):
    """L2-penalised regression by the squared loss ½ (score − rating)².

    The predictions are stretched to spread as widely as the ratings.

    Parameters
    ----------
    alpha : float, optional
        The penalty, relative to the total variance of the features. None chooses it by the
        correlation of the held-out predictions with the ratings.
    kernel : "linear" or "rbf"
        As in `Ridge`.
    folds : int
        The most inner folds; they keep each of `groups` (speakers) whole.

    Attributes
    ----------
    alpha_ : float
        The penalty used.
    coef_, intercept_ : array
        Of shapes (features or landmarks,) and (). They give the scores, in the ratings' unit.
    mean_, stretch_ : float
        A prediction is mean_ + stretch_ · (score − mean_), cut to `range_`.
    range_ : tuple of float
        The lowest and highest training rating.

    Examples
    --------
    >>> from emolab.learn import RidgeRegression
    >>> X, y = [[n] for n in range(21)], [1 + n / 5 for n in range(21)]
    >>> RidgeRegression().fit(X, y).predict([[10], [100]]).round(1).tolist()
    [3.0, 5.0]
    """

    @staticmethod
    def _slope(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return scores - targets
