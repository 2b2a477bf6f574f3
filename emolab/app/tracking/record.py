"""What a run logs."""

import pandas as pd

from emolab.api.features import Features
from emolab.api.training import versions
from emolab.app.config.experiments import as_experiment
from emolab.app.config.setup import Setup, notes_of
from emolab.app.tracking import naming
from emolab.app.tracking.logbook import Record
from emolab.digest import digest
from emolab.evaluation.result import Evaluation
from emolab.evaluation.uncertainty import resampling_unit
from emolab.report import figures


def opening(setup: Setup, tags: dict[str, object]) -> tuple[str, Record]:
    """A run's name, and what is known before the work."""
    config, corpus = setup.config, setup.corpus
    columns = naming.choice_columns(config, corpus.name, ready_made=corpus.features is not None)
    known = {
        "synthetic": corpus.synthetic,
        "speaker_normalized": setup.design.recipe.per_speaker,
        **{f"version.{library}": version for library, version in versions().items()},
        **({"experiment": config["experiment"]} if "experiment" in config else {}),
    }
    record = Record(naming.parameters(config, columns), known | tags)
    record.files["config.yaml"] = as_experiment(config).encode()
    return naming.run_name(config, columns), record


def of_data(features: Features, notes: list[str]) -> Record:
    record = Record(
        tags={
            "data_fingerprint": features.fingerprint,
            "utterances": len(features.table),
            "feature_count": features.values.shape[1],
            "skipped_files": len(features.skipped),
        }
    )
    if notes := [*notes_of(features.corpus), *notes]:
        record.files["notes.txt"] = "\n".join([*notes, ""]).encode()
    if len(features.skipped):
        record.files["skipped.csv"] = features.skipped
    return record


def of_evaluation(name: str, features: Features, evaluation: Evaluation) -> Record:
    record = of_data(features, evaluation.notes)
    predictions, tables, primary = (
        evaluation.predictions,
        evaluation.tables,
        evaluation.task.primary,
    )
    record.tags |= {
        "speaker_independent": evaluation.speaker_independent,
        "interval_resamples": resampling_unit(predictions),
        "test_items": digest(features.fingerprint, predictions.index.to_numpy()),
    }
    record.metrics |= evaluation.scores
    record.metrics[f"{primary}_low"], record.metrics[f"{primary}_high"] = evaluation.interval
    record.metrics[f"fold_{primary}"] = dict(enumerate(tables["by_fold"][primary], 1))
    keyed = [("by_class", "recall", "recall"), ("by_sex", primary, f"{primary}_by_sex")]
    for table, column, prefix in [*keyed, ("selected_by_type", "selected", "selected")]:
        if table in tables:
            record.metrics |= _keyed(prefix, tables[table][column].drop("", errors="ignore"))
    if "intervals" in tables:
        record.metrics["mean_intervals"] = tables["intervals"].to_numpy().mean()
    if "chosen_settings" in tables:
        record.metrics |= _keyed("chosen", tables["chosen_settings"].mean())
    if "curve" in tables:
        curves = {"selected inside each training fold": evaluation.curve}
        if (optimistic := tables["curve"].get(f"optimistic_{primary}")) is not None:
            record.metrics[f"optimistic_{primary}"] = optimistic.iloc[-1]
            curves["selected on the test folds (optimistic)"] = optimistic
        record.metrics[f"{primary}_by_size"] = evaluation.curve.to_dict()
        record.files["curve.png"] = figures.curve_picture(curves)
    record.files |= {
        "confusion.png": figures.confusion_picture(evaluation.confusion, name),
        "predictions.csv": predictions,
        "folds.csv": evaluation.folds,
        **{f"{n}.csv": table.reset_index() for n, table in tables.items() if table.size},
    }
    return record


def _keyed(prefix: str, values: pd.Series) -> dict[str, float]:
    return {f"{prefix}/{naming.safe_key(str(key))}": value for key, value in values.items()}
