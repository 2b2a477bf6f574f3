"""An evaluation, as the terminal shows it."""

from collections.abc import Mapping

import pandas as pd

from emolab.evaluation.predictions import infer_task
from emolab.evaluation.result import Evaluation
from emolab.evaluation.scoring import Scored
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task
from emolab.evaluation.uncertainty import resampling_unit
from emolab.report import terminal
from emolab.report.tables import format_interval, format_p, format_percent, row_percentages

FURTHER_SCORES = {
    "wa_recall": "WA recall",
    "ua_precision": "UA precision",
    "wa_precision": "WA precision",
    "macro_f1": "macro F1",
}


def describe_score(evaluation: Scored) -> str:
    task, unit = evaluation.task, resampling_unit(evaluation.predictions)
    score = task.format_score(evaluation.score) + ("%" if isinstance(task, Classes) else "")
    interval = format_interval(task, *evaluation.interval)
    return f"{task.title} {score}  (95% interval {interval}, resampling {unit}s)"


def describe_test_set(evaluation: Evaluation) -> str:
    tested, folds = evaluation.predictions.index.nunique(), len(evaluation.results)
    speakers = evaluation.predictions["speaker"].nunique()
    text = f"{tested} utterances" + (f" of {speakers} speakers" if speakers > 1 else "")
    if [result.fold.name for result in evaluation.results] == ["dev"]:
        text += " of the development set"
    trained = evaluation.folds.query("trained_in > 0").index
    if others := len(trained.difference(evaluation.predictions.index)):
        return f"{text} tested, with {others} others to train on"
    return f"{text} tested" + (f" in {folds} folds" if folds > 1 else "")


def how_averaged(run: Scored) -> list[str]:
    lines = ["Each score is the mean of the held-out corpora's."] if run.strata.any() else []
    if (repeats := len(run.by_repeat)) > 1:
        lines.append(
            f"The mean of {repeats} repeats; "
            f"standard deviation {run.task.format_score(run.spread)}."
        )
    return lines


def further_scores(run: Scored) -> list[str]:
    return [
        f"{n} {format_percent(run.scores[key])}%"
        for key, n in FURTHER_SCORES.items()
        if key in run.scores
    ]


def show_evaluation(name: str, evaluation: Evaluation) -> None:
    terminal.remark(evaluation.notes)
    terminal.say(f"\n{name}: {describe_test_set(evaluation)}\n")
    terminal.say(describe_score(evaluation), "bold")
    for line in how_averaged(evaluation):
        terminal.say(line)
    further = further_scores(evaluation)
    terminal.say("   ".join(further) + "\n" if further else "")
    for title, table in readable_tables(evaluation.task, evaluation.tables).items():
        terminal.show(table, title)


def readable_tables(task: Task, tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """By title, with scores as text."""
    score, title, shown = task.primary, task.title, {}

    def intervals(table: pd.DataFrame, prefix: str = "", signed: bool = False) -> list[str]:
        bounds = zip(table[f"{prefix}low"], table[f"{prefix}high"], strict=True)
        return [format_interval(task, low, high, signed=signed) for low, high in bounds]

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
                "p": table["p"].map(format_p),
                "unchanged (%)": table["unchanged"].map(format_percent),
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
