"""Ridge regression as a classifier."""

import numpy as np

from emolab.learn.linear import LinearClassifier


class Ridge(LinearClassifier):
    """Each class against the rest, by the squared loss ½ (score − t)², t = ±1.

    The parameters are those of `LinearClassifier`.
    """

    @staticmethod
    def _slope(scores: np.ndarray, members: np.ndarray) -> np.ndarray:
        return scores - (2.0 * members - 1)
