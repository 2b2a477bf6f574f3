"""One evaluation, logged into an open run and shown in the terminal."""

from emolab.api.features import Features
from emolab.app.config.composition import compose_config, hydra_context
from emolab.app.config.setup import Setup, features_of, workers_of
from emolab.app.tracking.logbook import Logbook
from emolab.app.tracking.record import of_evaluation, opening
from emolab.evaluation.memo import Memo
from emolab.evaluation.result import Evaluation
from emolab.evaluation.uncertainty import resampling_unit
from emolab.parallel import Workers
from emolab.report import terminal

TUNED_ON_TEST = (
    "These settings were tuned on this corpus, so this score is too high. Report the one that "
    "`tune` gave for its held-out speakers."
)


def run_single(overrides: list[str], store: Logbook) -> None:
    with hydra_context():
        setup = Setup.of(compose_config("run", overrides))
    name, record = opening(setup, {})
    with store.run(name, record) as run_id:
        features = features_of(setup.config, setup.corpus)
        evaluation = evaluate_into(store, run_id, name, setup, features, workers_of(setup.config))
    show_evaluation(name, features, evaluation)
    terminal.say(f"Logged as run {run_id}. {store.how_to_open}")


def evaluate_into(
    store: Logbook,
    run_id: str,
    name: str,
    setup: Setup,
    features: Features,
    workers: Workers,
    memo: Memo | None = None,
    *,
    head_start: float = 0.0,
) -> Evaluation:
    """`head_start`, a share of the folds, says where to begin. It changes no result."""
    evaluation = setup.design.run(features, workers, memo, head_start)
    record = of_evaluation(name, features, evaluation)
    if setup.config["tuned_on"] == features.fingerprint:
        record.tags["tuned_on_test"] = True
        terminal.remark([TUNED_ON_TEST])
    store.log(run_id, record)
    return evaluation


def show_evaluation(name: str, features: Features, evaluation: Evaluation) -> None:
    terminal.remark(evaluation.notes)
    terminal.say(f"\n{name}: {len(features.table)} utterances, {features.values.shape[1]} features")
    unit = resampling_unit(evaluation.predictions)
    terminal.show_scores(evaluation.scores, evaluation.interval, unit)
    terminal.show_confusion(evaluation.confusion)
