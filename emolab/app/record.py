"""What a run logs in MLflow: its name, parameters, tags, metrics and files."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

import pandas as pd

from emolab import catalog
from emolab._runtime.digests import digest
from emolab._runtime.versions import versions
from emolab.app.config.composition import flatten
from emolab.app.config.experiments import changed_metric, dump_experiment
from emolab.app.config.setup import corpus_notes
from emolab.app.run_keys import was_tuned_on
from emolab.app.tracking.logger import DESCRIPTION, Record
from emolab.catalog import CHOICES, LISTED, Config
from emolab.corpora.corpus import Corpus
from emolab.datasets.features import Features
from emolab.evaluation.result import Evaluation
from emolab.evaluation.uncertainty import resampling_unit
from emolab.report import terminal
from emolab.report.export import to_png
from emolab.report.figures import evaluation_figures
from emolab.report.stored_run import corpus_name, describe_caveats, format_flag
from emolab.report.summary import describe_score, describe_test_set
from emolab.report.tables import escape_markdown

# These choices are left out of a run's name.
UNNAMED_CHOICES = {
    "augmentation": ("none",),
    "adaptation": ("none",),
    "normalization": ("global",),
    "discretization": ("none",),
    "selector": ("none",),
    "balancing": ("none",),
    "protocol": ("loso", "split", "cross_corpus"),
}
#: These settings are logged and named only if they differ from these values.
DEFAULT_SETTINGS = {
    "bandwidth": "auto",
    "allow_confounds": False,
    "corpus_weights": "equal",
    "conditions": [],
}
# These settings are left out of a run's name, because the corpus's name covers them.
UNNAMED_SETTINGS = (
    "name",
    "_target_",
    "train",
    "test",
    "url",
    "corpora",
    "separate_speakers",
    "matrix",
)


def choice_columns(config: Config, corpus_name: str, *, is_table: bool = False) -> dict[str, str]:
    """The name of each choice, for the short parameter columns of MLflow's table of runs."""
    names = {key: config[key]["name"] for key in CHOICES[1:] if key in config}
    features = (
        "table"
        if is_table and config["features"] == catalog.default("features")
        else config["features"]
    )
    return {"dataset": corpus_name, "features": features} | names


def parameters(config: Config, columns: dict[str, str]) -> dict[str, Any]:
    """The names of the choices, followed by every setting that has a value."""
    settings = flatten({key: config[key] for key in (*CHOICES, *LISTED) if key in config})
    logged = {
        escape_key(key): value
        for key, value in settings.items()
        if value not in (None, {})
        and key not in ("dataset.url", "dataset.checksum")
        and key.partition(".")[2] != "name"
        and "_target_" not in key
    }
    return {**columns, "seed": config["seed"], **_changed_settings(config), **logged}


def _changed_settings(config: Config) -> dict[str, Any]:
    return {
        key: config[key]
        for key, default in DEFAULT_SETTINGS.items()
        if config.get(key, default) != default
    } | changed_metric(config)


def run_name(config: Config, columns: dict[str, str]) -> str:
    """Such as `emodb/std+vq/sffs/gaussian/n_features=20`: the choices, then changed settings."""
    if config["name"]:
        return str(config["name"])
    parts = [
        {"normalization": f"{value}_norm", "augmentation": f"{value}_aug"}.get(key, value)
        for key, value in columns.items()
        if value not in UNNAMED_CHOICES.get(key, ())
    ]
    specs: list[tuple[str, str, Any]] = [
        (key, config[key]["name"], config[key]) for key in CHOICES if key in config
    ]
    specs += [("group", name, spec) for name, spec in config["group"].items()]
    for group, name, spec in specs:
        shipped = catalog.read(group, name) if name in catalog.choices(group) else {}
        parts += [
            f"{key}={_format_value(key, value)}"
            for key, value in spec.items()
            if value != shipped.get(key, False if value is False else None)
            and key not in UNNAMED_SETTINGS
        ]
    parts += [f"{k}={_format_value(k, value)}" for k, value in _changed_settings(config).items()]
    return "/".join([*parts, *([f"seed={config['seed']}"] if config["seed"] else [])])[:200]


def escape_key(text: str) -> str:
    """MLflow rejects most punctuation in keys, so it is written in hex: `a/b` is `a_2f_b`."""
    return re.sub(r"[^\w. -]|^\.|\.$|(?<=\.)\.", lambda sign: f"_{ord(sign[0]):x}_", text)[:200]


def _format_value(key: str, value: object) -> str:
    if isinstance(value, dict) and key == "members":
        return value["name"]
    if isinstance(value, dict):
        return ",".join(f"{k}:{_format_value(k, v)}" for k, v in value.items() if v is not None)
    if isinstance(value, list):
        return ",".join(_format_value(key, part) for part in value)
    if key in ("path", "audio", "model", "asr"):
        return re.split(r"[/\\]", str(value).rstrip("/\\"))[-1]
    return f"{value:.3g}" if isinstance(value, float) else str(value)


TUNED_ON_TEST = (
    "These settings were tuned on speakers that this run tests, so its score is too high. Report "
    "the nested score that `tune` gave."
)
#: Maps (table, column) to the metric that is logged for each row, as `<metric>/<row>`.
#: {} stands for the primary metric.
METRICS_BY_ROW = {
    ("by_class", "recall"): "recall",
    ("by_sex", "{}"): "{}_by_sex",
    ("by_corpus", "{}"): "{}_by_corpus",
    ("by_target", "low"): "{}_low",
    ("by_target", "high"): "{}_high",
    ("by_target", "class_mean_{}"): "class_mean_{}",
    ("conditions", "{}"): "{}",
    ("conditions", "fall"): "{}_fall",
    ("conditions", "unchanged"): "unchanged",
    ("members", "{}"): "{}_by_member",
    ("ceiling", "alpha"): "krippendorff_alpha",
    ("ceiling", "raters"): "raters_{}",
    ("ceiling", "model"): "model_against_raters_{}",
}
#: Tables that are logged as one metric with a step for each row.
METRICS_BY_STEP = {
    "curve": "{}_by_size",
    "learning_curve": "{}_by_speakers",
    "layer_curve": "{}_by_layer",
}


def initial_record(
    config: Config, corpus: Corpus, tags: Mapping[str, object] = {}
) -> tuple[str, Record]:
    """A run's name, and the parameters, tags and files that are known before it starts."""
    columns = choice_columns(config, corpus.name, is_table=corpus.features is not None)
    initial_tags = {
        "synthetic": corpus.synthetic,
        **{f"version.{library}": version for library, version in versions().items()},
        **({"experiment": config["experiment"]} if "experiment" in config else {}),
    }
    record = Record(parameters(config, columns), initial_tags | dict(tags))
    record.files["config.yaml"] = dump_experiment(config).encode()
    return run_name(config, columns), record


def data_record(features: Features, initial: Record, notes: list[str]) -> Record:
    """The tags and files that describe the data. `initial` is the run's `initial_record`."""
    record = Record(
        tags={
            "data_fingerprint": features.fingerprint,
            "utterances": len(features.table),
            "feature_count": features.values.shape[1],
            "skipped_files": len(features.skipped),
            **({"bandwidth_hz": features.bandwidth} if features.bandwidth else {}),
        },
        dataset=(corpus_name(initial.params), features.fingerprint),
    )
    if notes := [*corpus_notes(features.corpus), *notes]:
        record.files["notes.txt"] = "\n".join([*notes, ""]).encode()
    if len(features.skipped):
        record.files["skipped.csv"] = features.skipped
    return record


def evaluation_record(
    name: str,
    config: Config,
    evaluation: Evaluation[Features],
    tags: Mapping[str, object] = {},
    remarks: Sequence[str] = (),
) -> Record:
    """The scores, tables and figures of a run. `remarks` are added to its description."""
    features, predictions = evaluation.data, evaluation.predictions
    tuned = [TUNED_ON_TEST] if was_tuned_on(config["tuned_on"], features, predictions.index) else []
    terminal.remark(tuned)
    _, initial = initial_record(config, features.corpus)
    record = data_record(features, initial, [*evaluation.notes, *tuned])
    record.tags |= {
        "utterances": predictions.index.nunique(),
        "speakers": predictions["speaker"].nunique(),
        **{tag: format_flag(value) for tag, value in evaluation.tags.items()},
        "interval_resamples": resampling_unit(predictions),
        "test_items": digest(features.fingerprint, predictions.index.unique().to_numpy()),
        **({"tuned_on_test": True} if tuned else {}),
        **tags,
    }
    all_tags = initial.tags | record.tags
    record.tags["caveat"] = caveat = describe_caveats(
        {k: str(v).lower() for k, v in all_tags.items()}
    )
    record.tags[DESCRIPTION] = _description(evaluation, caveat, remarks)
    record.metrics = _metrics(evaluation)
    tables = {n: table for n, table in evaluation.tables.items() if table.size and n != "errors"}
    record.files |= {
        **{
            f"{n}.png": to_png(f)
            for n, f in evaluation_figures(evaluation, evaluation.tables, name).items()
        },
        "predictions.csv": predictions,
        "errors.csv": _error_table(evaluation),
        "folds.csv": evaluation.folds,
        **{f"{n}.csv": table.reset_index() for n, table in tables.items()},
    }
    return record


def _metrics(evaluation: Evaluation) -> dict[str, float | dict[int, float]]:
    """The metrics, in the order in which the run's page lists them."""
    tables, primary = evaluation.tables, evaluation.task.primary
    metrics: dict[str, float | dict[int, float]] = {primary: evaluation.score}
    metrics[f"{primary}_low"], metrics[f"{primary}_high"] = evaluation.interval
    for key, value in evaluation.scores.items():
        measure, _, part = key.partition("/")
        metrics |= _prefixed(measure, {part: value}) if part else {key: value}
    if "by_repeat" in tables:
        metrics[f"{primary}_sd"] = evaluation.spread
    for (table, column), metric in METRICS_BY_ROW.items():
        if column.format(primary) in tables.get(table, ()):
            metrics |= _prefixed(metric.format(primary), tables[table][column.format(primary)])
    for table in METRICS_BY_STEP.keys() & tables.keys():
        metrics[METRICS_BY_STEP[table].format(primary)] = tables[table][primary].to_dict()
    if f"optimistic_{primary}" in tables.get("curve", ()):
        metrics[f"optimistic_{primary}"] = tables["curve"][f"optimistic_{primary}"].iloc[-1]
    if f"class_mean_{primary}" in tables.get("by_target", ()):
        metrics[f"class_mean_{primary}"] = tables["by_target"][f"class_mean_{primary}"].mean()
    if "training_curves" in tables:  # the mean over the folds that reached each epoch
        metrics |= tables["training_curves"].groupby("epoch").mean().to_dict()
    if "auxiliary" in tables:
        metrics |= _prefixed("auxiliary", tables["auxiliary"]["score"])
    if "intervals" in tables:
        metrics["mean_intervals"] = tables["intervals"].to_numpy().mean()
    if "chosen_settings" in tables:
        metrics |= _prefixed("chosen", tables["chosen_settings"].mean())
    if "selected_features" in tables:
        metrics |= _prefixed("selected", _selected_by_group(evaluation))
    return metrics


def _selected_by_group(evaluation: Evaluation[Features]) -> dict[str, float]:
    """Selected features per fold, by group. The finer counts are only in selected_by_type.csv."""
    features = evaluation.data
    counts = evaluation.selected.reindex(features.values.columns, fill_value=0)
    shares = counts / len(evaluation.results)
    return {group.name: shares[group.column_names()].sum() for group in features.groups}


def _prefixed(prefix: str, values: pd.Series | dict[str, float]) -> dict[str, float]:
    named = ((str(key), value) for key, value in values.items() if pd.notna(value))
    return {f"{prefix}/{escape_key(key)}": value for key, value in named if key}


def _error_table(evaluation: Evaluation) -> pd.DataFrame:
    """The file name comes first, because MLflow's preview cuts off the end of a long path."""
    errors = evaluation.tables["errors"]
    where = evaluation.data.table.loc[errors.index].filter(["speaker", "start", "end", "file"])
    names = [PureWindowsPath(file).name for file in where["file"]]
    parts = [pd.DataFrame({"name": names}), errors, where]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def _description(evaluation: Evaluation, caveat: str, remarks: Sequence[str]) -> str:
    lines = [f"**{describe_score(evaluation)}**", f"{describe_test_set(evaluation)}."]
    lines += [f"**Caveat: {caveat}.**"] if caveat else []
    return "\n\n".join([*lines, *map(escape_markdown, remarks)])
