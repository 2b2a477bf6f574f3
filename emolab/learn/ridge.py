"""Ridge regression as a classifier."""

import numpy as np

from emolab.learn.linear import LinearClassifier
from emolab.learn.tags import Abilities


class Ridge(LinearClassifier):
    """Each class against the rest, by the squared loss ½ (score − t)², t = ±1.

    The parameters are those of `LinearClassifier`.
    """

    abilities = Abilities(needs_classes=True, takes_blocks=True, for_ratings="RidgeRegression")

    @staticmethod
    def _slope(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return scores - (2 * targets.astype(scores.dtype) - 1)
