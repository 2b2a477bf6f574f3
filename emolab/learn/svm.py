"""A support vector machine."""

import numpy as np

from emolab.learn.linear import LinearClassifier
from emolab.learn.tags import Abilities


class SVM(LinearClassifier):
    """Each class against the rest, by the squared hinge loss ½ max(0, 1 − t · score)², t = ±1.

    The parameters are those of `LinearClassifier`. LIBLINEAR's C is 1 / (2 · alpha · total
    variance), but here the intercept is not penalised.
    """

    abilities = Abilities(needs_classes=True, takes_blocks=True, for_ratings="SVR")

    @staticmethod
    def _slope(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        signs = 2 * targets.astype(scores.dtype) - 1
        return signs * np.minimum(signs * scores - 1, 0)
