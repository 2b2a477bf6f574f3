"""`tune`: an Optuna search, whose winner is then scored on speakers that it never saw."""

import numpy as np
import optuna
from optuna.trial import FixedTrial

from emolab import catalog
from emolab.api.extracting import make_groups
from emolab.api.features import Features
from emolab.app.arguments import Arguments
from emolab.app.config.composition import Config, fixed_keys, flatten, single
from emolab.app.config.corpora import Corpora, corpus_key
from emolab.app.config.experiments import as_experiment
from emolab.app.config.setup import Setup, features_of, workers_of
from emolab.app.evaluation_run import show_evaluation
from emolab.app.outputs import output_path
from emolab.app.search_space import STEPS, check_space, suggest
from emolab.app.studies import history, importances, open_study
from emolab.app.tracking.logbook import Record
from emolab.app.tracking.record import of_evaluation, opening
from emolab.app.tracking.reuse import essence, users_code
from emolab.app.tracking.store import Store
from emolab.app.trials import COUNTED, Trials
from emolab.atomic import replacing
from emolab.digest import digest
from emolab.errors import UserError
from emolab.evaluation.holdout import hold_out, search_protocol
from emolab.evaluation.loop import cross_validate, folds_of
from emolab.evaluation.protocols import Fold, GivenFolds
from emolab.features.selection import family
from emolab.parallel import Workers
from emolab.report import figures, terminal
from emolab.report.tables import percent

# A study can be resumed with other values of these.
RESUMABLE = ("trials", "workers", "storage", "out")


def main(arguments: Arguments) -> None:
    base, fixed = single(arguments), fixed_keys(arguments)
    check_space(base["search"])
    if base["trials"] < 1 or base["workers"] < 1:
        raise UserError("trials and workers must be 1 or more.")
    setup = Setup.of(base)
    if setup.corpus.features is not None:
        fixed |= {"features", "group"}
    features = features_of(setup.config, setup.corpus)

    # Fixed before the first trial, and part of the study's name: no resumption can shift it.
    outer = setup.design.splitter.split(features.table)
    [held] = folds_of(features, GivenFolds([hold_out(outer, base["holdout"], base["seed"])]))
    seen = features.table.iloc[held.train]
    inner = search_protocol(setup.design.splitter, seen, base["search_folds"]).split(seen)
    folds = [Fold(fold.name, held.train[fold.train], held.train[fold.test]) for fold in inner]
    name = f"tune-{setup.corpus.name}-{_study_key(base, fixed, features, held)[:8]}"
    out = output_path(base["out"] or f"results/{name}.yaml", base, "experiment")

    study, store = open_study(name, base["storage"]), Store()
    corpora = Corpora({corpus_key(base): setup.corpus})
    # One parent per start, since a run's parameters cannot change and the winner may.
    with store.run(str(base["name"] or name), Record(tags={"study": name})) as parent:
        for earlier in store.find({"study": name}):
            if earlier.info.run_id != parent:
                store.adopt_children(earlier, parent)
        with store.closing_children(parent):
            workers = workers_of(base)
            share = Workers(max(1, workers.count // base["workers"]), workers.cluster)
            folds = folds_of(features, GivenFolds(folds))
            _search(study, Trials(base, fixed, name, folds, store.uri, parent, share, corpora))

        winner = Setup.of(suggest(FixedTrial(study.best_params), base, fixed), setup.corpus)
        features = corpora.features(winner.config)
        evaluation = cross_validate(winner.design.recipe, features, GivenFolds([held]))
        winner_name, record = opening(winner, {})
        store.log(parent, record)
        store.log(parent, of_evaluation(winner_name, features, evaluation))
        store.log(parent, _of_study(study))
        with replacing(out) as stream:
            stream.write(as_experiment(winner.config | {"tuned_on": features.fingerprint}).encode())

    unseen = ", ".join(sorted(set(evaluation.predictions["speaker"]) - set(seen["speaker"])))
    terminal.say(
        f"\nBest search score {percent(study.best_value)}%, in trial {study.best_trial.number}. It "
        "is the highest of many, and so too high.\nThe winner, trained on the search's rows and "
        f"tested on those held out (unseen speakers: {unseen or 'none'}):"
    )
    show_evaluation(winner_name, features, evaluation)
    terminal.say(f"Run or train it with experiment={out}")
    terminal.say(f"Logged as run {parent}. {store.how_to_open}")


def _study_key(base: Config, fixed: set[str], features: Features, held: Fold) -> str:
    """Trials are comparable only while the data, the space and the user's code stay the same."""
    space = base["search"]
    lasting = {key: value for key, value in essence(base).items() if key not in RESUMABLE}
    lasting["dataset"] = base["dataset"] | {"path": None}
    searchable = {*space, *flatten({key: base[key] for key in space})}
    options = (
        [base["features"]] if "features" in fixed else space.get("features", [base["features"]])
    )
    groups = [group for option in options for group in make_groups(option, base["group"])]
    lasting["group"] = [group.definition() for group in groups]
    specs = [catalog.read(step, name) for step in STEPS for name in space.get(step, ())]
    code = users_code([specs, lasting, [base["group"][family(group.name)] for group in groups]])
    return digest(lasting, sorted(fixed & searchable), features.fingerprint, held.test, code)


def _search(study: optuna.Study, trials: Trials) -> None:
    wanted, done = trials.base["trials"], len(study.get_trials(False, COUNTED))
    if done:
        terminal.remark([f"Resuming {study.study_name}: {done} of {wanted} trials are done."], "")
    shares = np.array_split(range(done, wanted), trials.base["workers"])
    list(Workers(len(shares)).map(trials, [len(share) for share in shares if len(share)]))
    if (done := len(study.get_trials(False, COUNTED))) < wanted:
        terminal.remark([f"The space has no untried setting left after {done} trials."])


def _of_study(study: optuna.Study) -> Record:
    trials = history(study)
    return Record(
        metrics={"search_best_score": study.best_value, "trials": len(trials)},
        files={
            "trials.csv": trials,
            "history.png": figures.history_picture(trials),
            "importance.png": figures.importance_picture(importances(trials)),
        },
    )
