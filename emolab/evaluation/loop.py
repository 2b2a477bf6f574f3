"""The one fold loop: fit on each fold's training rows alone, then predict its test rows."""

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
    splitter: Splitter,
    probes: Sequence[Probe] = (),
    *,
    workers: Workers = Workers(1),  # noqa: B008 (it is frozen)
    head_start: float = 0.0,
) -> Evaluation:
    """`head_start`, a share of the folds, says where to begin. It changes no result."""
    folds = make_folds(data, splitter)
    first = int(head_start * len(folds))
    workers = workers if learner.forkable else limit_processes(workers, 1)
    run = functools.partial(run_fold, learner, data, probes)
    with show_progress(f"Fitting {len(folds)} fold(s)"):
        results = list(workers.map(run, folds[first:] + folds[:first]))
    results.sort(key=lambda done: (done.fold.repeat, len(done.fold.name), done.fold.name))
    return dataclasses.replace(Evaluation.of(data, results, probes), learner=learner)


def make_folds(data: Dataset, splitter: Splitter) -> list[Fold]:
    """The splitter's folds, less the training rows that share audio with their test rows."""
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
        found = [probe(predictor, train, test) for probe in probes]
    return FoldResult(fold, outputs, notes, found)
