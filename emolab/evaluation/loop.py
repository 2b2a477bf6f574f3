"""The cross-validation loop: fit on each fold's training rows, then predict its test rows."""

import dataclasses
import functools
from collections.abc import Sequence

from emolab._runtime.parallel import Workers
from emolab._runtime.progress import show_progress, untracked
from emolab.errors import UserError
from emolab.evaluation.dataset import Dataset
from emolab.evaluation.learner import Learner, Probe, checked_outputs
from emolab.evaluation.memory import limit_processes
from emolab.evaluation.protocols import Fold, Splitter
from emolab.evaluation.result import Evaluation, FoldResult
from emolab.evaluation.shared_audio import without_shared_audio


def cross_validate(
    learner: Learner,
    data: Dataset,
    splitter: Splitter | list[Fold],
    probes: Sequence[Probe] = (),
    *,
    workers: Workers = Workers(1),  # noqa: B008 (it is frozen)
    head_start: float = 0.0,
) -> Evaluation:
    """Run the folds of a splitter, or those that `make_folds` gave, and pool their predictions.

    `head_start` is the fraction of the folds that is moved to the end of the queue, so that
    concurrent runs of a sweep fill a shared `FitCache` from different folds. It changes no result.
    """
    folds = splitter if isinstance(splitter, list) else make_folds(data, splitter)
    first = int(head_start * len(folds))
    workers = workers if learner.forkable else limit_processes(workers, 1)
    run = functools.partial(run_fold, learner, data, probes)
    with show_progress(f"Fitting {len(folds)} fold(s)"):
        results = list(workers.map(run, folds[first:] + folds[:first]))
    results.sort(key=lambda result: (result.fold.repeat, len(result.fold.name), result.fold.name))
    return dataclasses.replace(Evaluation.of(data, results, probes), learner=learner)


def make_folds(data: Dataset, splitter: Splitter) -> list[Fold]:
    """The splitter's folds, without the training rows that share audio with test rows."""
    folds = [Fold(*fold) for fold in splitter.split(data.table.assign(speaker=data.speaker_ids))]
    return without_shared_audio(folds, data.table, data.identities)


def run_fold(learner: Learner, data: Dataset, probes: Sequence[Probe], fold: Fold) -> FoldResult:
    train, test = data.subset(fold.train), data.subset(fold.test)
    try:
        predictor = learner.fit(train)
    except UserError as error:
        raise UserError(f"Fold {fold.name}: {error}") from error
    with untracked():  # fitting takes nearly all the time
        outputs = checked_outputs(predictor, test)
        notes = [*predictor.remarks, *outputs.attrs.pop("notes", ())]
        probe_results = [probe(predictor, train, test) for probe in probes]
    return FoldResult(fold, outputs, notes, probe_results)
