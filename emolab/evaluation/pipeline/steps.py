"""Fit a list of pipeline steps in order.

This works like an imbalanced-learn `Pipeline`, except that groups, weights and column names are
carried through resampling and feature selection.
"""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.preprocessing import StandardScaler

from emolab._runtime import large
from emolab._runtime.progress import tracked
from emolab.blocks import Blocks
from emolab.evaluation.fit_cache import FitCache
from emolab.learn.routing import accepted_metadata, fit_with
from emolab.learn.tags import abilities, fitted_parameters

Steps = list[tuple[str, Any]]

# The steps that are slow enough to be worth caching between runs.
CACHED_STEPS = {"discretization", "selector"}
#: The relative cost of the steps, for the progress display. Other steps count as 1.
STEP_COSTS = {"discretization": 10, "selector": 60, "classifier": 20}


@dataclass(frozen=True)
class Rows:
    """The training data that is passed from one step to the next."""

    #: An array; or `Blocks`, as long as the table is large and the steps accept that.
    X: Any
    y: np.ndarray
    #: Inner folds keep the rows of one group together.
    groups: np.ndarray
    weights: np.ndarray | None
    names: np.ndarray

    def columns(self, chosen: np.ndarray) -> Rows:
        return self._mapped(lambda X: X[:, chosen], self.names[chosen])

    def after(self, step: Any) -> Rows:
        """The rows as transformed by the fitted `step`."""
        if isinstance(step, SelectorMixin):
            return self.columns(step.get_support())
        rows = self._mapped(functools.partial(_transform_to_array, step), self.names)
        width = rows.X.shape[1]
        if isinstance(step, ClassNamePrefixFeaturesOutMixin) or width != len(self.names):
            return dataclasses.replace(
                rows, names=np.array([f"component.{i}" for i in range(width)])
            )
        return rows

    def in_memory(self) -> Rows:
        return dataclasses.replace(self, X=np.asarray(self.X)) if self._is_lazy else self

    def fit(self, step: Any) -> Any:
        if self._is_lazy and type(step) is StandardScaler:
            for rows in large.by_rows(self.X.shape):
                weights = None if self.weights is None else self.weights[rows]
                step.partial_fit(np.asarray(self.X[rows]), sample_weight=weights)
            return step
        metadata = {"groups": self.groups, "sample_weight": self.weights}
        return fit_with(step, self.X, self.y, feature_names=self.names, **metadata)

    def impute(self, imputer: Any) -> Any:
        """Fit the imputer. The weights are ignored, since they hardly change a mean."""
        return imputer.fit(self.X.moments()[0][None] if self._is_lazy else self.X)

    def key(self, step: Any) -> str:
        """A cache key for fitting `step` on these rows."""
        X = list(self.X.map(lambda block, _: joblib.hash(block))) if self._is_lazy else self.X
        return joblib.hash((step, dataclasses.replace(self, X=X)))

    @property
    def _is_lazy(self) -> bool:
        return isinstance(self.X, Blocks)

    def _mapped(self, change: Callable[[np.ndarray], np.ndarray], names: np.ndarray) -> Rows:
        X = self.X.then(change) if self._is_lazy else change(self.X)
        return dataclasses.replace(self, X=X, names=names)


def takes_blocks(name: str, step: Any) -> bool:
    return name == "imputation" or type(step) is StandardScaler or abilities(step).takes_blocks


def fit_steps(
    steps: Steps, rows: Rows, fit_cache: FitCache | None = None
) -> tuple[Steps, dict[str, Rows]]:
    """Return the fitted steps, and the inputs of the selector and the classifier by name."""
    fitted, inputs = [], {}
    for name, step in tracked(steps, [STEP_COSTS.get(name, 1) for name, _ in steps]):
        rows = rows if takes_blocks(name, step) else rows.in_memory()
        if name in ("selector", "classifier"):
            inputs[name] = rows
        if name == "balancing":
            before, rows = rows, _resample(step, rows)
            if len(rows.X) > len(before.X) and not abilities(step).only_copies_rows:
                _fix_hyperparameters(steps[-1][1], before)
            continue
        fit = functools.partial(rows.impute if name == "imputation" else rows.fit, step)
        step = fit_cache.get(rows.key(step), fit) if fit_cache and name in CACHED_STEPS else fit()
        fitted.append((name, step))
        if name != "classifier":
            rows = rows.after(step)
    return fitted, inputs


def transform(steps: Steps, X: np.ndarray) -> np.ndarray:
    for _, step in steps:
        X = _transform_to_array(step, X)
    return X


def _transform_to_array(step: Any, X: np.ndarray) -> np.ndarray:
    """Return an array, even if `set_output` or scikit-learn's config asks for a DataFrame."""
    result = step.transform(X)
    return result.to_numpy() if isinstance(result, pd.DataFrame) else result


def _fix_hyperparameters(classifier: Any, real: Rows) -> None:
    """Fix the hyperparameters that the classifier tunes on inner folds, using only the real rows.

    A synthetic row lies between the rows of two speakers, so it would leak across inner folds.
    """
    if accepted_metadata(classifier, ["groups"]) and not abilities(classifier).takes_selector:
        classifier.set_params(**fitted_parameters(real.fit(clone(classifier))))


def _resample(sampler: Any, rows: Rows) -> Rows:
    X, y = sampler.fit_resample(rows.X, rows.y)
    # By imbalanced-learn's convention, this attribute gives the source of each resampled row.
    origins = vars(sampler).get("sample_indices_")
    if origins is None:
        return Rows(X, y, np.full(len(X), ""), None, rows.names)
    weights = None if rows.weights is None else rows.weights[origins]
    return Rows(X, y, rows.groups[origins], weights, rows.names)
