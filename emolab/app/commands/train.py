"""`train`: write one model file, and log it as an MLflow model."""

import numpy as np

from emolab.api.training import check_trainable, fit_model
from emolab.app.arguments import Arguments
from emolab.app.config.composition import compose_single
from emolab.app.config.setup import PreparedRun, extract_features, make_workers
from emolab.app.mlflow_model import log_model
from emolab.app.outputs import output_path
from emolab.app.plugins import plugin_sources
from emolab.app.record import data_record, initial_record
from emolab.app.tracking.store import Store
from emolab.evaluation.protocols import CrossCorpus
from emolab.report import terminal


def main(arguments: Arguments) -> None:
    run = PreparedRun.of(compose_single(arguments), folds=False)
    config, corpus = run.config, run.corpus
    out = output_path(config["out"], config, "model")
    check_trainable(corpus, run.plan)
    if isinstance(run.plan.splitter, CrossCorpus):  # it selects the training corpora
        rows = run.plan.splitter.split(corpus.table)[0].train
        corpus = corpus.take(np.isin(corpus.table.index, rows))
    name, record = initial_record(config, corpus)
    record.files |= plugin_sources(config)
    del record.params["protocol"]
    store = Store()
    with store.run(str(config["name"] or f"train/{name}"), record) as run_id:
        features = extract_features(config, corpus)
        model = fit_model(features, run.plan, make_workers(config))
        model.provenance["mlflow_run"] = run_id
        model.save(out, overwrite=True)
        result = data_record(features, record, [])
        result.metrics = model.predictor.training_curves.to_dict()
        store.log(run_id, result)
        uri = log_model(store, run_id, out)
    outputs = ", ".join(model.classes or model.targets)
    terminal.say(f"Wrote {out}: {outputs}, from {len(features.table)} utterances.")
    terminal.say(f"Logged as run {run_id}, with the MLflow model {uri}")
