"""A support vector machine."""

import numpy as np

from emolab.learn.linear import LinearClassifier


class SVM(LinearClassifier):
    """Each class against the rest, by the squared hinge loss ½ max(0, 1 − t · score)², t = ±1.

    The parameters are those of `LinearClassifier`. LIBLINEAR's C is 1 / (2 · alpha · total
    variance), but here the intercept is not penalised.
    """

    @staticmethod
    def _slope(scores: np.ndarray, members: np.ndarray) -> np.ndarray:
        signs = 2.0 * members - 1
        return signs * np.minimum(signs * scores - 1, 0)
