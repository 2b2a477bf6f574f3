"""Ridge regression as a classifier."""

import numpy as np

from emolab.learn.linear import LinearClassifier
from emolab.learn.tags import Abilities


class Ridge(LinearClassifier):
    """Each class against the rest, by the squared loss ½ (score − t)², t = ±1.

    The classes weigh the same, the penalty is L2, and the probabilities are calibrated.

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
    >>> from emolab.learn import Ridge
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["sad"] * 3 + ["glad"] * 3
    >>> Ridge().fit(X, y).predict([[1.5], [7.5]]).tolist()
    ['sad', 'glad']
    """

    abilities = Abilities(needs_classes=True, takes_blocks=True, for_ratings="RidgeRegression")

    @staticmethod
    def _slope(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return scores - (2 * targets.astype(scores.dtype) - 1)
