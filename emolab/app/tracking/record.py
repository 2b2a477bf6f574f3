"""What a run logs."""

import pandas as pd

from emolab.api.features import Features
from emolab.api.training import versions
from emolab.app.config.experiments import as_experiment
from emolab.app.config.setup import Setup, notes_of
from emolab.app.tracking import naming
from emolab.app.tracking.logbook import Record
from emolab.digest import digest
from emolab.evaluation import metrics
from emolab.evaluation.result import Evaluation
from emolab.evaluation.uncertainty import resampling_unit
from emolab.report import figures


def opening(setup: Setup, tags: dict[str, object]) -> tuple[str, Record]:
    """A run's name, and what is known before the work."""
    config, corpus = setup.config, setup.corpus
    columns = naming.choice_columns(config, corpus.name, ready_made=corpus.features is not None)
    known = {
        "synthetic": corpus.synthetic,
        "speaker_normalized": setup.recipe.per_speaker,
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


def of_evaluation(
    name: str, features: Features, evaluation: Evaluation, optimistic: Evaluation | None = None
) -> Record:
    record = of_data(features, evaluation.notes)
    predictions, per_class = evaluation.predictions, metrics.per_class(evaluation.predictions)
    record.tags |= {
        "speaker_independent": evaluation.speaker_independent,
        "interval_resamples": resampling_unit(predictions),
        "test_items": digest(features.fingerprint, predictions.index.to_numpy()),
    }
    record.metrics |= evaluation.scores
    record.metrics["ua_recall_low"], record.metrics["ua_recall_high"] = evaluation.interval
    record.metrics |= _keyed("recall", per_class["recall"])
    tables: dict[str, pd.DataFrame | pd.Series] = {
        "by_class": per_class,
        "confusion": evaluation.confusion.rename_axis("true \\ predicted"),
        "curve": evaluation.curve.to_frame(),
        "selected_features": evaluation.selected,
        "intervals": evaluation.intervals,
        "chosen_settings": evaluation.settings,
    }
    for column in ("fold", "speaker", "sex"):
        if column in predictions and predictions[column].any():
            tables[f"by_{column}"] = evaluation.by(column)
    record.metrics["fold_ua_recall"] = dict(enumerate(tables["by_fold"]["ua_recall"], 1))
    if "by_sex" in tables:
        record.metrics |= _keyed(
            "ua_recall_by_sex", tables["by_sex"]["ua_recall"].drop("", errors="ignore")
        )
    if len(evaluation.selected):
        tables["selected_by_type"] = evaluation.selected_by_type
        record.metrics |= _keyed("selected", evaluation.selected_by_type)
    if not evaluation.intervals.empty:
        record.metrics["mean_intervals"] = evaluation.intervals.to_numpy().mean()
    record.metrics |= _keyed("chosen", evaluation.settings.mean())

    curves = {"selected inside each training fold": evaluation.curve}
    if optimistic:
        record.metrics["optimistic_ua_recall"] = optimistic.scores["ua_recall"]
        tables["curve"]["optimistic_ua_recall"] = optimistic.curve
        tables["optimistic_confusion"] = optimistic.confusion.rename_axis("true \\ predicted")
        curves["selected on the test folds (optimistic)"] = optimistic.curve
    if len(evaluation.curve):
        record.metrics["ua_recall_by_size"] = evaluation.curve.to_dict()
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
