"""`explain`: one page on a stored run. It reads the store, and changes no run."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pandas as pd
from mlflow.entities import Run

from emolab._runtime.parallel import Workers
from emolab.api.explaining import (
    FORMATS,
    NO_IMPORTANCE_IN_SEARCH,
    STORED_TABLES,
    Explanation,
    refit_with_importance,
    why_no_importance,
)
from emolab.api.reporting import format_of, listed
from emolab.api.testing import test
from emolab.app.arguments import Arguments
from emolab.app.config.composition import compose_config, compose_single, hydra_context
from emolab.app.config.setup import PreparedRun, extract_features, load_dataset
from emolab.app.outputs import output_path
from emolab.app.tracking.logger import PRIMARY_METRICS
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
from emolab.report.pages.importance import group_table, verdict
from emolab.report.sections import calibration_verdicts
from emolab.report.stored_run import StoredRun
from emolab.report.subgroups import gap_verdicts
from emolab.report.summary import describe_score


def main(arguments: Arguments) -> None:
    config = compose_single(arguments)
    out = output_path(config["out"], config, "report")
    is_page = format_of(out, FORMATS) == ".html"
    if config["figure"] and is_page:
        raise UserError("figure= picks one figure for a PDF: end out= in .pdf.")
    if len(arguments.names) != 1:
        raise UserError("explain takes one run, by name or id.")
    store = Store.existing()
    run = find_run(store.find(), arguments.names[0])
    if not any(key in run.data.metrics for key in PRIMARY_METRICS):
        kind = "a sweep: name one of its runs" if "sweep" in run.data.tags else "not an evaluation"
        raise UserError(f"The run {arguments.names[0]} is {kind}.")
    explanation = _of_artifacts(store, run, config["by"], config["clips"] * is_page)
    if config["importance"] and "importance" in str(config["figure"] or "importance"):
        explanation = _with_importance(explanation, run.info.run_id, config)
    figures = explanation.save(out, figure=config["figure"], overwrite=True)
    _show(explanation)
    terminal.say(
        f"Wrote {out}" + f", with a page for each of: {', '.join(figures)}" * (len(figures) > 1)
    )


def _of_artifacts(store: Store, run: Run, by: str | list[str] | None, clips: int) -> Explanation:
    [found] = as_stored_runs(store, [run])
    files = {file.path for file in store.client.list_artifacts(run.info.run_id)}
    tables = {name: _numbers(found, name) for name in STORED_TABLES if f"{name}.csv" in files}
    if "trials.csv" in files:
        tables |= _of_search(read_artifact(store, run, "trials.csv"))
    notes = (
        read_artifact(store, run, "notes.txt").decode().splitlines() if "notes.txt" in files else []
    )
    return Explanation.of(found, tables, notes, by, clips)


def _of_search(content: bytes) -> dict[str, pd.DataFrame]:
    from emolab.tuning.result import OUTCOME, importances  # Optuna is slow to import

    trials = pd.read_csv(io.BytesIO(content), keep_default_na=False, na_values=[""])
    if not set(OUTCOME) <= set(trials):  # 0.1.0 wrote other columns
        return {}
    return {"trials": trials, "settings": importances(trials).to_frame("importance")}


def _numbers(run: StoredRun, name: str) -> pd.DataFrame:
    cells = run.table(f"{name}.csv")
    table = cells.set_index(cells.columns[0]).apply(pd.to_numeric)
    return table.rename(int) if name.endswith("curve") else table


def _with_importance(explanation: Explanation, run_id: str, config: Config) -> Explanation:
    if explanation.run.is_tuning:
        return explanation.lacking_importance(NO_IMPORTANCE_IN_SEARCH)
    try:
        return explanation.with_importance(
            refit(explanation.run, run_id, listed(config["groups"]), config["jobs"])
        )
    except CannotRefit as reason:
        terminal.remark([str(reason.__cause__)] if reason.__cause__ else [])
        return explanation.lacking_importance(str(reason))


def _show(explanation: Explanation) -> None:
    run, task = explanation.run, explanation.scored.task
    terminal.say(f"{run.name}: {describe_score(explanation.scored)}", "bold")
    terminal.remark([f"Caveat: {run.caveats}."] if run.caveats else [])
    if explanation.why_no_importance:
        terminal.remark([f"Importance is not shown: {explanation.why_no_importance}"])
    else:
        terminal.show(group_table(task, explanation.tables["group_importance"]))
        terminal.say(verdict(task, explanation.tables["group_importance"]))
    gaps = gap_verdicts(explanation.scored, explanation.gaps)
    for line in (*gaps, *calibration_verdicts(explanation)):
        terminal.say(line)


class CannotRefit(Exception):
    """Its text goes on a page that travels, so paths are left to its cause."""


def refit(run: StoredRun, run_id: str, groups: Sequence[str], jobs: int | None) -> Evaluation:
    """With the probe `Importance`. A saved model is not fitted, but loaded and tested again."""
    workers, is_test = Workers(jobs), "model" in run.params
    with _needing("config"), hydra_context():
        config = compose_config("test" if is_test else "run", [f"experiment={run_id}"])
    config["jobs"] = jobs
    if is_test:
        with _needing("model or data"):
            model, corpus = load_model(config["model"]), load_dataset(config)
            options = {key: config[key] for key in ("adaptation", "skip_bad_files")}
            tested = test(model, corpus, jobs=workers, **options)
        learner, features = tested.learner, tested.data
        folds = [result.fold for result in tested.results]
    else:
        with _needing("data or code"):
            setup = PreparedRun.of(config)
            plan, features = setup.plan, extract_features(setup.config, setup.corpus, quiet=True)
        learner, folds = (
            with_adaptation(plan.learner, plan.adaptation),
            make_folds(features, plan.splitter),
        )
    assert learner is not None
    if reason := why_no_importance(learner):
        raise CannotRefit(reason)
    _check_data(run, features)
    if not is_test:
        column_groups(features, groups)  # a mistyped group is refused before the slow work
        with _needing("data or code"):
            features = with_altered_features(features, plan.augmentation, {}, workers)
        terminal.remark(["Fitting the run's folds again. importance=false does without."], "")
    return refit_with_importance(learner, features, folds, groups, workers)


@contextmanager
def _needing(what: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise CannotRefit(f"the run's {what} cannot be loaded here.") from error


def _check_data(run: StoredRun, features: Features) -> None:
    # 0.1.0 took fingerprints otherwise. For its runs, equal predictions must vouch alone.
    comparable = run.tags.get("version.emolab") != "0.1.0"
    if comparable and run.tags["data_fingerprint"] != features.fingerprint:
        raise CannotRefit(
            "the audio, values or labels have changed since the run. The players have the files as "
            "they are now. Repeat the run, and explain the new one."
        )
