"""The default learner: impute, normalise, discretise, select, balance, predict."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.impute import SimpleImputer

from emolab._runtime.progress import tracked
from emolab.blocks import Blocks
from emolab.catalog import STEPS
from emolab.errors import UserError
from emolab.evaluation.dataset import Subset
from emolab.evaluation.fit_cache import FitCache
from emolab.evaluation.learner import Predictor
from emolab.evaluation.pipeline.speaker_normalization import standardise_speakers
from emolab.evaluation.pipeline.steps import Rows, Steps, fit_steps
from emolab.evaluation.tasks.task import Examples
from emolab.learn._validation import check_parameters
from emolab.learn.tags import abilities

#: A smaller corpus is too little for an inner fold.
FEWEST_CORPUS_ROWS = 100


@dataclass(frozen=True)
class PipelineLearner:
    """A learner made of unfitted steps; None leaves one out."""

    classifier: BaseEstimator
    normalization: BaseEstimator | None = None
    discretization: BaseEstimator | None = None
    selector: BaseEstimator | None = None
    balancing: BaseEstimator | None = None
    #: Standardise each speaker's rows by their own statistics first.
    per_speaker: bool = False
    #: Whether a small corpus weighs as much as a large one.
    equal_corpora: bool = True
    seed: int = 0
    #: Where slow steps are shared with other recipes.
    fit_cache: FitCache | None = None

    def __post_init__(self) -> None:
        """Refuse what cannot work, before any work."""
        if self.discretization is not None and abilities(self.classifier).needs_continuous_input:
            raise UserError(
                f"{type(self.classifier).__name__} needs continuous features: on interval codes "
                "it collapses onto repeated values. Use discretization=none or another classifier."
            )
        for name, step in self.steps():
            try:
                check_parameters(step)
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

    def fit(self, train: Subset) -> FittedPipeline:
        data = train.dataset
        layers = [train.blocks(values) for values in (data.values, *data.copies)]
        if self.per_speaker:
            whole = [np.asarray(X) for X in layers]
            layers = [Blocks.of(standardise_speakers(X, train.speakers, whole[0])) for X in whole]
        corpora = train.table.get("corpus")
        weighed = self.equal_corpora and corpora is not None and corpora.nunique() > 1
        examples = data.task.examples(train.table, np.array(corpora) if weighed else None)
        pipelines, inputs = {}, {}
        for target, own in tracked(list(examples.items())):
            rows = _training_rows(train, layers, own)
            pipelines[target], inputs[target] = fit_steps(self.steps(), rows, self.fit_cache)
        return FittedPipeline(data.task, pipelines, self, train, inputs)


def _training_rows(train: Subset, layers: list[Blocks], examples: Examples) -> Rows:
    """The examples from each layer in turn: the features, then those of each altered copy."""
    rows, times = examples.rows, len(layers)
    X = Blocks.stacked([layer[rows] for layer in layers])
    weights = None if examples.weights is None else np.tile(examples.weights, times)
    if times > 2:  # a source weighs as much as its copies together, or clean speech would suffer
        shares = np.repeat([times - 1] + [1] * (times - 1), len(rows)) * times / (2 * times - 2)
        weights = shares if weights is None else shares * weights
    return Rows(
        X if X.is_large else np.asarray(X),
        np.tile(examples.y, times),
        np.tile(_kept_whole(train.dataset.subset(train.rows[rows])), times),
        weights,
        train.dataset.values.columns.to_numpy(dtype=str),
    )


def _kept_whole(train: Subset) -> np.ndarray:
    """What inner folds hold out: corpora, so that their choices travel, and else speakers."""
    if "corpus" in train.table:
        corpora = train.table["corpus"]
        if corpora.nunique() > 1 and corpora.value_counts().min() >= FEWEST_CORPUS_ROWS:
            return corpora.to_numpy(dtype=str)
    if train.dataset.copies and len(set(train.speakers)) < 2:
        return train.rows.astype(str)  # each source with its copies
    return train.speakers


@dataclass(frozen=True, eq=False)
class FittedPipeline(Predictor):
    """With what probes ask about: how it was fitted, and the rows that each step saw."""

    recipe: PipelineLearner
    train: Subset
    inputs: dict[str, dict[str, Rows]]

    def blocks(self, test: Subset) -> Blocks:
        if not self.recipe.per_speaker:
            return test.blocks()
        # Where a test speaker is trained on too, those rows help to find their mean.
        known = self.train.rows[np.isin(self.train.speakers, test.speakers)]
        both = test.dataset.subset(np.concatenate([test.rows, known]))
        X = both.matrix()
        return Blocks.of(standardise_speakers(X, both.speakers, X)[: len(test.rows)])
