"""`test`: score a saved model on labelled data, and log it like an evaluation."""

from pathlib import Path

from emolab.api.testing import test
from emolab.app.arguments import Arguments
from emolab.app.config.composition import compose_single
from emolab.app.config.setup import (
    condition_specs,
    corpus_notes,
    load_dataset,
    make_workers,
    with_listed_conditions,
)
from emolab.app.plugins import plugin_sources
from emolab.app.record import evaluation_record, initial_record
from emolab.app.tracking.store import Store
from emolab.errors import UserError
from emolab.features.selection import NO_FEATURES, family, make_groups
from emolab.models.model import Model, load_model
from emolab.report import terminal
from emolab.report.summary import show_evaluation


def _features_setting(model: Model) -> str:
    """The value of `features=` that gives the model's groups, with parts named only if needed."""
    used, names = {group.name for group in model.groups}, []
    for name in dict.fromkeys(family(group.name) for group in model.groups):
        parts = [part.name for part in make_groups(name)] if name not in used else [name]
        names += [name] if used.issuperset(parts) else [part for part in parts if part in used]
    return "+".join(names) or NO_FEATURES


def main(arguments: Arguments) -> None:
    config = with_listed_conditions(compose_single(arguments))
    if not config["model"]:
        raise UserError("Name the model file, with model=FILE.")
    model = load_model(config["model"], trust=config["trust"])
    config["dataset"]["targets"] = config["dataset"]["targets"] or model.targets or None
    features = _features_setting(model)
    config |= {"features": features, "group": {}, "tuned_on": None, "import_from": []}
    corpus, store = load_dataset(config), Store()
    name, record = initial_record(
        config, corpus, {"model_run": model.provenance.get("mlflow_run", "")}
    )
    name = str(config["name"] or f"test/{Path(config['model']).stem}/{name}")
    record.params |= {"model": config["model"], "protocol": "saved model"}
    record.files |= plugin_sources(config)
    with store.run(name, record) as run_id:
        evaluation = test(
            model,
            corpus,
            conditions=condition_specs(config),
            adaptation=config["adaptation"],
            metric=config["metric"],
            separate_speakers=bool(config["dataset"].get("separate_speakers")),
            skip_bad_files=config["skip_bad_files"],
            seed=config["seed"],
            jobs=make_workers(config),
        )
        store.log(run_id, evaluation_record(name, config, evaluation))
    terminal.remark(corpus_notes(evaluation.data.corpus))
    show_evaluation(name, evaluation)
    terminal.say(f"Logged as run {run_id}. {store.how_to_open}")
