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
EM_STEPS = 25


class Shares(NamedTuple):
    """By class: its expected share of the rows, and the probability that it dominates."""

    expected: np.ndarray
    dominance: np.ndarray


def estimate_shares(scores: np.ndarray) -> Shares:
    """Weigh the hypothesis of even classes, at even odds, against that of each dominant one."""
    rows, classes = scores.shape
    rest = (1 - DOMINANT) / (classes - 1)
    hypotheses = [np.full(classes, 1 / classes), *(rest + (DOMINANT - rest) * np.eye(classes))]
    # Scores that sum to 0 have one dimension fewer. There, each class is a corner of a simplex.
    corners = null_space(np.ones((1, classes)))
    points = (scores - scores.mean(axis=0)) @ corners
    fits, counts = zip(*(_mixture(points, corners, shares) for shares in hypotheses), strict=True)
    prior = np.log([classes, *np.ones(classes)])
    posterior = softmax(min(rows, MOST_EVIDENCE) * np.array(fits) + prior)
    return Shares(posterior @ np.array(counts), posterior[1:])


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
