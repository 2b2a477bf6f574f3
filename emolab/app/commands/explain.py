"""`explain`: write a page about one stored run. It only reads the store."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd
from mlflow.entities import Run

from emolab._runtime.parallel import Workers
from emolab.api.explaining import (
    STORED_TABLES,
    add_importance,
    explain_predictions,
    refit_with_importance,
    why_no_importance,
    why_no_refit,
)
from emolab.api.testing import test
from emolab.app.arguments import Arguments
from emolab.app.config.composition import compose_config, compose_single, hydra_context
from emolab.app.config.setup import PreparedRun, extract_features, load_dataset
from emolab.app.outputs import output_path
from emolab.app.tracking.logger import DEFAULT_METRICS
from emolab.app.tracking.lookup import as_stored_runs, find_run, read_artifact
from emolab.app.tracking.store import Store
from emolab.catalog import Config
from emolab.datasets.altered import with_altered_features
from emolab.datasets.features import Features
from emolab.datasets.importance import column_groups
from emolab.errors import UserError
from emolab.evaluation.adaptation import with_adaptation
from emolab.evaluation.loop import make_folds
from emolab.evaluation.result import Evaluation
from emolab.models.model import load_model
from emolab.report import terminal
from emolab.report.explanation import FORMATS, Explanation
from emolab.report.export import file_format
from emolab.report.grouping import as_names
from emolab.report.sections import calibration_verdicts, importance_table, importance_verdict
from emolab.report.stored_run import StoredRun
from emolab.report.summary import describe_score
from emolab.report.verdicts import gap_verdicts


def main(arguments: Arguments) -> None:
    config = compose_single(arguments)
    out = output_path(config["out"], config, "report")
    is_page = file_format(out, FORMATS) == ".html"
    if config["figure"] and is_page:
        raise UserError("figure= selects one figure for a PDF. Give out= a name that ends in .pdf.")
    if len(arguments.names) != 1:
        raise UserError("explain takes exactly one run. Give its name or id.")
    store = Store.existing()
    run = find_run(store.find(), arguments.names[0])
    if not any(key in run.data.metrics for key in DEFAULT_METRICS):
        kind = "a sweep. Name one of its runs" if "sweep" in run.data.tags else "not an evaluation"
        raise UserError(f"The run {arguments.names[0]} is {kind}.")
    explanation = _explain_artifacts(store, run, config["by"], config["clips"] if is_page else 0)
    if config["importance"] and "importance" in str(config["figure"] or "importance"):
        explanation = _try_importance(explanation, run.info.run_id, config)
    figures = explanation.save(out, figure=config["figure"], overwrite=True)
    _show(explanation)
    pages = f", with a page for each of: {', '.join(figures)}" if len(figures) > 1 else ""
    terminal.say(f"Wrote {out}{pages}")


def _explain_artifacts(
    store: Store, run: Run, by: str | list[str] | None, clips: int
) -> Explanation:
    [stored_run] = as_stored_runs(store, [run])
    files = {file.path for file in store.client.list_artifacts(run.info.run_id)}
    tables = {
        name: _read_numeric_table(stored_run, name)
        for name in STORED_TABLES
        if f"{name}.csv" in files
    }
    if "trials.csv" in files:
        tables |= _search_tables(read_artifact(store, run, "trials.csv"))
    notes = (
        read_artifact(store, run, "notes.txt").decode().splitlines() if "notes.txt" in files else []
    )
    return explain_predictions(stored_run, tables, notes, by, clips)


def _search_tables(content: bytes) -> dict[str, pd.DataFrame]:
    from emolab.tuning.result import OUTCOME, importances  # Optuna is slow to import

    trials = pd.read_csv(io.BytesIO(content), keep_default_na=False, na_values=[""])
    if not set(OUTCOME) <= set(trials):  # version 0.1.0 wrote other columns
        return {}
    return {"trials": trials, "settings": importances(trials).to_frame("importance")}


def _read_numeric_table(run: StoredRun, name: str) -> pd.DataFrame:
    cells = run.table(f"{name}.csv")
    table = cells.set_index(cells.columns[0]).apply(pd.to_numeric)
    return table.rename(int) if name.endswith("curve") else table


def _try_importance(explanation: Explanation, run_id: str, config: Config) -> Explanation:
    if why_not := why_no_refit(explanation.run):
        return replace(explanation, why_no_importance=why_not)
    try:
        refit = _refit(explanation.run, run_id, as_names(config["groups"]), config["jobs"])
    except CannotRefit as reason:
        terminal.remark([str(reason.__cause__)] if reason.__cause__ else [])
        return replace(explanation, why_no_importance=str(reason))
    return add_importance(explanation, refit)


def _show(explanation: Explanation) -> None:
    run, task = explanation.run, explanation.scored.task
    terminal.say(f"{run.name}: {describe_score(explanation.scored)}", "bold")
    terminal.remark([f"Caveat: {run.caveats}."] if run.caveats else [])
    if explanation.why_no_importance:
        terminal.remark([f"Importance is not shown: {explanation.why_no_importance}"])
    else:
        terminal.show(importance_table(task, explanation.tables["group_importance"]))
        terminal.say(importance_verdict(task, explanation.tables["group_importance"]))
    gaps = gap_verdicts(explanation.scored, explanation.gaps)
    for line in (*gaps, *calibration_verdicts(explanation.scored, explanation.calibration)):
        terminal.say(line)


class CannotRefit(Exception):
    """Its message goes on a page that may be shared, so only its cause may hold paths."""


def _refit(run: StoredRun, run_id: str, groups: Sequence[str], jobs: int | None) -> Evaluation:
    """Repeat the run with the probe `Importance`. A saved model is loaded, not fitted again."""
    workers, is_test = Workers(jobs), "model" in run.params
    with _loading("config"), hydra_context():
        config = compose_config("test" if is_test else "run", [f"experiment={run_id}"])
    config["jobs"] = jobs
    if is_test:
        with _loading("model or data"):
            model, corpus = load_model(config["model"]), load_dataset(config)
            options = {key: config[key] for key in ("adaptation", "metric", "skip_bad_files")}
            tested = test(model, corpus, jobs=workers, **options)
        learner, features = tested.learner, tested.data
        folds = [result.fold for result in tested.results]
    else:
        with _loading("data or code"):
            setup = PreparedRun.of(config)
            plan, features = setup.plan, extract_features(setup.config, setup.corpus, quiet=True)
        features = replace(features, metric=plan.metric)
        learner = with_adaptation(plan.learner, plan.adaptation)
        folds = make_folds(features, plan.splitter)
    assert learner is not None
    if reason := why_no_importance(learner):
        raise CannotRefit(reason)
    _check_data_unchanged(run, features)
    if not is_test:
        column_groups(features, groups)  # refuse a mistyped group before the slow work
        with _loading("data or code"):
            features = with_altered_features(features, plan.augmentation, {}, workers)
        terminal.remark(["Fitting the run's folds again. importance=false skips this."], "")
    return refit_with_importance(learner, features, folds, groups, workers)


@contextmanager
def _loading(what: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise CannotRefit(f"the run's {what} cannot be loaded here.") from error


def _check_data_unchanged(run: StoredRun, features: Features) -> None:
    # Version 0.1.0 computed other fingerprints. For its runs, only the predictions are checked.
    comparable = run.tags.get("version.emolab") != "0.1.0"
    if comparable and run.tags["data_fingerprint"] != features.fingerprint:
        raise CannotRefit(
            "the audio, values or labels have changed since the run. The audio players use the "
            "current files. Repeat the run, and explain the new one."
        )
