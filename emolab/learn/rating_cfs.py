"""Correlation-based feature selection for a numeric target (Hall, ICML 2000)."""

import numpy as np

from emolab.learn._solvers.correlation_selector import Correlations, CorrelationSelector


class RatingCFS(CorrelationSelector):
    """`CFS` for a continuous target, with the absolute Pearson correlation in place of SU.

    The subset is Weka's for standardised features. On others Weka weighs each feature by its
    standard deviation, whereas here units never matter. A missing value counts as the mean.

    Parameters
    ----------
    patience : int
        The search ends after this many expansions in a row without a better subset.
    locally_predictive : bool
        Then add each feature that tells more about the target than about any selected feature.

    Attributes
    ----------
    support_ : array of bool
        The selected columns.
    merit_ : float
        The merit of the subset that the search found, before any additions.
    relevance_ : array of shape (features,)
        The absolute correlation with the target.

    Examples
    --------
    >>> from emolab.learn import RatingCFS
    >>> X, y = [[n % 2, n] for n in range(20)], [1 + n // 2 / 3 for n in range(20)]
    >>> RatingCFS().fit(X, y).get_support().tolist()
    [False, True]
    """

    def __init__(self, *, patience: int = 5, locally_predictive: bool = True) -> None:
        self.patience = patience
        self.locally_predictive = locally_predictive

    def _correlate(self, values: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, Correlations]:
        features = _unit_deviations(values)
        varies = np.count_nonzero(features, axis=0) > 0

        def correlations(feature: int) -> np.ndarray:
            # Weka's rule, which keeps constant features out.
            return np.where(varies & varies[feature], np.abs(features[:, feature] @ features), 1)

        return np.abs(_unit_deviations(y[:, None])[:, 0] @ features), correlations


def _unit_deviations(columns: np.ndarray) -> np.ndarray:
    """Each column less its mean, scaled to length 1; zeros if it is constant."""
    deviations = columns.astype(np.float64)
    deviations -= np.fmin.reduce(deviations)  # so that a constant is exactly 0
    missing = np.isnan(deviations)
    deviations[missing] = 0
    deviations -= deviations.sum(axis=0) / np.maximum((~missing).sum(axis=0), 1)
    deviations[missing] = 0
    lengths = np.sqrt(np.einsum("nd,nd->d", deviations, deviations))
    deviations /= np.where(lengths > 0, lengths, 1)
    return deviations
