"""How the classes are shared among unlabelled rows, judged by the shape of their scores.

A new corpus shifts all scores, so their mean says nothing. But where one class dominates, they
form a dense cloud with a thin arm towards each other class, wherever that cloud lies.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.special import logsumexp, softmax

#: The share of the largest class in the hypotheses that one class dominates.
DOMINANT = 0.7
#: Rows are no independent draws from a Gaussian mixture, so they count as no more than this.
MOST_EVIDENCE = 100
#: Of an even share: a class with fewer of the model's votes may be absent.
FEW_VOTES = 0.25
EM_STEPS = 25


class Shares(NamedTuple):
    """By class: its expected share of the rows, and the probability that it dominates."""

    expected: np.ndarray
    dominance: np.ndarray
    #: The probabilities of even classes, and of whichever hypothesis is likeliest.
    evenness: float
    certainty: float


def estimate_shares(scores: np.ndarray, votes: np.ndarray) -> Shares:
    """Weigh the hypothesis of even classes against that of each dominant one, and of absent ones.

    `votes` are the shares of the model's own predictions; classes with few may be absent.
    """
    rows, classes = scores.shape
    rest = (1 - DOMINANT) / (classes - 1)
    hypotheses = [np.full(classes, 1 / classes), *(rest + (DOMINANT - rest) * np.eye(classes))]
    odds = [classes, *np.ones(classes)]
    voted = votes >= FEW_VOTES / classes
    if 1 < voted.sum() < classes:
        hypotheses.append(voted / voted.sum())
        odds.append(classes)
    # Scores that sum to 0 have one dimension fewer. There, each class is a corner of a simplex.
    corners = null_space(np.ones((1, classes)))
    points = (scores - scores.mean(axis=0)) @ corners
    fits, taken = np.zeros(len(odds)), np.zeros((len(odds), classes))
    for number, shares in enumerate(hypotheses):
        present = shares > 0
        fits[number], taken[number, present] = _mixture(points, corners[present], shares[present])
    posterior = softmax(min(rows, MOST_EVIDENCE) * fits + np.log(odds))
    return Shares(posterior @ taken, posterior[1 : classes + 1], posterior[0], posterior.max())


def _mixture(
    points: np.ndarray, corners: np.ndarray, shares: np.ndarray
) -> tuple[float, np.ndarray]:
    """The mean log likelihood of Gaussians with these shares, and the shares that they then take.

    They have one covariance. Each mean lies halfway between its members' and its own corner of
    a scaled simplex, which keeps a component from wandering off to fit another class.
    """
    corners = corners - shares @ corners
    total = points.T @ points / len(points)
    ridge = 1e-3 * np.trace(total) / len(total) * np.eye(len(total))
    means = corners * np.sqrt(np.trace(total) / 2 / (shares @ (corners**2).sum(axis=1)))
    covariance = total / 2
    for _ in range(EM_STEPS):
        precision = np.linalg.inv(covariance + ridge)
        joint = (
            np.log(shares) + points @ precision @ means.T - (means @ precision * means).sum(1) / 2
        )
        members = softmax(joint, axis=1)
        taken = members.mean(axis=0) + 1e-12
        sums = members.T @ points / len(points)
        pull = corners @ precision
        size = max((pull * sums).sum() / (taken @ (pull * corners).sum(axis=1)), 0.05)
        means = (size * corners + sums / taken[:, None]) / 2
        covariance = total - sums.T @ means - means.T @ sums + means.T * taken @ means
    common = np.linalg.slogdet(precision)[1] - (precision * total).sum()
    return float(logsumexp(joint, axis=1).mean() + common / 2), taken
