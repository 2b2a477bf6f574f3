"""`tune`: a nested hyperparameter search with Optuna, logged to MLflow."""

import functools
import math

import optuna
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.pool import NullPool

from emolab import catalog
from emolab._runtime.files import write_output
from emolab.api.tuning_plan import TuningPlan
from emolab.app.arguments import Arguments
from emolab.app.config.composition import compose_single, fixed_keys, flatten
from emolab.app.config.experiments import dump_experiment
from emolab.app.config.setup import (
    PreparedRun,
    canonical_config,
    extract_features,
    make_workers,
    plan_settings,
)
from emolab.app.outputs import output_path
from emolab.app.record import evaluation_record, initial_record
from emolab.app.run_keys import hash_tuning_rows, run_key, run_key_with_code
from emolab.app.tracking.database import database_file, database_url, lock_database
from emolab.app.tracking.logger import Record
from emolab.app.tracking.store import PARENT, Store
from emolab.catalog import STEPS, Config
from emolab.corpora.corpus import Corpus
from emolab.errors import UserError, import_extra
from emolab.evaluation.statistics.comparison import min_p_value
from emolab.report import figures, terminal
from emolab.report.export import to_png
from emolab.report.stored_run import SEARCHED
from emolab.report.summary import show_evaluation
from emolab.report.tables import format_count, format_interval, format_p
from emolab.report.verdicts import SIGNIFICANCE_LEVEL
from emolab.tuning.folds import Search
from emolab.tuning.result import Tuning, importances
from emolab.tuning.search import best_trial
from emolab.tuning.studies import StudyStorage


def main(arguments: Arguments) -> None:
    composed = compose_single(arguments)
    if composed["workers"] < 1:
        raise UserError("workers must be 1 or more.")
    setup = PreparedRun.of(composed)
    # A trial may choose any feature group, so all keep their settings.
    config, corpus = setup.config | {"group": composed["group"]}, setup.corpus
    options = {key: config[key] for key in ("search", "trials", "holdout", "search_folds")}
    base = {key: config[key] for key in ("features", "group")} | catalog.learner_settings(config)
    settings = {key: value for key, value in plan_settings(config).items() if key not in base}
    fixed = fixed_keys(arguments) & {"learner", *base, *flatten(base)}
    plan = TuningPlan.of(corpus, base, fixed, **options, **settings)
    out = config["out"] and output_path(config["out"], config, "experiment")
    features = extract_features(setup.config, corpus)

    work = run_key(
        config,
        setup.plan,
        features,
        options | {"trials": None, "search": plan.space.ranges},
        sorted(fixed),
    )
    searched = [
        catalog.read(key, name)
        for key in ("learner", *STEPS)
        for name in plan.space.ranges.get(key, ())
    ]
    exact = run_key_with_code(work, features, config, searched)[:8]
    study_storage = _open_study_storage(config["storage"], f"tune-{corpus.name}", work, exact)
    store = Store()
    out = out or output_path(f"results/{study_storage.name()}.yaml", config, "experiment")
    printer = _TrialPrinter(plan)
    # A new parent run each time: the winner may change, but a run's parameters cannot.
    name = str(config["name"] or f"{corpus.name}/nested_search/{exact}")
    with store.run(name, Record(tags={"study": study_storage.name()})) as run:
        tuning = plan.run(
            features,
            make_workers(config),
            study_storage=study_storage,
            slots=config["workers"],
            announce=printer,
        )
        winner = canonical_config(config | tuning.winner)
        with write_output(out) as stream:
            row_hashes = hash_tuning_rows(features, tuning.searched)
            stream.write(dump_experiment(winner | {"tuned_on": row_hashes}).encode())
        record = _search_record(config | {"tuned_on": row_hashes}, corpus, tuning)
        winner_name, _ = initial_record(winner | {"name": None}, corpus)
        summary = _summary(tuning, winner_name, config["trials"])
        title = f"{name} ({SEARCHED})" if config["name"] else name
        store.log(run, record)
        store.log(run, evaluation_record(title, winner, tuning.evaluation, record.tags, summary))
        store.log(run, _tuning_record(tuning))
        _log_trials(store, run, study_storage.name(), config, corpus, tuning)
    show_evaluation(title, tuning.evaluation)
    for sentence in summary:
        terminal.say(sentence)
    terminal.say(f"Run or train the winner with experiment={out}")
    terminal.say(f"Logged as run {run}. {store.how_to_open}")


def _open_study_storage(uri: str, family: str, work: str, exact: str) -> StudyStorage:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if uri.startswith("postgresql"):
        import_extra("psycopg", extra="postgres")
    uri = database_url(uri)
    # No pooled connections, since a forked worker must not inherit one.
    engine = {"poolclass": NullPool, "connect_args": {"timeout": 60} if database_file(uri) else {}}
    with lock_database(uri):
        try:
            storage = optuna.storages.RDBStorage(uri, engine_kwargs=engine)
        except Exception as error:  # each driver has its own errors
            raise UserError(f"Cannot open the study storage {uri}: {error}") from error
    return StudyStorage(storage, family, work, exact, functools.partial(lock_database, uri))


class _TrialPrinter:
    def __init__(self, plan: TuningPlan) -> None:
        self.plan = plan

    def __call__(self, search: Search, number: int, trial: FrozenTrial | None) -> None:
        requested = self.plan.trials
        if search.name and trial and number + 1 == requested:
            terminal.remark([f"The search without test block {search.name} is done."], "")
        elif not search.name and trial is None:
            terminal.remark([f"Resuming: {number} of {requested} trials are done."], "")
        elif not search.name and trial:
            verdict = self.plan.space.task.format_score(trial.value or 0)
            if trial.state == TrialState.PRUNED:
                verdict = f"pruned after {len(trial.intermediate_values)} fold(s)"
            settings = " ".join(
                f"{key}={_format_value(value)}" for key, value in trial.params.items()
            )
            terminal.remark([f"Trial {number}: {verdict}  {settings}"], "")


def _format_value(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _search_record(config: Config, corpus: Corpus, tuning: Tuning) -> Record:
    """Mark the parameters that varied, so that nobody takes the nested score for the winner's."""
    record, *used = (
        initial_record(canonical_config(config | choices), corpus)[1]
        for choices in (tuning.winner, *tuning.fold_winners)
    )
    trials = (tuning.space.configuration(trial.params) for trial in tuning.outcome.trials)
    tried = [initial_record(canonical_config(config | choices), corpus)[1] for choices in trials]
    for key, value in list(record.params.items()):
        if any(other.params.get(key) != value for other in (*used, *tried)):
            record.params |= {key: SEARCHED, f"winner.{key}": value}
    if config["holdout"] and tuning.evaluation.results[0].fold.name == "holdout":
        record.params["protocol"] = f"holdout of {record.params['protocol']}"
    return record


def _summary(tuning: Tuning, winner: str, requested: int) -> list[str]:
    """The sentences for the terminal and for the run's description."""
    task, gain, trials = tuning.evaluation.task, tuning.gain, len(tuning.trials)
    baseline = ", ".join(f"{key}={value}" for key, value in tuning.space.starts[0].items())
    verdict = "is significant" if gain.p < SIGNIFICANCE_LEVEL else "is not significant"
    if min_p_value(tuning.evaluation.units.max() + 1) >= SIGNIFICANCE_LEVEL:
        verdict = "cannot be significant, with so few speakers,"
    sentences = [
        "This is the score of a nested search, not of one configuration: each fold used the "
        "winner of a search that never saw its test rows.",
        f"Untuned ({baseline or 'as given'}): {task.format_score(tuning.baseline.score)}. "
        f"Tuning gains {task.format_score(gain.difference, signed=True)} "
        f"(95% confidence interval {format_interval(task, gain.low, gain.high, signed=True)}; "
        f"p {format_p(gain.p)}), which {verdict} at the {SIGNIFICANCE_LEVEL:.0%} level.",
        f"The winner of the final search is {winner}. {_explain_winner(tuning)}",
        f"The best search score, {task.format_score(_best_score(tuning))}, is the best of "
        f"{format_count(trials, 'trial')}, and so is optimistic. Report the nested score.",
    ]
    if trials < requested:
        sentences.append(f"The space has no untried setting left after {trials} trials.")
    searches = len(tuning.fold_winners)
    if searches > 1 and len(tuning.stability):
        shares = tuning.stability.items()
        agreed = ", ".join(f"{key} in {round(share * searches)}" for key, share in shares)
        sentences.append(f"The folds' {searches} searches agree with the winner on {agreed}.")
    return sentences


def _explain_winner(tuning: Tuning) -> str:
    number = best_trial(tuning.outcome.trials, tuning.space.task)
    best, untuned = tuning.outcome.trials[number].params, tuning.space.starts[0]
    trial = f"trial {number}"
    if best == untuned:
        return "It is the untuned configuration: no trial scored better."
    if best != tuning.outcome.winner:
        return (
            f"It is the untuned configuration: the best, {trial}, does not beat it by more than "
            "the standard error of their difference."
        )
    if all(other.params != untuned for other in tuning.outcome.trials):
        return f"It is the best, {trial}."
    return (
        f"It is the best, {trial}, which beats the untuned configuration by more than the "
        "standard error of their difference."
    )


def _best_score(tuning: Tuning) -> float:
    return tuning.trials["search_score"][best_trial(tuning.outcome.trials, tuning.space.task)]


def _tuning_record(tuning: Tuning) -> Record:
    trials, gain, task = tuning.trials, tuning.gain, tuning.evaluation.task
    metrics = {
        f"untuned_{task.primary}": tuning.baseline.score,
        "tuning_gain": gain.difference,
        "tuning_gain_p": gain.p,
        "tuning_gain_low": gain.low,
        "tuning_gain_high": gain.high,
        "winner_stability": tuning.stability.mean(),
        "search_best_score": _best_score(tuning),
        "trials": len(trials),
    }
    return Record(
        metrics={key: value for key, value in metrics.items() if not math.isnan(value)},
        files={
            "trials.csv": trials,
            "untuned_predictions.csv": tuning.baseline.predictions,
            "history.png": to_png(figures.history_figure(trials, task)),
            "importance.png": to_png(figures.hyperparameter_figure(importances(trials))),
        },
    )


def _log_trials(
    store: Store, parent: str, study: str, config: Config, corpus: Corpus, tuning: Tuning
) -> None:
    """Log a child run for each trial of the final search, adopting those of earlier starts."""
    for earlier in store.find({"study": study}):
        if earlier.info.run_id != parent:
            store.adopt_children(earlier, parent)
    with store.closing_children(parent):
        done = [run for run in store.find({PARENT: parent}) if run.info.status == "FINISHED"]
        for number, trial in list(enumerate(tuning.outcome.trials))[len(done) :]:
            pruned = trial.state == TrialState.PRUNED
            trial_config = canonical_config(
                config | tuning.space.configuration(trial.params) | {"name": None}
            )
            name, record = initial_record(
                trial_config, corpus, {PARENT: parent, "trial": number, "pruned": pruned}
            )
            record.metrics["search_running_score"] = trial.intermediate_values
            record.metrics |= {} if pruned else {"search_score": trial.value or 0}
            with store.run(f"trial{number}/{name}", record):
                pass
