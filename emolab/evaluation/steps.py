"""Fitting a list of steps in turn.

This is what an imbalanced-learn `Pipeline` does, except that speakers, weights and column names
follow the rows through resampling and selection.
"""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, clone
from sklearn.feature_selection import SelectorMixin

from emolab.evaluation.memo import Memo
from emolab.learn.routing import fit_with, wanted
from emolab.learn.tags import abilities, values_used

Steps = list[tuple[str, Any]]

# The steps that take long enough to be worth sharing between runs.
SHARED_STEPS = {"discretization", "selector"}


@dataclass(frozen=True)
class Rows:
    """Training rows on their way through the steps."""

    X: np.ndarray
    y: np.ndarray
    #: What inner folds keep whole.
    groups: np.ndarray
    weights: np.ndarray | None
    names: np.ndarray

    def columns(self, chosen: np.ndarray) -> "Rows":
        return dataclasses.replace(self, X=self.X[:, chosen], names=self.names[chosen])

    def after(self, step: Any) -> "Rows":
        """The rows that the fitted transformer `step` hands on."""
        if isinstance(step, SelectorMixin):
            return self.columns(step.get_support())
        X = step.transform(self.X)
        mixed = isinstance(step, ClassNamePrefixFeaturesOutMixin) or X.shape[1] != len(self.names)
        names = np.array([f"component.{i}" for i in range(X.shape[1])]) if mixed else self.names
        return dataclasses.replace(self, X=X, names=names)

    def fit(self, step: Any) -> Any:
        offered = {"groups": self.groups, "sample_weight": self.weights}
        return fit_with(step, self.X, self.y, feature_names=self.names, **offered)


def fit_steps(steps: Steps, rows: Rows, memo: Memo | None = None) -> tuple[Steps, dict[str, Rows]]:
    """Returns the fitted steps, and by name the rows that selector and classifier saw."""
    fitted, inputs = [], {}
    for name, step in steps:
        if name in ("selector", "classifier"):
            inputs[name] = rows
        if name == "balancing":
            before, rows = rows, _resample(step, rows)
            if len(rows.X) > len(before.X) and not abilities(step).only_copies_rows:
                _settle(steps[-1][1], before)
            continue
        fit = functools.partial(rows.fit, step)
        if name == "imputation":  # a mean hardly depends on the weights
            step = step.fit(rows.X)
        else:
            step = (
                memo.get(joblib.hash((step, rows)), fit) if memo and name in SHARED_STEPS else fit()
            )
        fitted.append((name, step))
        if name != "classifier":
            rows = rows.after(step)
    return fitted, inputs


def transform(steps: Steps, X: np.ndarray) -> np.ndarray:
    for _, step in steps:
        X = step.transform(X)
    return X


def _settle(classifier: Any, real: Rows) -> None:
    """Fix what a classifier chooses on inner folds, by the real rows alone.

    A synthetic row lies between two speakers' rows, and would leak from one inner fold to another.
    """
    if wanted(classifier, ["groups"]) and not abilities(classifier).takes_selector:
        classifier.set_params(**values_used(real.fit(clone(classifier))))


def _resample(sampler: Any, rows: Rows) -> Rows:
    X, y = sampler.fit_resample(rows.X, rows.y)
    # imbalanced-learn's convention, for samplers that know where each row comes from.
    origins = vars(sampler).get("sample_indices_")
    if origins is None:
        return Rows(X, y, np.full(len(X), ""), None, rows.names)
    weights = None if rows.weights is None else rows.weights[origins]
    return Rows(X, y, rows.groups[origins], weights, rows.names)
