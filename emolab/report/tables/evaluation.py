"""A run's own tables, as text."""

from collections.abc import Mapping

import pandas as pd

from emolab.evaluation.predictions import infer_task
from emolab.evaluation.tasks.task import Task
from emolab.report.tables.cells import p_value, percent, row_percentages, span


def readable_tables(task: Task, tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """By title, with scores as text."""
    score, title, shown = task.primary, task.title, {}

    def intervals(table: pd.DataFrame, prefix: str = "", signed: bool = False) -> list[str]:
        bounds = zip(table[f"{prefix}low"], table[f"{prefix}high"], strict=True)
        return [span(task, low, high, signed=signed) for low, high in bounds]

    if "confusion" in tables:
        shares = row_percentages(tables["confusion"]).map("{:.1f}".format)
        counts = tables["by_class"]["support"].rename("utterances")
        shown["Confusion matrix, in percent of each true class"] = pd.concat(
            [shares, counts[shares.index]], axis=1
        ).rename_axis(shares.index.name)
    if (table := tables.get("by_target")) is not None:
        text = table.drop(columns=["ratings", "low", "high"]).map(task.format_score)
        text.insert(1, "95% interval", intervals(table))
        names = {"ccc": "CCC", "pearson": "r", "rmse": "RMSE", "mae": "MAE"}
        names["class_mean_ccc"] = "CCC of the true class's mean"
        shown["By target"] = table[["ratings"]].join(text.rename(columns=names))
    if (table := tables.get("by_corpus")) is not None and len(table) > 1:
        shown["By corpus"] = table[["utterances"]].assign(
            **{title: table[score].map(task.format_score)}
        )
    if (table := tables.get("matrix")) is not None:
        shown[f"{title} by training and test corpus"] = table.map(task.format_score)
    if (table := tables.get("learning_curve")) is not None:
        columns = {title: table[score].map(task.format_score), "95% interval": intervals(table)}
        shown["By the number of training speakers"] = pd.DataFrame(columns)
    if (table := tables.get("conditions")) is not None:
        shown["On altered test rows"] = pd.DataFrame(
            {
                title: table[score].map(task.format_score),
                "fall from clean": [task.format_score(fall, signed=True) for fall in table["fall"]],
                "95% interval": intervals(table, "fall_", signed=True),
                "p": table["p"].map(p_value),
                "unchanged (%)": table["unchanged"].map(percent),
            }
        )
    if (table := tables.get("ceiling")) is not None:
        text = table.filter(["raters", "raters_on_all", "model"]).map(task.format_score)
        text = text.rename(columns={"raters_on_all": "raters, with the disputed utterances"})
        alphas = table["alpha"].map("{:.2f}".format).rename("Krippendorff's alpha")
        shown[f"Human ceiling: {title} against the other raters' consensus"] = pd.concat(
            [table["judgements"], text, alphas], axis=1
        )
    return {name: table.reset_index(allow_duplicates=True) for name, table in shown.items()}


def described(utterances: pd.DataFrame) -> dict[str, str]:
    """How much was tested, and what was predicted, from a row of predictions for each utterance."""
    speakers, targets = utterances["speaker"], list(infer_task(utterances).targets)
    names = targets or sorted(set(utterances["label"]))
    return {
        "utterances": f"{len(utterances):,}",
        "speakers": f"{speakers.nunique():,}" if speakers.any() else "unknown",
        "targets" if targets else "classes": ", ".join(names),
    }
