"""What a run logs."""

from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import cast

import pandas as pd

from emolab.api.features import Features
from emolab.app.config.composition import Config
from emolab.app.config.experiments import as_experiment
from emolab.app.config.setup import notes_of
from emolab.app.tracking import naming
from emolab.app.tracking.logbook import DESCRIPTION, Record
from emolab.app.tracking.sameness import took_part
from emolab.corpora.corpus import Corpus
from emolab.digest import digest
from emolab.evaluation.result import Evaluation
from emolab.evaluation.uncertainty import resampling_unit
from emolab.report import terminal
from emolab.report.figures import png
from emolab.report.figures.evaluation import figures_of
from emolab.report.stored_run import caveats, corpus_name, flag
from emolab.report.summary import headline, what_was_tested
from emolab.report.tables import markdown_text
from emolab.versions import versions

TUNED_ON_TEST = (
    "These settings were tuned on speakers that this run tests, so its score is too high. Report "
    "the one that `tune` gave."
)
#: For a table and its column, the metric that each row gives: `<metric>/<row>`.
BY_ROW = {
    ("by_class", "recall"): "recall",
    ("by_sex", "{}"): "{}_by_sex",
    ("by_corpus", "{}"): "{}_by_corpus",
    ("by_target", "low"): "{}_low",
    ("by_target", "high"): "{}_high",
    ("by_target", "class_mean_{}"): "class_mean_{}",
    ("conditions", "{}"): "{}",
    ("conditions", "fall"): "{}_fall",
    ("conditions", "unchanged"): "unchanged",
    ("ceiling", "alpha"): "krippendorff_alpha",
    ("ceiling", "raters"): "raters_{}",
    ("ceiling", "model"): "model_against_raters_{}",
}
#: The tables whose rows are the steps of a metric.
BY_STEP = {"curve": "{}_by_size", "learning_curve": "{}_by_speakers"}


def opening(config: Config, corpus: Corpus, tags: Mapping[str, object] = {}) -> tuple[str, Record]:
    """A run's name, and what is known before the work."""
    columns = naming.choice_columns(config, corpus.name, ready_made=corpus.features is not None)
    adaptation = config.get("adaptation", {})
    known = {
        "synthetic": corpus.synthetic,
        "speaker_normalized": config.get("normalization", {}).get("per_speaker", False),
        "adapted": "_target_" in adaptation and bool(adaptation.get("shares", True)),
        **{f"version.{library}": version for library, version in versions().items()},
        **({"experiment": config["experiment"]} if "experiment" in config else {}),
    }
    record = Record(naming.parameters(config, columns), known | dict(tags))
    record.files["config.yaml"] = as_experiment(config).encode()
    return naming.run_name(config, columns), record


def of_data(features: Features, opened: Record, notes: list[str]) -> Record:
    """`opened` is the run's `opening`."""
    record = Record(
        tags={
            "data_fingerprint": features.fingerprint,
            "utterances": len(features.table),
            "feature_count": features.values.shape[1],
            "skipped_files": len(features.skipped),
            **({"bandwidth_hz": features.bandwidth} if features.bandwidth else {}),
        },
        dataset=(corpus_name(opened.params), features.fingerprint),
    )
    if notes := [*notes_of(features.corpus), *notes]:
        record.files["notes.txt"] = "\n".join([*notes, ""]).encode()
    if len(features.skipped):
        record.files["skipped.csv"] = features.skipped
    return record


def of_evaluation(
    name: str,
    config: Config,
    evaluation: Evaluation,
    tags: Mapping[str, object] = {},
    remarks: Sequence[str] = (),
) -> Record:
    """`remarks` are further sentences for the run's description."""
    features, predictions = cast(Features, evaluation.data), evaluation.predictions
    tuned = [TUNED_ON_TEST] if took_part(config["tuned_on"], features, predictions.index) else []
    terminal.remark(tuned)
    _, opened = opening(config, features.corpus)
    record = of_data(features, opened, [*evaluation.notes, *tuned])
    record.tags |= {
        "utterances": predictions.index.nunique(),
        "speakers": predictions["speaker"].nunique(),
        "speaker_independent": flag(evaluation.speaker_independent),
        "interval_resamples": resampling_unit(predictions),
        "test_items": digest(features.fingerprint, predictions.index.unique().to_numpy()),
        **({"tuned_on_test": True} if tuned else {}),
        **tags,
    }
    known = opened.tags | record.tags
    record.tags["caveat"] = caveat = caveats({k: str(v).lower() for k, v in known.items()})
    record.tags[DESCRIPTION] = _description(evaluation, caveat, remarks)
    record.metrics = _metrics(evaluation)
    tables = {n: table for n, table in evaluation.tables.items() if table.size and n != "errors"}
    record.files |= {
        **{f"{n}.png": png(f) for n, f in figures_of(evaluation, evaluation.tables, name).items()},
        "predictions.csv": predictions,
        "errors.csv": _errors(evaluation),
        "folds.csv": evaluation.folds,
        **{f"{n}.csv": table.reset_index() for n, table in tables.items()},
    }
    return record


def _metrics(evaluation: Evaluation) -> dict[str, float | dict[int, float]]:
    """In the order in which a run's page lists them."""
    tables, primary = evaluation.tables, evaluation.task.primary
    metrics: dict[str, float | dict[int, float]] = {primary: evaluation.score}
    metrics[f"{primary}_low"], metrics[f"{primary}_high"] = evaluation.interval
    for key, value in evaluation.scores.items():
        measure, _, part = key.partition("/")
        metrics |= _keyed(measure, {part: value}) if part else {key: value}
    if "by_repeat" in tables:
        metrics[f"{primary}_sd"] = evaluation.spread
    for (table, column), metric in BY_ROW.items():
        if column.format(primary) in tables.get(table, ()):
            metrics |= _keyed(metric.format(primary), tables[table][column.format(primary)])
    for table in BY_STEP.keys() & tables.keys():
        metrics[BY_STEP[table].format(primary)] = tables[table][primary].to_dict()
    if f"optimistic_{primary}" in tables.get("curve", ()):
        metrics[f"optimistic_{primary}"] = tables["curve"][f"optimistic_{primary}"].iloc[-1]
    if f"class_mean_{primary}" in tables.get("by_target", ()):
        metrics[f"class_mean_{primary}"] = tables["by_target"][f"class_mean_{primary}"].mean()
    if "intervals" in tables:
        metrics["mean_intervals"] = tables["intervals"].to_numpy().mean()
    if "chosen_settings" in tables:
        metrics |= _keyed("chosen", tables["chosen_settings"].mean())
    if "selected_features" in tables:
        metrics |= _keyed("selected", _selected_by_group(evaluation))
    return metrics


def _selected_by_group(evaluation: Evaluation) -> dict[str, float]:
    """Features per fold. selected_by_type.csv has the finer counts, which would bury the scores."""
    features = cast(Features, evaluation.data)
    counts = evaluation.selected.reindex(features.values.columns, fill_value=0)
    shares = counts / len(evaluation.results)
    return {group.name: shares[group.column_names()].sum() for group in features.groups}


def _keyed(prefix: str, values: pd.Series | dict[str, float]) -> dict[str, float]:
    named = ((str(key), value) for key, value in values.items() if pd.notna(value))
    return {f"{prefix}/{naming.safe_key(key)}": value for key, value in named if key}


def _errors(evaluation: Evaluation) -> pd.DataFrame:
    """What fits MLflow's preview comes first: a path there is cut to its folders."""
    errors = evaluation.tables["errors"]
    where = evaluation.data.table.loc[errors.index].filter(["speaker", "start", "end", "file"])
    names = [PureWindowsPath(file).name for file in where["file"]]
    parts = [pd.DataFrame({"name": names}), errors, where]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def _description(evaluation: Evaluation, caveat: str, remarks: Sequence[str]) -> str:
    lines = [f"**{headline(evaluation)}**", f"{what_was_tested(evaluation)}."]
    lines += [f"**Caveat: {caveat}.**"] if caveat else []
    return "\n\n".join([*lines, *map(markdown_text, remarks)])
