"""The default command: one evaluation is one MLflow run, and a grid of them is a sweep."""

import importlib

from emolab.app.arguments import Arguments
from emolab.app.config import compose_config, grid, hydra_context
from emolab.app.evaluation_run import evaluate_into, show_evaluation
from emolab.app.record import opening
from emolab.app.setup import Setup, features_of, workers_of
from emolab.app.tracking import Store
from emolab.report import terminal


def main(arguments: Arguments) -> int:
    points = grid(arguments)
    if arguments.multirun or len(points) > 1:
        return importlib.import_module("emolab.app.sweep").sweep(points)
    with hydra_context():
        setup = Setup.of(compose_config("run", points[0]))
    name, record = opening(setup, {})
    store = Store()
    with store.run(name, record) as run_id:
        features = features_of(setup.config, setup.corpus)
        evaluation = evaluate_into(store, run_id, name, setup, features, workers_of(setup.config))
    show_evaluation(name, features, evaluation)
    terminal.say(f"Logged as run {run_id}. {store.how_to_open}")
    return 0
