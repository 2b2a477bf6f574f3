"""The one pipeline: impute, normalise, discretise, select, balance, predict."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.impute import SimpleImputer

from emolab.catalog import STEPS
from emolab.errors import UserError
from emolab.evaluation.dataset import Part
from emolab.evaluation.fitted import Fitted
from emolab.evaluation.memo import Memo
from emolab.evaluation.speaker_normalization import standardise_speakers
from emolab.evaluation.steps import Rows, Steps, fit_steps
from emolab.learn.tags import abilities


@dataclass(frozen=True)
class Recipe:
    """A learner made of unfitted steps; None leaves one out."""

    classifier: BaseEstimator
    normalization: BaseEstimator | None = None
    discretization: BaseEstimator | None = None
    selector: BaseEstimator | None = None
    balancing: BaseEstimator | None = None
    #: Standardise each speaker's rows by their own statistics first.
    per_speaker: bool = False
    seed: int = 0
    #: Where slow steps are shared with other recipes.
    memo: Memo | None = None

    def __post_init__(self) -> None:
        """Refuse what cannot work, before any work."""
        if self.discretization is not None and abilities(self.classifier).needs_continuous_input:
            raise UserError(
                f"{type(self.classifier).__name__} needs continuous features: on interval codes "
                "it collapses onto repeated values. Use discretization=none or another classifier."
            )
        for name, step in self.steps():
            try:
                if getattr(step, "_parameter_constraints", None):
                    step._validate_params()
            except ValueError as error:
                raise UserError(f"{name}: {error}") from error

    def steps(self) -> Steps:
        """Fresh copies, seeded, and told whether their input is discretised."""
        steps: Steps = [("imputation", SimpleImputer(keep_empty_features=True))]
        settings: dict[str, Any] = {"random_state": self.seed}
        chosen = {name: getattr(self, name) for name in STEPS}
        if abilities(self.classifier).takes_selector and self.classifier.selector is None:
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

    def fit(self, train: Part) -> "RecipeFit":
        X, task = train.matrix(), train.whole.task
        if self.per_speaker:
            X = standardise_speakers(X, train.speakers)
        names = train.whole.values.columns.to_numpy(dtype=str)
        pipelines, inputs = {}, {}
        for target, (rows, y, weights) in task.examples(train.table, None).items():
            examples = Rows(X[rows], y, train.speakers[rows], weights, names)
            pipelines[target], inputs[target] = fit_steps(self.steps(), examples, self.memo)
        return RecipeFit(task, pipelines, self, train, inputs)


@dataclass(frozen=True, eq=False)
class RecipeFit(Fitted):
    """With what probes ask about: how it was fitted, and the rows that each step saw."""

    recipe: Recipe
    train: Part
    inputs: dict[str, dict[str, Rows]]

    def matrix(self, test: Part) -> np.ndarray:
        if not self.recipe.per_speaker:
            return test.matrix()
        # Where a test speaker is trained on too, those rows help to find their mean.
        known = self.train.rows[np.isin(self.train.speakers, test.speakers)]
        both = test.whole.part(np.concatenate([test.rows, known]))
        return standardise_speakers(both.matrix(), both.speakers)[: len(test.rows)]
