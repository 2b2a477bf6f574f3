"""A support vector machine."""

import numpy as np

from emolab.learn.linear import LinearClassifier
from emolab.learn.tags import Abilities


class SVM(LinearClassifier):
    """Each class against the rest, by the squared hinge loss ½ max(0, 1 − t · score)², t = ±1.

    The classes weigh the same, the penalty is L2, and the probabilities are calibrated.
    LIBLINEAR's C is 1 / (2 · alpha · total variance), but here the intercept is not penalised.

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
    >>> from emolab.learn import SVM
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["sad"] * 3 + ["glad"] * 3
    >>> SVM().fit(X, y).predict([[1.5], [7.5]]).tolist()
    ['sad', 'glad']
    """

    abilities = Abilities(needs_classes=True, takes_blocks=True, for_ratings="SVR")

    @staticmethod
    def _slope(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        signs = 2 * targets.astype(scores.dtype) - 1
        return signs * np.minimum(signs * scores - 1, 0)
