"""Multinomial logistic regression."""

import numpy as np
from scipy.special import softmax

from emolab.learn.linear import LinearClassifier


class Logistic(LinearClassifier):
    """Logistic regression: all classes jointly, by the loss −2 log softmax(scores)[class].

    The classes weigh the same, the penalty is L2, and the probabilities are calibrated.
    The factor 2 brings the loss's greatest curvature to 1, that of the squared loss.

    Parameters
    ----------
    alpha : float, optional
        The penalty, relative to the total variance of the features. None chooses it by the
        calibrated log loss on the inner folds.
    kernel : "linear" or "rbf"
        "rbf" is exp(−‖x − x'‖² / total variance). It is exact up to 1,500 rows, and beyond that
        Nyström's approximation on 1,500 of them.
    folds : int
        The most inner folds; they keep each of `groups` (speakers) whole.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The classes, sorted.
    alpha_ : float
        The penalty used.
    coef_, intercept_ : array
        Of shapes (classes, features or landmarks) and (classes,).
    sharpness_ : float
        The probabilities are softmax(sharpness_ · scores), under equal priors.

    Examples
    --------
    >>> from emolab.learn import Logistic
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["sad"] * 3 + ["glad"] * 3
    >>> Logistic().fit(X, y).predict([[1.5], [7.5]]).tolist()
    ['sad', 'glad']
    """

    @staticmethod
    def _slope(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return 2 * (softmax(scores, axis=1) - targets)
