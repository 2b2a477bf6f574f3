"""`train`: one model file, also logged as an MLflow model."""

from emolab.api.training import check_trainable, train
from emolab.app.arguments import Arguments
from emolab.app.config.composition import single
from emolab.app.config.setup import Setup, features_of, steps_of
from emolab.app.mlflow_model import log_model
from emolab.app.outputs import output_path
from emolab.app.tracking.record import of_data, opening
from emolab.app.tracking.store import Store
from emolab.report import terminal


def main(arguments: Arguments) -> None:
    setup = Setup.of(single(arguments), folds=False)
    config = setup.config
    out = output_path(config["out"], config, "model")
    check_trainable(setup.corpus, setup.design.recipe)
    name, record = opening(setup, {})
    del record.params["protocol"]
    store = Store()
    with store.run(str(config["name"] or f"train/{name}"), record) as run_id:
        features = features_of(config, setup.corpus)
        model = train(features, seed=config["seed"], **steps_of(config))
        model.provenance["mlflow_run"] = run_id
        model.save(out, overwrite=True)
        store.log(run_id, of_data(features, []))
        uri = log_model(store, run_id, out)
    terminal.say(f"Wrote {out}: {', '.join(model.classes)}, from {len(features.table)} utterances.")
    terminal.say(f"Logged as run {run_id}, with the MLflow model {uri}")
