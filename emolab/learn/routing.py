"""Fit any estimator with the metadata that it accepts: speakers, feature names and row weights."""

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

# Repeating rows in place of weights makes a table at most this many times as long.
MAX_GROWTH = 4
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
    """Fit `estimator`, passing on the metadata that it accepts.

    Metadata routing takes `groups` into pipelines and searches. If `fit` has no `sample_weight`,
    the rows are repeated in proportion to their weights.
    """
    if sample_weight is not None and not has_fit_parameter(estimator, "sample_weight"):
        rows = repeated_by_weight(sample_weight)
        X, y, groups = X[rows], y[rows], None if groups is None else groups[rows]
        sample_weight = None
    offered = {"groups": groups, "feature_names": feature_names}
    metadata = {
        name: offered[name]
        for name in accepted_metadata(estimator, offered)
        if offered[name] is not None
    }
    routed = not all(has_fit_parameter(estimator, name) for name in metadata)
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    try:
        with config_context(enable_metadata_routing=routed):
            return estimator.fit(X, y, **metadata, **weights)
    except ValueError as error:
        if not type(estimator).__module__.startswith("sklearn."):
            raise
        raise UserError(
            f"{type(estimator).__name__} cannot be fitted to these data: {error}"
        ) from error


def accepted_metadata(estimator: Any, names: Collection[str]) -> set[str]:
    """The `names` that `fit` accepts itself, or routes to a nested estimator or splitter."""
    direct = {name for name in names if has_fit_parameter(estimator, name)}
    parameters = estimator.get_params().values()
    parts = [part for part in parameters if isinstance(part, BaseEstimator)]
    requests = [(part, name) for part in parts for name in names if has_fit_parameter(part, name)]
    if not requests and not any(isinstance(part, SPLITTERS) for part in parameters):
        return direct
    # A few estimators, such as AdaBoost, do not support routing.
    with config_context(enable_metadata_routing=True), suppress(NotImplementedError):
        # Without a request the part gets no speakers, which causes leakage in its inner folds.
        for part, name in requests:
            if not get_routing_for_object(part).consumes("fit", [name]):
                part.set_fit_request(**{name: True})
        return direct | get_routing_for_object(estimator).consumes("fit", names)
    return direct


def repeated_by_weight(weights: np.ndarray) -> np.ndarray:
    """Row numbers, each repeated in proportion to its weight by systematic sampling."""
    scale = min(1 / weights[weights > 0].min(), MAX_GROWTH / weights.mean())
    counts = np.diff(np.floor(np.cumsum(weights * scale) + 0.5), prepend=0)
    return np.repeat(np.arange(len(weights)), counts.astype(np.intp))
