"""How an ensemble combines its members' outputs. It is fitted on out-of-fold outputs."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear, minimize
from scipy.special import log_softmax, softmax

from emolab.learn._solvers.calibration import fit_stretch, fit_temperature
from emolab.learn.folds import balanced_weights

#: Probabilities are clipped to this, so that a member without probabilities has finite logits.
MIN_PROBABILITY = 1e-6
#: The stacker's penalty on the distance from equal weights, in rows' worth of loss.
PRIOR_ROWS = 2.0
#: A member that is nearly constant in the inner folds may vary more once it is fitted on all rows.
#: So no member's ratings are amplified by more than this.
MAX_FACTOR = 1.25


@dataclass(frozen=True)
class Combination:
    """Arrays of the members' values have the shape (members, rows, classes or ratings)."""

    #: "mean" of calibrated probabilities, "logits" for their weighted sum, or "ratings".
    kind: str
    #: Shape (members, 1, outputs): the factors of the logits or of the centred ratings.
    factors: np.ndarray
    #: The mean of each rating in training.
    centres: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.kind == "ratings":
            return self.centres + (self.factors * (values - self.centres)).sum(axis=0)
        logits = self.factors * _logits(values)
        if self.kind == "mean":
            return softmax(logits, axis=2).mean(axis=0)
        return softmax(logits.sum(axis=0), axis=1)


def combine_classes(
    probabilities: np.ndarray, truth: np.ndarray, *, stacks: bool, balanced: bool
) -> Combination:
    """Each member gets a temperature, which makes one that is no better than chance uniform.

    The stacker is a logistic regression with one non-negative weight for each member.
    """
    seen = truth.any(axis=0)
    logits, truth = _logits(probabilities)[..., seen], truth[:, seen]
    scales = np.array([fit_temperature(one.T, truth.T, balanced=balanced)[0] for one in logits])
    if not stacks:
        return Combination("mean", scales[:, None, None], np.empty(0))
    logits *= scales[:, None, None]
    row_weights, equal = balanced_weights(truth.argmax(axis=1) * balanced), 1 / len(logits)

    def loss(weights: np.ndarray) -> float:
        log_probabilities = log_softmax(np.tensordot(weights, logits, 1), axis=1)
        penalty = PRIOR_ROWS / len(truth) * ((weights - equal) ** 2).sum()
        return penalty - row_weights @ (truth * log_probabilities).sum(axis=1)

    best = minimize(loss, np.full(len(logits), equal), bounds=[(1e-3, None)] * len(logits))
    return Combination("logits", (best.x * scales)[:, None, None], np.empty(0))


def combine_ratings(values: np.ndarray, truth: np.ndarray, *, stacks: bool) -> Combination:
    """Least squares with weights from 0 to 1, for all members together or for each by itself.

    The sum is then stretched to the spread of the ratings, which the CCC rewards.
    """
    centres = np.nanmean(truth, axis=0)
    factors = np.zeros((len(values), 1, truth.shape[1]))
    for column, centre in enumerate(centres):
        rated = ~np.isnan(truth[:, column])
        X, y = values[:, rated, column].T - centre, truth[rated, column] - centre
        if stacks:
            slopes = lsq_linear(X, y, bounds=(0, 1)).x
        else:
            slopes = np.clip(y @ X / np.maximum((X * X).sum(axis=0), 1e-12), 0, 1)
        slopes = slopes if slopes.max() > 1e-6 else np.ones(len(slopes))
        stretch = fit_stretch(X @ slopes, y, np.ones(len(y)))[0]
        factors[:, 0, column] = slopes * min(stretch, MAX_FACTOR / slopes.max())
    return Combination("ratings", factors, centres)


def _logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, MIN_PROBABILITY))
