"""The default learner: impute, normalise, discretise, select features, balance and classify."""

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
from emolab.evaluation.memory import USABLE_MEMORY, limit_processes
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

#: Memory for a linear model's scores: five inner folds, about eight classes, several copies.
BYTES_PER_ROW = 2000
#: Out-of-core folds together may use this many bytes, or the table's size if that is larger.
MIN_MEMORY_BUDGET = 2**28
OUT_OF_CORE_ADVICE = (
    "ridge, svm and logistic work from the disk, with selector=none or sffs, normalization=global "
    "and no discretization or balancing. Otherwise use fewer features, rows or augmented copies."
)


@dataclass(frozen=True)
class PipelineLearner(Learner):
    """A pipeline of unfitted scikit-learn steps. A step that is None is skipped."""

    classifier: BaseEstimator
    normalization: BaseEstimator | None = None
    discretization: BaseEstimator | None = None
    selector: BaseEstimator | None = None
    balancing: BaseEstimator | None = None
    #: Whether to first standardise each speaker's rows by that speaker's statistics.
    per_speaker: bool = False
    #: Whether a small corpus weighs as much as a large one.
    equal_corpora: bool = True
    seed: int = 0
    fit_cache: FitCache | None = None

    def __post_init__(self) -> None:
        """Reject invalid steps early."""
        if self.discretization is not None and abilities(self.classifier).needs_continuous_input:
            raise UserError(
                f"{type(self.classifier).__name__} needs continuous features, because it "
                "collapses onto the repeated values of discretised ones. Use discretization=none "
                "or another classifier."
            )
        for name, step in self.steps():
            try:
                check_parameters(step)
            except ValueError as error:
                raise UserError(f"{name}: {error}") from error

    def steps(self) -> Steps:
        """Unfitted clones of the steps, with `random_state` and `discrete` set."""
        steps: Steps = [("imputation", SimpleImputer(keep_empty_features=True))]
        defaults: dict[str, Any] = {"random_state": self.seed}
        chosen = {name: getattr(self, name) for name in STEPS}
        if abilities(self.classifier).takes_selector and self.classifier.selector is None:
            chosen["classifier"] = clone(self.classifier).set_params(
                selector=chosen.pop("selector")
            )
        for name, step in chosen.items():
            if step is None:
                continue
            params = {
                key: defaults[key.rpartition("__")[2]]
                for key, value in step.get_params().items()
                # A value that the user has set is kept.
                if key.rpartition("__")[2] in defaults and not np.any(value)
            }
            steps.append((name, clone(step).set_params(**params)))
            if name == "discretization":
                defaults["discrete"] = True
        return steps

    def fit(self, train: Subset) -> FittedPipeline:
        variants = [rows.blocks() for rows in (train, *train.augmented())]
        if self.per_speaker:
            arrays = [np.asarray(X) for X in variants]
            variants = [
                Blocks.of(standardise_speakers(X, train.speakers, arrays[0])) for X in arrays
            ]
        corpora = train.table.get("corpus")
        weighted = self.equal_corpora and corpora is not None and corpora.nunique() > 1
        by_target = train.task.examples(train.table, np.array(corpora) if weighted else None)
        pipelines, inputs = {}, {}
        for target, examples in tracked(list(by_target.items())):
            rows = _training_rows(train, variants, examples)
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
        """A probe that refits each fold with the features that are selected on all the data."""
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
        capacity.require_memory(needed, work, OUT_OF_CORE_ADVICE if step else "Use fewer features.")
        # The disk must hold the table, if it does not exist yet, and each linear model's copy of
        # it.
        capacity.scratch_folder(table_bytes)
        room = USABLE_MEMORY * capacity.memory()
        if step:
            return limit_processes(workers, int(room // needed))
        in_memory = int(min(room, max(table_bytes, MIN_MEMORY_BUDGET)) // needed)
        return limit_processes(
            workers, min(in_memory, capacity.free_scratch_bytes() // table_bytes - 1)
        )

    def _peak_memory(self, rows: int, width: int) -> tuple[int, str]:
        """The peak memory in bytes, and the name of the step that loads all its rows, if any."""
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


def _training_rows(train: Subset, variants: list[Blocks], examples: Examples) -> Rows:
    """Stack the examples of each variant: the original features, then each augmented copy."""
    rows, count = examples.rows, len(variants)
    X = Blocks.stacked([variant[rows] for variant in variants])
    weights = None if examples.weights is None else np.tile(examples.weights, count)
    # A source weighs as much as all its copies together. Otherwise clean speech scores worse.
    if count > 2:
        copy_weights = (
            np.repeat([count - 1] + [1] * (count - 1), len(rows)) * count / (2 * count - 2)
        )
        weights = copy_weights if weights is None else copy_weights * weights
    return Rows(
        X if X.is_large else np.asarray(X),
        np.tile(examples.y, count),
        np.tile(train.take(rows).inner_groups(), count),
        weights,
        train.dataset.values.columns.to_numpy(dtype=str),
    )
