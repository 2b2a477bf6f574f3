"""`score`: log another tool's predictions like an evaluation."""

from pathlib import Path

from emolab.api.scoring import score
from emolab.app.arguments import Arguments
from emolab.app.config.composition import compose_single
from emolab.app.config.experiments import IMPORT_SETTINGS
from emolab.app.config.setup import corpus_notes, load_dataset
from emolab.app.record import evaluation_record, initial_record
from emolab.app.tracking.store import Store
from emolab.errors import UserError
from emolab.features.selection import NO_FEATURES
from emolab.report import terminal
from emolab.report.stored_run import IMPORTED
from emolab.report.summary import show_evaluation

_OPTIONS = ("protocol", "metric", "seed", *IMPORT_SETTINGS)


def main(arguments: Arguments) -> None:
    composed = compose_single(arguments)
    if not composed["predictions"]:
        raise UserError("Name the table of predictions, with predictions=FILE.")
    options = {key: composed[key] for key in _OPTIONS if key in composed}
    # An experiment may name features and a learner, which did not make these predictions.
    config = {key: composed[key] for key in ("dataset", "name", "import_from")} | options
    config |= {"features": NO_FEATURES, "group": {}, "tuned_on": None}
    corpus = load_dataset(config)
    evaluation = score(corpus, **options)
    file = str(config["predictions"])
    config["name"] = config["name"] or f"score/{Path(file).stem}/{corpus.name}"
    name, record = initial_record(config, corpus)
    del record.params["features"]
    record.params |= {"predictions": file, "protocol": IMPORTED}
    store = Store()
    with store.run(name, record) as run_id:
        store.log(run_id, evaluation_record(name, config, evaluation))
    terminal.remark(corpus_notes(corpus))
    show_evaluation(name, evaluation)
    terminal.say(f"Logged as run {run_id}. {store.how_to_open}")
