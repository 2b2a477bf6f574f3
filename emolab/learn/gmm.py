"""Bayes' rule with a Gaussian mixture per class, its order chosen by AIC or BIC."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.cluster import kmeans_plusplus

from emolab.learn._solvers.covariance import Gaussian
from emolab.learn.gaussian import GaussianBayes, Priors
from emolab.learn.parameters import (
    StrOptions,
    whole_from,
)
from emolab.learn.tags import Abilities
from emolab.progress import advance, tracked

ROWS_PER_COMPONENT = 5
MAX_ITERATIONS = 100
TOLERANCE = 1e-3  # of the mean log-likelihood


@dataclass
class Mixture:
    shares: np.ndarray
    components: list[Gaussian]

    def joint_log_density(self, rows: np.ndarray, pooling: float) -> np.ndarray:
        """Shape (components, rows)."""
        densities = [component.log_density(rows, pooling) for component in self.components]
        return np.array(densities) + np.log(self.shares)[:, None]

    def log_density(self, rows: np.ndarray, pooling: float) -> np.ndarray:
        return np.logaddexp.reduce(self.joint_log_density(rows, pooling))


class GMMBayes(GaussianBayes):
    """A mixture per class, fitted by EM; each component is regularised as in `GaussianBayes`.

    The order rises from 1 while the information criterion improves. A covariance counts as
    (1 − pooling) of its free parameters, since only that share of it is fitted to the component.

    Parameters
    ----------
    max_components : int
        The highest order. A class also needs five rows for each component.
    criterion : "aic" or "bic"
        The information criterion.
    pooling, shrinkage : float in [0, 1] or "auto"
        As in `GaussianBayes`.
    priors : "uniform", "empirical", or a weight per class
        Uniform priors maximise the unweighted average recall.
    random_state : int or None
        Seeds the components' starting points.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The classes, sorted.
    n_components_ : array of shape (classes,)
        The order chosen for each class.
    pooling_, shrinkage_ : float
        The amounts used.

    Examples
    --------
    >>> from emolab.learn import GMMBayes
    >>> X = [[centre + step / 10] for centre in (0, 10, 5) for step in range(10)]
    >>> model = GMMBayes(pooling=0, shrinkage=0).fit(X, ["either side"] * 20 + ["middle"] * 10)
    >>> model.n_components_.tolist()
    [2, 1]
    """

    abilities = Abilities(needs_classes=True, needs_continuous_input=True)
    _parameter_constraints: ClassVar[dict] = {
        **GaussianBayes._parameter_constraints,
        "max_components": [whole_from(1)],
        "criterion": [StrOptions({"aic", "bic"})],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        max_components: int = 4,
        criterion: str = "aic",
        pooling: float | str = "auto",
        shrinkage: float | str = "auto",
        priors: Priors = "uniform",
        random_state: int | None = 0,
    ) -> None:
        super().__init__(pooling, shrinkage, priors)
        self.max_components = max_components
        self.criterion = criterion
        self.random_state = random_state

    @property
    def n_components_(self) -> np.ndarray:
        return np.array([len(mixture.components) for mixture in self.densities_])

    def findings(self) -> dict[str, float]:
        orders = zip(self.classes_, self.n_components_, strict=True)
        return {f"order of {label}": order for label, order in orders}

    def _fit_density(self, rows: np.ndarray) -> Mixture:
        n, d = rows.shape
        parameters = 1 + d + (1 - self.pooling_) * d * (d + 1) / 2
        penalty = parameters * (2 if self.criterion == "aic" else np.log(n))
        best = Mixture(np.ones(1), [Gaussian.fit(rows)])
        lowest = penalty - 2 * best.log_density(rows, self.pooling_).sum()
        for order in tracked(range(2, min(self.max_components, n // ROWS_PER_COMPONENT) + 1)):
            mixture = self._expectation_maximisation(rows, order)
            cost = order * penalty - 2 * mixture.log_density(rows, self.pooling_).sum()
            if cost >= lowest:
                break
            best, lowest = mixture, cost
        return best

    def _expectation_maximisation(self, rows: np.ndarray, order: int) -> Mixture:
        seeds, _ = kmeans_plusplus(rows, order, random_state=self.random_state)
        nearest = ((seeds**2).sum(axis=1, keepdims=True) - 2 * seeds @ rows.T).argmin(axis=0)
        responsibilities = (nearest == np.arange(order)[:, None]).astype(float)
        previous = -np.inf
        for number in range(MAX_ITERATIONS):
            advance(number / (number + 10))
            # A component that holds less than two rows would be a spike on one of them.
            alive = responsibilities[responsibilities.sum(axis=1) >= 2]
            components = [Gaussian.fit(rows, weights) for weights in alive]
            mixture = Mixture(alive.sum(axis=1) / alive.sum(), components)
            joint = mixture.joint_log_density(rows, self.pooling_)
            likelihood = np.logaddexp.reduce(joint)
            responsibilities = np.exp(joint - likelihood)
            if abs(likelihood.mean() - previous) < TOLERANCE:
                break
            previous = likelihood.mean()
        return mixture
