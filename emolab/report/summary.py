"""An evaluation, as the terminal shows it."""

import pandas as pd

from emolab.evaluation.result import Evaluation
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.uncertainty import resampling_unit
from emolab.report import terminal
from emolab.report.comparison import p_value
from emolab.report.tables import percent, row_percentages, span

FURTHER_SCORES = {
    "wa_recall": "WA recall",
    "ua_precision": "UA precision",
    "wa_precision": "WA precision",
    "macro_f1": "macro F1",
}


def headline(evaluation: Evaluation) -> str:
    task, unit = evaluation.task, resampling_unit(evaluation.predictions)
    score = task.shown(evaluation.score) + ("%" if isinstance(task, Classes) else "")
    interval = span(task, *evaluation.interval)
    return f"{task.title} {score}  (95% interval {interval}, resampling {unit}s)"


def what_was_tested(evaluation: Evaluation) -> str:
    tested, folds = evaluation.predictions.index.nunique(), len(evaluation.results)
    speakers = evaluation.predictions["speaker"].nunique()
    text = f"{tested} utterances" + (f" of {speakers} speakers" if speakers > 1 else "")
    trained = evaluation.folds.query("trained_in > 0").index
    if others := len(trained.difference(evaluation.predictions.index)):
        return f"{text} tested, with {others} others to train on"
    return f"{text} tested" + (f" in {folds} folds" if folds > 1 else "")


def show_evaluation(name: str, evaluation: Evaluation) -> None:
    terminal.remark(evaluation.notes)
    terminal.say(f"\n{name}: {what_was_tested(evaluation)}\n")
    terminal.say(headline(evaluation), "bold")
    scores, tables = evaluation.scores, evaluation.tables
    if evaluation.strata.any():
        terminal.say("Each score is the mean of the held-out corpora's.")
    if "by_repeat" in tables:
        spread = evaluation.task.shown(evaluation.spread)
        terminal.say(
            f"The mean of {len(tables['by_repeat'])} repeats; standard deviation {spread}."
        )
    further = [f"{n} {percent(scores[key])}%" for key, n in FURTHER_SCORES.items() if key in scores]
    terminal.say("   ".join(further) + "\n" if further else "")
    for title, table in readable_tables(evaluation).items():
        terminal.show(table, title)


def readable_tables(evaluation: Evaluation) -> dict[str, pd.DataFrame]:
    """By title, with scores as text."""
    task, tables, shown = evaluation.task, evaluation.tables, {}
    score, title = task.primary, task.title

    def intervals(table: pd.DataFrame, prefix: str = "", signed: bool = False) -> list[str]:
        bounds = zip(table[f"{prefix}low"], table[f"{prefix}high"], strict=True)
        return [span(task, low, high, signed=signed) for low, high in bounds]

    if "confusion" in tables:
        shares = row_percentages(evaluation.confusion).map("{:.1f}".format)
        counts = evaluation.confusion.sum(axis=1).rename("utterances")
        shown["Confusion matrix, in percent of each true class"] = pd.concat(
            [shares, counts[shares.index]], axis=1
        )
    if (table := tables.get("by_target")) is not None:
        text = table.drop(columns=["ratings", "low", "high"]).map(task.shown)
        text.insert(1, "95% interval", intervals(table))
        names = {"ccc": "CCC", "pearson": "r", "rmse": "RMSE", "mae": "MAE"}
        names["class_mean_ccc"] = "CCC of the true class's mean"
        shown["By target"] = table[["ratings"]].join(text.rename(columns=names))
    if (table := tables.get("by_corpus")) is not None:
        shown["By corpus"] = table[["utterances"]].assign(**{title: table[score].map(task.shown)})
    if (table := tables.get("matrix")) is not None:
        shown[f"{title} by training and test corpus"] = table.map(task.shown)
    if (table := tables.get("learning_curve")) is not None:
        columns = {title: table[score].map(task.shown), "95% interval": intervals(table)}
        shown["By the number of training speakers"] = pd.DataFrame(columns)
    if (table := tables.get("conditions")) is not None:
        shown["On altered test rows"] = pd.DataFrame(
            {
                title: table[score].map(task.shown),
                "fall from clean": [task.shown(fall, signed=True) for fall in table["fall"]],
                "95% interval": intervals(table, "fall_", signed=True),
                "p": table["p"].map(p_value),
                "unchanged (%)": table["unchanged"].map(percent),
            }
        )
    if (table := tables.get("ceiling")) is not None:
        text = table[["raters", "model"]].map(task.shown)
        alphas = table["alpha"].map("{:.2f}".format).rename("Krippendorff's alpha")
        shown[f"Human ceiling: {title} against the other raters' consensus"] = pd.concat(
            [table["judgements"], text, alphas], axis=1
        )
    return {name: table.reset_index(allow_duplicates=True) for name, table in shown.items()}
