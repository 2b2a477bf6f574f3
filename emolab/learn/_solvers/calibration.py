"""Calibration: one factor, fitted on held-out scores, turns them into probabilities or ratings."""

import numpy as np
from scipy.optimize import minimize_scalar

from emolab.learn.folds import balanced_weights

#: Over this range of standard errors from 0, a correlation goes from doubtful to certain.
Z_SCORE_RANGE = (2, 4)
#: Relative to the spread of the ratings. Constant predictions would have no correlation.
MIN_SPREAD = 0.05


def fit_temperature(
    scores: np.ndarray,
    members: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    balanced: bool = True,
) -> tuple[float, float]:
    """Temperature scaling: the s > 0 that minimises the log loss of softmax(s · scores).

    Returns s and that loss. `scores` come from held-out rows, and `members` says whether a row
    belongs to a class. Both have shape (classes, rows). If `balanced`, the classes have equal
    weight. As in Platt (1999), the targets are smoothed, so that a few rows without an error do not
    give probabilities of 0 and 1.
    """
    weights = balanced_weights(members.argmax(axis=0) * balanced, weights)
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
    """Return a factor for held-out `scores`, and 1 − r·|r| for their correlation r with `targets`.

    Both are deviations from the training mean. The concordance correlation is highest if the scores
    have the spread of the targets, and the squared error is lowest at r times that spread. The
    factor moves from the second (at most 1) to the first as r becomes significant, so that noise is
    not amplified.
    """
    spread, target_spread = np.sqrt(np.average([scores**2, targets**2], axis=1, weights=weights))
    if min(spread, target_spread) < 1e-12:
        return 1.0, 1.0
    r = np.average(scores * targets, weights=weights) / (spread * target_spread)
    standard_errors = r * weights.sum() / np.linalg.norm(weights)
    matching = target_spread / spread
    least_squares = min(max(r, MIN_SPREAD) * matching, 1)
    factor = np.interp(standard_errors, Z_SCORE_RANGE, [least_squares, matching])
    return float(factor), float(1 - r * abs(r))
