"""Multinomial logistic regression."""

import numpy as np
from scipy.special import softmax

from emolab.learn.linear import LinearClassifier


class Logistic(LinearClassifier):
    """All classes jointly, by the loss −2 log softmax(scores)[class].

    The parameters are those of `LinearClassifier`. The factor 2 brings the loss's greatest
    curvature to 1, that of the squared loss.
    """

    @staticmethod
    def _slope(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return 2 * (softmax(scores, axis=1) - targets)
