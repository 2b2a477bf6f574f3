"""Bayes classifiers with a Gaussian, or a Gaussian mixture model (GMM), for each class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from emolab._runtime.progress import advance, part, tracked
from emolab.errors import UserError
from emolab.learn._base import (
    FRACTION,
    ProbabilisticClassifier,
    StrOptions,
    check_parameters,
    integer_from,
)
from emolab.learn._solvers.covariance import Gaussian, Whitening, choose_regularization
from emolab.learn.tags import Abilities, Declared

ROWS_PER_COMPONENT = 5
MAX_ITERATIONS = 100
#: EM stops when the mean log-likelihood changes by less than this.
TOLERANCE = 1e-3

Priors = str | Mapping[Any, float] | Sequence[float]


class GaussianBayes(ProbabilisticClassifier, Declared):
    """Regularised discriminant analysis: one regularised Gaussian per class.

    `emolab.learn._solvers.covariance` has the formula. "auto" chooses the value that gives held-out
    training speakers (`groups`) the highest mean posterior probability of their true class.

    Parameters
    ----------
    pooling : float in [0, 1] or "auto"
        How far each class's covariance moves toward the pooled one; 1 gives linear boundaries.
    shrinkage : float in [0, 1] or "auto"
        How far the pooled covariance moves toward its diagonal.
    priors : "uniform", "empirical", or a weight per class
        Uniform priors maximise the unweighted average recall (UAR).

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The classes, sorted.
    pooling_, shrinkage_ : float
        The values that were used.

    Examples
    --------
    >>> from emolab.learn import GaussianBayes
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["sad"] * 3 + ["glad"] * 3
    >>> GaussianBayes().fit(X, y).predict([[1.5], [7.5]]).tolist()
    ['sad', 'glad']
    """

    abilities = Abilities(needs_classes=True)
    __metadata_request__fit: ClassVar[dict] = {"groups": True}
    _parameter_constraints: ClassVar[dict] = {
        "pooling": [FRACTION, StrOptions({"auto"})],
        "shrinkage": [FRACTION, StrOptions({"auto"})],
        "priors": [StrOptions({"uniform", "empirical"}), dict, "array-like"],
    }

    def __init__(
        self,
        pooling: float | str = "auto",
        shrinkage: float | str = "auto",
        priors: Priors = "uniform",
    ) -> None:
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.priors = priors

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose the parameters that are "auto", and fit each class's density.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array of shape (rows,)
            The classes.
        groups : array of shape (rows,), optional
            Group labels, usually the speakers. Inner folds never split a group.

        Returns
        -------
        self
        """
        check_parameters(self)
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        self.priors_ = self._priors(np.bincount(classes))
        self.whitening_ = Whitening.fit(rows, classes)
        with part(0.1, 0.5):
            self.pooling_, self.shrinkage_ = choose_regularization(
                self.whitening_.scaled(rows), classes, groups, self.pooling, self.shrinkage
            )
        whitened = self.whitening_(rows, self.shrinkage_)
        with part(0.5, 1):
            numbers = tracked(range(len(self.classes_)))
            self.densities_ = [self._fit_density(whitened[classes == c]) for c in numbers]
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        whitened = self.whitening_(rows, self.shrinkage_)
        scores = [density.log_density(whitened, self.pooling_) for density in self.densities_]
        return softmax(np.column_stack(scores) + np.log(self.priors_), axis=1)

    def _fit_density(self, rows: np.ndarray) -> Any:
        return Gaussian.fit(rows)

    def _priors(self, counts: np.ndarray) -> np.ndarray:
        if isinstance(self.priors, str):
            weights = counts if self.priors == "empirical" else np.ones(len(counts))
        elif isinstance(self.priors, Mapping):
            weights = np.array([self.priors.get(label, 0) for label in self.classes_], dtype=float)
        else:
            weights = np.asarray(self.priors, dtype=float)
        if weights.shape != counts.shape or not (weights > 0).all():
            classes = ", ".join(map(str, self.classes_))
            raise UserError(f"priors needs a positive weight for each of: {classes}.")
        return weights / weights.sum()


@dataclass
class Mixture:
    shares: np.ndarray
    components: list[Gaussian]

    def joint_log_density(self, rows: np.ndarray, pooling: float) -> np.ndarray:
        """The log of each component's weight times its density; shape (components, rows)."""
        densities = [component.log_density(rows, pooling) for component in self.components]
        return np.array(densities) + np.log(self.shares)[:, None]

    def log_density(self, rows: np.ndarray, pooling: float) -> np.ndarray:
        return np.logaddexp.reduce(self.joint_log_density(rows, pooling))


class GMMBayes(GaussianBayes):
    """A mixture per class, fitted by EM; each component is regularised as in `GaussianBayes`.

    The number of components (the order) rises from 1 while the information criterion improves.
    The criterion counts (1 − pooling) times the free parameters of each covariance matrix, because
    only that fraction of the matrix is fitted to the component.

    Parameters
    ----------
    max_components : int
        The highest order. A class also needs five rows for each component.
    criterion : "aic" or "bic"
        The information criterion.
    pooling, shrinkage, priors : float, str or weights
        As in `GaussianBayes`.
    random_state : int or None
        The seed for the initialisation of the components.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The classes, sorted.
    n_components_ : array of shape (classes,)
        The order chosen for each class.
    pooling_, shrinkage_ : float
        The values that were used.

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
        "max_components": [integer_from(1)],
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
        from sklearn.cluster import kmeans_plusplus  # slow to import, and only mixtures need it

        seeds, _ = kmeans_plusplus(rows, order, random_state=self.random_state)
        nearest = ((seeds**2).sum(axis=1, keepdims=True) - 2 * seeds @ rows.T).argmin(axis=0)
        responsibilities = (nearest == np.arange(order)[:, None]).astype(float)
        previous = -np.inf
        for number in range(MAX_ITERATIONS):
            advance(number / (number + 10))
            # A component with fewer than two rows would collapse onto a single row.
            supported = responsibilities[responsibilities.sum(axis=1) >= 2]
            components = [Gaussian.fit(rows, weights) for weights in supported]
            mixture = Mixture(supported.sum(axis=1) / supported.sum(), components)
            joint = mixture.joint_log_density(rows, self.pooling_)
            likelihood = np.logaddexp.reduce(joint)
            responsibilities = np.exp(joint - likelihood)
            if abs(likelihood.mean() - previous) < TOLERANCE:
                break
            previous = likelihood.mean()
        return mixture
