"""Scores become probabilities by temperature scaling, which never changes the top class."""

import numpy as np
from scipy.optimize import minimize_scalar

from emolab.learn.folds import balanced_weights


def fit_sharpness(
    scores: np.ndarray, members: np.ndarray, weights: np.ndarray | None = None
) -> tuple[float, float]:
    """The s > 0 for which softmax(s · scores) has the least log loss, and that loss.

    `scores` come from rows that the classifier has not seen; `members` tells whether a row is of a
    class. Both have shape (classes, rows). Every class weighs the same. As in Platt (1999), the
    targets stop short of 0 and 1, so that a few rows without an error do not yield certainty.
    """
    weights = balanced_weights(members.argmax(axis=0), weights)
    targets = (members * len(weights) + 1) / (len(weights) + len(members))
    scores = scores - scores.max(axis=0)
    expected = (targets * scores).sum(axis=0)

    def log_loss(log_sharpness: float) -> float:
        sharpness = np.exp(log_sharpness)
        losses = np.log(np.exp(sharpness * scores).sum(axis=0)) - sharpness * expected
        return float(weights @ losses)

    best = minimize_scalar(log_loss, bounds=(-5, 10), method="bounded", options={"xatol": 1e-2})
    return float(np.exp(best.x)), float(best.fun)
