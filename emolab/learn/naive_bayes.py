"""Naive Bayes for numeric and nominal features, with the same estimates as Weka."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, ndtr
from sklearn.utils import Tags, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from emolab.errors import unknown
from emolab.learn._base import FLOATS_WITH_NAN, ProbabilisticClassifier
from emolab.learn._solvers.nominal import MISSING, Nominal, as_codes, discrete_mask
from emolab.learn.tags import Abilities, Declared

_DEFAULT_PRECISION = 0.01
_MIN_LIKELIHOOD = 1e-75
_BATCH = 64  # columns in fitting, rows in predicting: keeps temporary arrays small


class NaiveBayes(ProbabilisticClassifier, Declared):
    """Naive Bayes, which treats features as independent within a class and skips missing values.

    A nominal feature's counts get add-one smoothing. A numeric feature is rounded to its
    precision p, the mean gap between its distinct training values; its likelihood is the mass of
    the class's normal distribution within ±p/2.

    Parameters
    ----------
    priors : "empirical" or "uniform"
        "empirical" is the class counts plus one, as in Weka.
    discrete : bool, or one per column
        Whether the columns are nominal codes.
    min_levels : int, or one per column
        The minimum number of levels of a nominal column for the smoothing, as an ARFF header would
        declare it. The training rows may show more.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The classes, sorted.
    class_log_prior_ : array of shape (classes,)
        The logarithms of the class priors.
    discrete_ : array of bool
        Which columns are nominal.
    precision_ : array of shape (numeric features,)
        The precision p of each numeric feature.
    mean_, std_ : array of shape (classes, numeric features)
        The parameters of the normal distributions.
    n_levels_ : array of shape (nominal features,)
        The number of levels of each nominal feature.
    level_log_prob_ : array of shape (all levels, classes)
        The log-probability of each level, one feature after another.
    unseen_log_prob_ : array of shape (nominal features, classes)
        The log-probability of a code that is not among the feature's levels.

    Examples
    --------
    >>> from emolab.learn import NaiveBayes
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["sad"] * 3 + ["glad"] * 3
    >>> NaiveBayes().fit(X, y).predict([[1.5], [7.5]]).tolist()
    ['sad', 'glad']
    """

    abilities = Abilities(needs_classes=True)

    def __init__(
        self, *, priors: str = "empirical", discrete: ArrayLike = False, min_levels: ArrayLike = 1
    ) -> None:
        self.priors = priors
        self.discrete = discrete
        self.min_levels = min_levels

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Estimate each feature's distribution in each class.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array of shape (rows,)
            The classes.

        Returns
        -------
        self
        """
        values, y = validate_data(self, X, y, **FLOATS_WITH_NAN)
        check_classification_targets(y)
        self.classes_, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        weights = {"empirical": counts + 1, "uniform": np.ones_like(counts)}
        if not isinstance(self.priors, str) or self.priors not in weights:
            raise unknown("priors", self.priors, weights)
        self.class_log_prior_ = np.log(weights[self.priors] / weights[self.priors].sum())
        self.discrete_ = discrete_mask(self.discrete, values.shape[1])
        self._fit_numeric(values, labels)
        self._fit_nominal(values, labels)
        return self

    def _fit_numeric(self, values: np.ndarray, labels: np.ndarray) -> None:
        columns = np.flatnonzero(~self.discrete_)
        self.precision_ = np.empty(len(columns))
        self.mean_, self.std_ = np.empty((2, len(self.classes_), len(columns)))
        for start in range(0, len(columns), _BATCH):
            batch = slice(start, start + _BATCH)
            block = np.ascontiguousarray(values[:, columns[batch]].T, dtype=np.float64)
            self.precision_[batch] = precision = _precision(block)
            rounded = _round(block, precision[:, None])
            for label in range(len(self.classes_)):
                self.mean_[label, batch], self.std_[label, batch] = _moments(
                    rounded[:, labels == label]
                )
        self.std_ = np.maximum(self.std_, self.precision_ / 6)

    def _fit_nominal(self, values: np.ndarray, labels: np.ndarray) -> None:
        columns = np.flatnonzero(self.discrete_)
        min_levels = np.broadcast_to(self.min_levels, values.shape[1])[columns]
        table = Nominal.of((values[:, column] for column in columns), len(values), min_levels)
        smoothed = table.class_counts(labels) + 1
        self.n_levels_ = table.sizes
        self.unseen_log_prob_ = -np.log(np.add.reduceat(smoothed, table.starts))
        self.level_log_prob_ = np.log(smoothed) + self.unseen_log_prob_.repeat(table.sizes, axis=0)

    def predict(self, X: ArrayLike) -> np.ndarray:
        log_proba = self.predict_log_proba(X)
        return self.classes_[log_proba.argmax(axis=1)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """Compute the natural logarithm of each class's probability.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.

        Returns
        -------
        array of shape (rows, classes)
            The log-probabilities, in the order of `classes_`.
        """
        check_is_fitted(self)
        values = validate_data(self, X, reset=False, **FLOATS_WITH_NAN)
        joint = np.tile(self.class_log_prior_, (len(values), 1))
        for rows in gen_batches(len(values), _BATCH):
            joint[rows] += self._numeric_log_likelihood(values[rows, ~self.discrete_])
            joint[rows] += self._nominal_log_likelihood(values[rows, self.discrete_])
        return log_softmax(joint, axis=1)

    def _numeric_log_likelihood(self, values: np.ndarray) -> np.ndarray:
        offset = _round(values, self.precision_)[:, None] - self.mean_
        half = self.precision_ / 2
        mass = ndtr((offset + half) / self.std_) - ndtr((offset - half) / self.std_)
        return np.nansum(np.log(np.maximum(mass, _MIN_LIKELIHOOD)), axis=2)

    def _nominal_log_likelihood(self, values: np.ndarray) -> np.ndarray:
        codes = as_codes(values)
        starts = np.cumsum(self.n_levels_) - self.n_levels_
        terms = self.level_log_prob_[starts + codes.clip(0, self.n_levels_ - 1)]
        unseen = codes >= self.n_levels_
        terms[unseen] = self.unseen_log_prob_[unseen.nonzero()[1]]
        terms[codes == MISSING] = 0
        return terms.sum(axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _precision(block: np.ndarray) -> np.ndarray:
    """The mean gap between the distinct values in each row of `block`."""
    ordered = np.sort(block)
    gaps = np.diff(ordered, prepend=ordered[:, :1])
    n_gaps = (gaps > 0).sum(axis=1)
    # Summed sequentially, as in Weka: the last bit decides how halfway values are rounded.
    span = np.nancumsum(gaps, axis=1)[:, -1]
    return np.where(n_gaps > 0, span / np.maximum(n_gaps, 1), _DEFAULT_PRECISION)


def _round(values: np.ndarray, precision: np.ndarray) -> np.ndarray:
    return np.rint(values / precision) * precision


def _moments(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and population standard deviation of each row; 0 for a row that is all NaN."""
    n_present = np.maximum((~np.isnan(block)).sum(axis=1), 1)
    mean = np.nansum(block, axis=1) / n_present
    return mean, np.sqrt(np.nansum((block - mean[:, None]) ** 2, axis=1) / n_present)
