"""Run one evaluation, log it to MLflow and print its summary."""

from emolab.app.config import validation
from emolab.app.config.composition import compose_config, hydra_context
from emolab.app.config.setup import PreparedRun, extract_features, make_workers
from emolab.app.plugins import plugin_sources
from emolab.app.record import evaluation_record, initial_record
from emolab.app.tracking.logger import RunLogger
from emolab.report import terminal
from emolab.report.summary import show_evaluation


def run_single(overrides: list[str], store: RunLogger) -> None:
    with hydra_context():
        config = compose_config("run", overrides)
    validation.check_overrides_used("run", overrides, [config])
    run = PreparedRun.of(config)
    config = run.config
    name, record = initial_record(config, run.corpus)
    record.files |= plugin_sources(config)
    with store.run(name, record) as run_id:
        evaluation = run.plan.run(extract_features(config, run.corpus), make_workers(config))
        store.log(run_id, evaluation_record(name, config, evaluation))
    show_evaluation(name, evaluation)
    terminal.say(f"Logged as run {run_id}. {store.how_to_open}")
