"""Fitting any estimator with what it can take of the speakers, column names and row weights."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator, BaseShuffleSplit
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from emolab.errors import UserError

# Repeated rows that stand in for weights make a table at most this many times as long.
MOST_GROWTH = 4
SPLITTERS = (BaseCrossValidator, BaseShuffleSplit)


def fit_with(
    estimator: Any,
    X: Any,
    y: np.ndarray,
    *,
    groups: np.ndarray | None = None,
    sample_weight: np.ndarray | None = None,
    feature_names: np.ndarray | None = None,
) -> Any:
    """Metadata routing takes `groups` into pipelines and searches. Where `fit` has no
    `sample_weight`, rows are repeated in proportion to it."""
    if sample_weight is not None and not has_fit_parameter(estimator, "sample_weight"):
        rows = repeated_by_weight(sample_weight)
        X, y, groups = X[rows], y[rows], None if groups is None else groups[rows]
        sample_weight = None
    offered = {"groups": groups, "feature_names": feature_names}
    taken = {
        name: offered[name]
        for name in accepted_metadata(estimator, offered)
        if offered[name] is not None
    }
    routed = not all(has_fit_parameter(estimator, name) for name in taken)
    weighed = {} if sample_weight is None else {"sample_weight": sample_weight}
    try:
        with config_context(enable_metadata_routing=routed):
            return estimator.fit(X, y, **taken, **weighed)
    except ValueError as error:
        if not type(estimator).__module__.startswith("sklearn."):
            raise
        raise UserError(f"{type(estimator).__name__} cannot be fitted here: {error}") from error


def accepted_metadata(estimator: Any, names: Collection[str]) -> set[str]:
    """Those of `names` that its `fit` has, or that it routes to an estimator or splitter inside."""
    own = {name for name in names if has_fit_parameter(estimator, name)}
    inside = estimator.get_params().values()
    parts = [part for part in inside if isinstance(part, BaseEstimator)]
    asking = [(part, name) for part in parts for name in names if has_fit_parameter(part, name)]
    if not asking and not any(isinstance(part, SPLITTERS) for part in inside):
        return own
    # A few, such as AdaBoost, route nothing.
    with config_context(enable_metadata_routing=True), suppress(NotImplementedError):
        # Left unsaid, a request would lose the speakers, and the part's inner folds would leak.
        for part, name in asking:
            if not get_routing_for_object(part).consumes("fit", [name]):
                part.set_fit_request(**{name: True})
        return own | get_routing_for_object(estimator).consumes("fit", names)
    return own


def repeated_by_weight(weights: np.ndarray) -> np.ndarray:
    """Row numbers, each as often as its weight says, by systematic sampling."""
    scale = min(1 / weights[weights > 0].min(), MOST_GROWTH / weights.mean())
    counts = np.diff(np.floor(np.cumsum(weights * scale) + 0.5), prepend=0)
    return np.repeat(np.arange(len(weights)), counts.astype(np.intp))
