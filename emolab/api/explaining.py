"""`explain`: one evaluation's scores, feature importance, errors, subgroups and calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from emolab._runtime.interrupts import interruptible
from emolab._runtime.parallel import Workers
from emolab.datasets.features import Features
from emolab.datasets.importance import annotate_effects, column_groups
from emolab.diagnostics.error_clips import with_audio
from emolab.errors import UserError
from emolab.evaluation.learner import Learner
from emolab.evaluation.loop import cross_validate
from emolab.evaluation.memory import limit_workers_for_table
from emolab.evaluation.predictions import infer_task, item_keys
from emolab.evaluation.probes.importance import Importance
from emolab.evaluation.protocols import Fold, GivenFolds
from emolab.evaluation.result import Evaluation
from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.subgroups import subgroup_gaps
from emolab.report.explanation import Explanation
from emolab.report.grouping import as_names
from emolab.report.stored_run import StoredRun

#: The tables that cannot be computed from the predictions, and are shown as the run stored them.
STORED_TABLES = (
    *("by_corpus", "by_target", "ceiling", "members"),
    *("conditions", "curve", "learning_curve", "layer_curve", "matrix"),
)
MAX_CLIPS = 200
#: The share of predictions that a refit must reproduce. Another machine may flip a few near ties.
MIN_UNCHANGED = 0.99

# Each of these reasons follows the words "Importance is not shown:".
NOT_REQUESTED = "it was not requested."
NESTED_SEARCH = (
    "each fold of a nested search has the configuration that its own search chose. Run the "
    "winning configuration, and explain that run."
)
NO_MODEL = "the predictions come from another tool, whose model emolab does not have."
NOT_REPRODUCED = (
    "the refitted folds give other predictions than the run did. The code or the libraries may "
    "have changed since the run. Repeat the run, and explain the new one."
)


@interruptible()
def explain(
    evaluation: Evaluation[Features],
    *,
    by: str | Sequence[str] | None = None,
    groups: Sequence[str] | None = None,
    importance: bool = True,
    clips: int = 20,
    name: str | None = None,
    jobs: int | Workers | None = None,
) -> Explanation:
    """Analyse an evaluation: permutation importance, worst errors, subgroups and calibration.

    Parameters
    ----------
    evaluation : Evaluation
        The result of `evaluate`, `test` or `score`, or the `evaluation` of a tuning.
    by : str or list of str, optional
        Columns of the corpus that define subgroups, in addition to speaker, sex and corpus.
    groups : list of str, optional
        Prefixes of feature names. The features with one prefix are permuted together. By default,
        those of one feature group are.
    importance : bool
        Measure the permutation importance, which fits the folds again.
    clips : int
        The number of errors to show, with their audio.
    name : str, optional
        The run's name in the page's title.
    jobs : int, optional
        The number of processes. The default is one per core.

    Returns
    -------
    Explanation
        Its `save` writes the HTML page, or the figures as PDF.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.pitch+std.zcr", jobs=1)
    >>> evaluation = emolab.evaluate(features, selector="none", jobs=1)
    >>> sorted(emolab.explain(evaluation, clips=0, jobs=1).tables["group_importance"].index)
    ['std.pitch', 'std.zcr']
    """
    run = StoredRun.from_evaluation(name or "", evaluation)
    run = replace(run, name=name or f"on {run.params['dataset']}")
    notes = [*evaluation.data.corpus.notes, *evaluation.notes]
    tables = {key: table for key, table in evaluation.tables.items() if key in STORED_TABLES}
    explanation = explain_predictions(run, tables, notes, by, clips)
    if reason := why_no_refit(run):
        return replace(explanation, why_no_importance=reason)
    if not importance or evaluation.learner is None:
        return explanation
    if reason := why_no_importance(evaluation.learner):
        return replace(explanation, why_no_importance=reason)
    folds = [result.fold for result in evaluation.results]
    refit = refit_with_importance(
        evaluation.learner, evaluation.data, folds, as_names(groups), Workers.of(jobs)
    )
    return add_importance(explanation, refit)


def explain_predictions(
    run: StoredRun,
    tables: Mapping[str, pd.DataFrame],
    notes: Sequence[str],
    by: str | Sequence[str] | None,
    clips: int,
) -> Explanation:
    """Compute all that needs only a run's predictions, which is everything but the importance."""
    if not isinstance(clips, int) or not 0 <= clips <= MAX_CLIPS:
        raise UserError(f"clips must be from 0 to {MAX_CLIPS}.")
    predictions = run.predictions.set_axis(pd.factorize(item_keys(run.predictions))[0])
    task = infer_task(run.predictions).with_metric(run.task.primary)
    scored = Scored(task, predictions)
    defaults = [
        column
        for column in ("sex", "corpus", "speaker")
        if column in predictions and predictions[column].nunique() > 1
    ]
    tables = {task.part_table: scored.by_part, **task.tables(predictions), **tables}
    gaps = subgroup_gaps(scored, list(dict.fromkeys([*as_names(by), *defaults])))
    worst = tables["errors"][~tables["errors"].index.duplicated()][:clips]
    errors = with_audio(worst, predictions)
    return Explanation(run, scored, tables, gaps, errors, notes, NOT_REQUESTED)


def why_no_refit(run: StoredRun) -> str:
    """Return the reason why this kind of run cannot be fitted again, or "" if it can."""
    return NESTED_SEARCH if run.is_tuning else NO_MODEL if run.is_imported else ""


def why_no_importance(learner: Learner) -> str:
    """Return the reason why this learner has no permutation importance, or "" if it has."""
    if others := [kind for kind in learner.reads if kind != "features"]:
        return f"the learner reads {others[0]}, and only feature columns can be permuted."
    return ""


def refit_with_importance(
    learner: Learner, features: Features, folds: list[Fold], groups: Sequence[str], workers: Workers
) -> Evaluation[Features]:
    probe, (rows, width) = Importance(column_groups(features, groups)), features.values.shape
    workers = learner.limit_workers(workers, rows * (1 + len(features.copies)), width)
    tested = max(len(fold.test) for fold in folds)
    workers = limit_workers_for_table(workers, tested, width, "Importance", of_test_rows=True)
    return cross_validate(learner, features, GivenFolds(folds), [probe], workers=workers)


def add_importance(explanation: Explanation, refit: Evaluation) -> Explanation:
    """Add the importance from `refit_with_importance`, if the refit reproduces the run."""
    task, original = explanation.scored.task, explanation.scored.predictions
    same_rows = item_keys(original).equals(item_keys(refit.predictions))
    if not same_rows or task.unchanged(original, refit.predictions) < MIN_UNCHANGED:
        return replace(explanation, why_no_importance=NOT_REPRODUCED)
    tables = {name: refit.tables[name] for name in ("group_importance", "importance_by_part")}
    tables["effects"] = annotate_effects(refit.tables["effects"], refit)
    return replace(explanation, tables={**explanation.tables, **tables}, why_no_importance="")
