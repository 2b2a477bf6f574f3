"""One factor, fitted on held-out scores, turns them into probabilities or ratings."""

import numpy as np
from scipy.optimize import minimize_scalar

from emolab.learn.folds import balanced_weights

#: A correlation's distance from 0, in standard errors.
DOUBTFUL_TO_CERTAIN = (2, 4)
#: Of the ratings' spread. Constant predictions would have no correlation to report.
LEAST_SHARE = 0.05


def fit_temperature(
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


def fit_stretch(
    scores: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """The factor for held-out `scores`, and 1 − r·|r| for their correlation r with `targets`.

    Both are deviations from the training mean. The concordance correlation is highest where they
    spread alike, and the squared error least at r times that spread. The factor moves from the
    latter (at most 1) to the former as r becomes certain, so that noise is not blown up.
    """
    spread, wanted = np.sqrt(np.average([scores**2, targets**2], axis=1, weights=weights))
    if min(spread, wanted) < 1e-12:
        return 1.0, 1.0
    r = np.average(scores * targets, weights=weights) / (spread * wanted)
    standard_errors = r * weights.sum() / np.linalg.norm(weights)
    bold = wanted / spread
    cautious = min(max(r, LEAST_SHARE) * bold, 1)
    factor = np.interp(standard_errors, DOUBTFUL_TO_CERTAIN, [cautious, bold])
    return float(factor), float(1 - r * abs(r))
