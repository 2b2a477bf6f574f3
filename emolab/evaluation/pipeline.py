"""The one pipeline: impute, normalise, discretise, select, balance, classify."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.impute import SimpleImputer
from sklearn.utils.validation import has_fit_parameter

from emolab.catalog import STEPS
from emolab.errors import UserError
from emolab.evaluation.memo import Memo
from emolab.learn.routing import fit_with
from emolab.learn.tags import abilities

Steps = list[tuple[str, Any]]

# The steps that take long enough to be worth sharing between runs.
SHARED_STEPS = {"discretization", "selector"}


@dataclass(frozen=True)
class Recipe:
    """The unfitted steps; None leaves one out."""

    classifier: BaseEstimator
    normalization: BaseEstimator | None = None
    discretization: BaseEstimator | None = None
    selector: BaseEstimator | None = None
    balancing: BaseEstimator | None = None
    #: Standardise each speaker's rows by their own statistics first.
    per_speaker: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        """Refuse what cannot work, before any work."""
        usable = isinstance(self.classifier, BaseEstimator) and hasattr(self.classifier, "predict")
        if not usable or is_regressor(self.classifier):
            raise UserError("The classifier must be a scikit-learn classifier.")
        if self.discretization is not None and needs_continuous_input(self.classifier):
            raise UserError(
                f"{type(self.classifier).__name__} needs continuous features: on interval codes "
                "it collapses onto repeated values. Use discretization=none or another classifier."
            )
        for name, step in self.steps():
            try:
                if hasattr(step, "_parameter_constraints"):
                    step._validate_params()
            except ValueError as error:
                raise UserError(f"{name}: {error}") from error

    def steps(self) -> Steps:
        """Fresh copies, seeded, and told whether their input is discretised."""
        steps: Steps = [("imputation", SimpleImputer(keep_empty_features=True))]
        settings: dict[str, Any] = {"random_state": self.seed}
        chosen = {name: getattr(self, name) for name in STEPS}
        if self.classifier.get_params(deep=False).get("selector", ...) is None:
            # Such a classifier, as the cascade, selects anew for each of its stages.
            chosen["classifier"] = clone(self.classifier).set_params(
                selector=chosen.pop("selector")
            )
        for name, step in chosen.items():
            if step is None:
                continue
            taken = {
                key: settings[key.rpartition("__")[2]]
                for key, value in step.get_params().items()
                if key.rpartition("__")[2] in settings and not np.any(value)  # else the user's own
            }
            steps.append((name, clone(step).set_params(**taken)))
            if name == "discretization":
                settings["discrete"] = True
        return steps


def needs_continuous_input(classifier: object) -> bool:
    return abilities(classifier).needs_continuous_input


@dataclass(frozen=True)
class Rows:
    """Training rows on their way through the steps."""

    X: np.ndarray
    labels: np.ndarray
    speakers: np.ndarray
    names: np.ndarray

    def columns(self, chosen: np.ndarray) -> "Rows":
        return dataclasses.replace(self, X=self.X[:, chosen], names=self.names[chosen])

    def after(self, step: Any) -> "Rows":
        """The rows that the fitted transformer `step` hands on."""
        if hasattr(step, "get_support"):
            return self.columns(step.get_support())
        X = step.transform(self.X)
        kept = X.shape[1] == len(self.names) and not hasattr(step, "components_")
        names = self.names if kept else np.array([f"component.{i}" for i in range(X.shape[1])])
        return dataclasses.replace(self, X=X, names=names)


def fit_steps(steps: Steps, rows: Rows, memo: Memo | None = None) -> tuple[Steps, dict[str, Rows]]:
    """Fit the steps in turn. Returns them, and by name the rows that selector and classifier saw.

    This is what an imbalanced-learn `Pipeline` does, except that speakers and column names follow
    the rows through resampling and selection, to any `fit` that takes `groups` or `feature_names`.
    """
    fitted, inputs = [], {}
    for name, step in steps:
        if name in ("selector", "classifier"):
            inputs[name] = rows
        if name == "balancing":
            before, rows = rows, _resample(step, rows)
            if len(rows.X) > len(before.X) and not abilities(step).only_copies_rows:
                _settle(steps[-1][1], before)
            continue
        fit = functools.partial(
            fit_with, step, rows.X, rows.labels, groups=rows.speakers, feature_names=rows.names
        )
        step = memo.get(joblib.hash((step, rows)), fit) if memo and name in SHARED_STEPS else fit()
        fitted.append((name, step))
        if name != "classifier":
            rows = rows.after(step)
    return fitted, inputs


def values_used(estimator: Any) -> dict[str, Any]:
    """By scikit-learn's convention, `x_` is the value used for the parameter `x`."""
    used = {name: getattr(estimator, f"{name}_", None) for name in estimator.get_params(deep=False)}
    return {
        name: value for name, value in used.items() if isinstance(value, int | float | np.number)
    }


def _settle(classifier: Any, real: Rows) -> None:
    """Fix what a classifier chooses on inner folds, by the real rows alone.

    A synthetic row lies between two speakers' rows, and would leak from one inner fold to another.
    """
    if has_fit_parameter(classifier, "groups") and "selector" not in classifier.get_params():
        trial = fit_with(
            clone(classifier), real.X, real.labels, groups=real.speakers, feature_names=real.names
        )
        classifier.set_params(**values_used(trial))


def _resample(sampler: Any, rows: Rows) -> Rows:
    X, labels = sampler.fit_resample(rows.X, rows.labels)
    if hasattr(sampler, "sample_indices_"):
        speakers = rows.speakers[sampler.sample_indices_]
    else:
        speakers = np.full(len(X), "")
    return Rows(X, labels, speakers, rows.names)


def transform(steps: Steps, X: np.ndarray) -> np.ndarray:
    for _, step in steps:
        X = step.transform(X)
    return X


def classify(steps: Steps, X: np.ndarray, classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and probabilities with a column for each of the sorted `classes`.

    A class that was not trained on gets 0. A classifier without probabilities gives 1 to its label.
    """
    classifier = steps[-1][1]
    X = transform(steps[:-1], X)
    labels = np.asarray(classifier.predict(X), dtype=str)
    if not hasattr(classifier, "predict_proba"):
        return labels, (labels[:, None] == np.asarray(classes)).astype(float)
    probabilities = np.zeros((len(X), len(classes)))
    probabilities[:, np.searchsorted(classes, classifier.classes_)] = classifier.predict_proba(X)
    return labels, probabilities
