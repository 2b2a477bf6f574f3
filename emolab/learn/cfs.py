"""Correlation-based feature selection (Hall 1998), with Weka's best-first search."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets

from emolab.learn._solvers.correlation_selector import Correlations, CorrelationSelector
from emolab.learn._solvers.cut_points import interval_codes
from emolab.learn._solvers.nominal import Nominal, discrete_mask
from emolab.learn._solvers.symmetrical_uncertainty import Uncertainty
from emolab.learn.mdl import MDLCutter
from emolab.learn.quantile import quantile_cut_points
from emolab.learn.tags import Abilities


class CFS(CorrelationSelector):
    """Selects features that tell much about the class and little about each other.

    The merit of k features is Σ SU(feature, class) / sqrt(k + 2·Σ SU(pair)), SU being symmetrical
    uncertainty. Numeric features are cut by MDL for this; `transform` returns them uncut. The
    subset is that of Weka's `CfsSubsetEval` with `BestFirst`, and is never empty.

    Parameters
    ----------
    patience : int
        The search ends after this many expansions in a row without a better subset.
    locally_predictive : bool
        Then add each feature that tells more about the class than about any selected feature.
    discrete : bool, or one per column
        Whether the columns are nominal codes.

    Attributes
    ----------
    support_ : array of bool
        The selected columns.
    merit_ : float
        The merit of the subset that the search found, before any additions.
    relevance_ : array of shape (features,)
        SU with the class.

    Examples
    --------
    >>> from emolab.learn import CFS
    >>> X, y = [[n % 2, n] for n in range(20)], ["sad"] * 10 + ["glad"] * 10
    >>> CFS().fit(X, y).get_support().tolist()
    [False, True]
    """

    abilities = Abilities(needs_classes=True, for_ratings="RatingCFS")

    def __init__(
        self, *, patience: int = 5, locally_predictive: bool = True, discrete: ArrayLike = False
    ) -> None:
        self.patience = patience
        self.locally_predictive = locally_predictive
        self.discrete = discrete

    def _correlate(self, values: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, Correlations]:
        check_classification_targets(y)
        labels = np.unique(y, return_inverse=True)[1]
        discrete = discrete_mask(self.discrete, values.shape[1])

        # Where MDL cuts nothing, halves still tell weak features from useless ones.
        halves = partial(quantile_cut_points, bins=2)
        for cut_points in (MDLCutter(labels, better_encoding=True).cut_points, halves):
            uncertainty = Uncertainty(_nominal(values, discrete, cut_points))
            relevance = uncertainty.with_labels(labels)
            if relevance.any():
                break

        def correlations(feature: int) -> np.ndarray:
            su = uncertainty.with_column(feature)
            su[su == 0] = 1  # Weka's rule, which keeps constant features out
            return su

        return relevance, correlations


def _nominal(
    values: np.ndarray, discrete: np.ndarray, cut_points: Callable[[np.ndarray], np.ndarray]
) -> Nominal:
    columns = (
        column if is_nominal else interval_codes(column, cut_points(column))
        for column, is_nominal in zip(map(np.ascontiguousarray, values.T), discrete, strict=True)
    )
    return Nominal.of(columns, len(values))
