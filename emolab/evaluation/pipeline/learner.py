"""The default learner: impute, normalise, discretise, select, balance, predict."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.impute import SimpleImputer

from emolab._runtime import capacity, large
from emolab._runtime.parallel import Workers
from emolab._runtime.progress import tracked
from emolab.blocks import BYTES_IN_MEMORY, Blocks
from emolab.catalog import STEPS
from emolab.errors import UserError
from emolab.evaluation.dataset import CorpusLike, Dataset, Subset
from emolab.evaluation.fit_cache import FitCache
from emolab.evaluation.learner import Learner, Probe
from emolab.evaluation.memory import USABLE, limit_processes
from emolab.evaluation.pipeline.predictor import FittedPipeline, Training
from emolab.evaluation.pipeline.probes import (
    BinCounts,
    ChosenSettings,
    FixedSubsets,
    Optimistic,
    SelectedFeatures,
    SubsetSizes,
)
from emolab.evaluation.pipeline.speaker_normalization import check_speakers, standardise_speakers
from emolab.evaluation.pipeline.steps import Rows, Steps, fit_steps, takes_blocks
from emolab.evaluation.tasks.task import Examples
from emolab.learn._base import check_parameters
from emolab.learn.tags import abilities

#: A linear model's scores, for five inner folds of about eight classes, in several versions.
BYTES_PER_ROW = 2000
#: Folds that work from the disk together take no more memory than this, or than the table's size.
MIN_ALLOWANCE = 2**28
FROM_DISK = (
    "ridge, svm and logistic work from the disk, with selector=none or sffs, normalization=global "
    "and no discretization or balancing. Otherwise use fewer features, rows or augmented copies."
)


@dataclass(frozen=True)
class PipelineLearner(Learner):
    """Unfitted scikit-learn steps; None leaves one out."""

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
        layers = [rows.blocks() for rows in (train, *train.augmented())]
        if self.per_speaker:
            arrays = [np.asarray(X) for X in layers]
            layers = [Blocks.of(standardise_speakers(X, train.speakers, arrays[0])) for X in arrays]
        corpora = train.table.get("corpus")
        weighted = self.equal_corpora and corpora is not None and corpora.nunique() > 1
        by_target = train.task.examples(train.table, np.array(corpora) if weighted else None)
        pipelines, inputs = {}, {}
        for target, examples in tracked(list(by_target.items())):
            rows = _training_rows(train, layers, examples)
            pipelines[target], inputs[target] = fit_steps(self.steps(), rows, self.fit_cache)
        training = Training(train, self.per_speaker, self.selector is not None, self.steps, inputs)
        return FittedPipeline(train.task, pipelines, training)

    def check(self, corpus: CorpusLike) -> None:
        if self.per_speaker:
            check_speakers(corpus.table, corpus.targets)

    def probes(self) -> list[Probe]:
        return [SubsetSizes(), SelectedFeatures(), BinCounts(), ChosenSettings()]

    @property
    def ranks_subsets(self) -> bool:
        return abilities(dict(self.steps()).get("selector")).ranks_subsets

    def optimistic_probe(self, data: Dataset) -> Probe:
        """It fits each fold again, with the features that the selector finds on all the data."""
        [steps] = self.fit(data.subset()).pipelines.values()
        selector = FixedSubsets(dict(steps)["selector"].subsets_)
        return Optimistic(dataclasses.replace(self, selector=selector))

    def sharing_fits(self, cache: FitCache) -> Self:
        return dataclasses.replace(self, fit_cache=cache)

    def tags(self) -> dict[str, bool]:
        return {"speaker_normalized": self.per_speaker}

    def describe(self) -> dict[str, str]:
        return {name: repr(step) for name, step in self.steps()}

    def limit_workers(self, workers: Workers, rows: int, width: int) -> Workers:
        if workers.cluster or not large.is_large((rows, width)):
            return workers
        (needed, step), table_bytes = self._peak_memory(rows, width), 4 * rows * width
        work = f"{step or 'Fitting'} on {rows:,} × {width:,} features"
        capacity.require_memory(needed, work, FROM_DISK if step else "Use fewer features.")
        # First for the table, if it is not yet made, and then for a linear model's copy of it.
        capacity.scratch_folder(table_bytes)
        room = USABLE * capacity.memory()
        if step:
            return limit_processes(workers, int(room // needed))
        in_memory = int(min(room, max(table_bytes, MIN_ALLOWANCE)) // needed)
        return limit_processes(
            workers, min(in_memory, capacity.free_scratch_bytes() // table_bytes - 1)
        )

    def _peak_memory(self, rows: int, width: int) -> tuple[int, str]:
        """Bytes, and the step that needs them to hold its rows in memory, if one does."""
        if self.per_speaker:
            return BYTES_IN_MEMORY * rows * width, "normalization=speaker"
        peaks = []
        for name, step in self.steps():
            if not takes_blocks(name, step):
                peaks.append((BYTES_IN_MEMORY * rows * width, type(step).__name__))
                break
            if abilities(step).ranks_subsets:
                sampled = min(rows, step.max_rows or rows)
                peaks.append((BYTES_IN_MEMORY * sampled * width, type(step).__name__))
                width = min(width, step.n_features)
        else:
            peaks.append((4 * min(rows, width) ** 2 + BYTES_PER_ROW * rows, ""))
        return max(peaks)


def _training_rows(train: Subset, layers: list[Blocks], examples: Examples) -> Rows:
    """The examples from each layer in turn: the features, then those of each augmented copy."""
    rows, times = examples.rows, len(layers)
    X = Blocks.stacked([layer[rows] for layer in layers])
    weights = None if examples.weights is None else np.tile(examples.weights, times)
    if times > 2:  # a source weighs as much as its copies together, or clean speech would suffer
        shares = np.repeat([times - 1] + [1] * (times - 1), len(rows)) * times / (2 * times - 2)
        weights = shares if weights is None else shares * weights
    return Rows(
        X if X.is_large else np.asarray(X),
        np.tile(examples.y, times),
        np.tile(train.take(rows).inner_groups(), times),
        weights,
        train.dataset.values.columns.to_numpy(dtype=str),
    )
