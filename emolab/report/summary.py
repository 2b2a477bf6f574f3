"""One evaluation as text: the sentences and tables that the terminal and the report both show."""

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


def show_evaluation(name: str, evaluation: Evaluation) -> None:
    terminal.remark(evaluation.notes)
    terminal.say(f"\n{name}: {describe_test_set(evaluation)}\n")
    terminal.say(describe_score(evaluation), "bold")
    for line in describe_averaging(evaluation):
        terminal.say(line)
    secondary = describe_secondary_metrics(evaluation)
    terminal.say("   ".join(secondary) + "\n" if secondary else "")
    for title, table in format_tables(evaluation.task, evaluation.tables).items():
        terminal.show(table, title)


def describe_score(scored: Scored) -> str:
    """Return the primary metric with its confidence interval."""
    task, unit = scored.task, resampling_unit(scored.predictions)
    score = task.format_score(scored.score) + ("%" if isinstance(task, Classes) else "")
    interval = format_interval(task, *scored.interval)
    return f"{task.title} {score}  (95% confidence interval {interval}, resampling {unit}s)"


def describe_test_set(evaluation: Evaluation) -> str:
    tested, folds = evaluation.predictions.index.nunique(), len(evaluation.results)
    speakers = evaluation.predictions["speaker"].nunique()
    text = f"{tested} utterances" + (f" of {speakers} speakers" if speakers > 1 else "")
    if [result.fold.name for result in evaluation.results] == ["dev"]:
        text += " of the development set"
    trained = evaluation.folds.query("trained_in > 0").index
    if train_only := len(trained.difference(evaluation.predictions.index)):
        return f"{text} tested, with {train_only} others to train on"
    return f"{text} tested" + (f" in {folds} folds" if folds > 1 else "")


def describe_averaging(scored: Scored) -> list[str]:
    lines = ["Each score is the mean over the held-out corpora."] if scored.strata.any() else []
    if (repeats := len(scored.by_repeat)) > 1:
        sd = scored.task.format_score(scored.spread)
        lines.append(f"The mean of {repeats} repeats; standard deviation {sd}.")
    return lines


def describe_secondary_metrics(scored: Scored) -> list[str]:
    """Those of ratings are in the table by target."""
    return [
        f"{metric.title} {format_percent(scored.scores[key])}%"
        for key, metric in scored.task.metrics.items()
        if key != scored.task.primary and not scored.task.targets
    ]


def corpus_facts(utterances: pd.DataFrame) -> dict[str, str]:
    """Describe the test data, from a table of predictions with one row per utterance."""
    speakers, targets = utterances["speaker"], list(infer_task(utterances).targets)
    names = targets or sorted(set(utterances["label"]))
    return {
        "utterances": f"{len(utterances):,}",
        "speakers": f"{speakers.nunique():,}" if speakers.any() else "unknown",
        "targets" if targets else "classes": ", ".join(names),
    }


def format_tables(task: Task, tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Format the main ones among `Evaluation.tables` as text, and return them by title."""
    metric, formatted = task.title, {}

    def scores(table: pd.DataFrame) -> pd.Series:
        return table[task.primary].map(task.format_score)

    def intervals(table: pd.DataFrame, prefix: str = "", signed: bool = False) -> list[str]:
        bounds = zip(table[f"{prefix}low"], table[f"{prefix}high"], strict=True)
        return [format_interval(task, low, high, signed=signed) for low, high in bounds]

    if "confusion" in tables:
        shares = row_percentages(tables["confusion"]).map("{:.1f}".format)
        counts = tables["by_class"]["support"].rename("utterances")
        formatted["Confusion matrix, in percent of each true class"] = pd.concat(
            [shares, counts[shares.index]], axis=1
        ).rename_axis(shares.index.name)
    if (table := tables.get("by_target")) is not None:
        text = table.drop(columns=["ratings", "low", "high"]).map(task.format_score)
        text.insert(text.columns.get_loc(task.primary) + 1, "95% interval", intervals(table))
        names = {key: each.short_title for key, each in task.metrics.items()}
        names[f"class_mean_{task.primary}"] = f"{metric} of the true class's mean"
        formatted["By target"] = table[["ratings"]].join(text.rename(columns=names))
    if (table := tables.get("by_corpus")) is not None and len(table) > 1:
        formatted["By corpus"] = table[["utterances"]].assign(**{metric: scores(table)})
    if (table := tables.get("matrix")) is not None:
        formatted[f"{metric} by training and test corpus"] = table.map(task.format_score)
    curves = {"learning_curve": "By the number of training speakers", "layer_curve": "By layer"}
    for name, heading in curves.items():
        if (table := tables.get(name)) is not None:
            columns = {metric: scores(table), "95% interval": intervals(table)}
            formatted[heading] = pd.DataFrame(columns)
    if (table := tables.get("auxiliary")) is not None:
        formatted["Auxiliary targets"] = table.assign(score=table["score"].map("{:.3f}".format))
    if (table := tables.get("members")) is not None:
        formatted["By member of the ensemble"] = pd.DataFrame(
            {
                metric: scores(table),
                "ensemble minus member": [task.format_score(x, signed=True) for x in table["gain"]],
                "95% interval": intervals(table, "gain_", signed=True),
                "p (Holm)": table["p"].map(format_p),
            }
        )
    if (table := tables.get("conditions")) is not None:
        formatted["By test condition"] = pd.DataFrame(
            {
                metric: scores(table),
                f"{task.metric.worsening} from clean": [
                    task.format_score(x, signed=True) for x in table["fall"]
                ],
                "95% interval": intervals(table, "fall_", signed=True),
                "p": table["p"].map(format_p),
                "unchanged (%)": table["unchanged"].map(format_percent),
            }
        )
    if (table := tables.get("ceiling")) is not None:
        text = table.filter(["raters", "raters_on_all", "model"]).map(task.format_score)
        text = text.rename(columns={"raters_on_all": "raters, with the disputed utterances"})
        alphas = table["alpha"].map("{:.2f}".format).rename("Krippendorff's alpha")
        formatted[f"Human ceiling: {metric} against the other raters' consensus"] = pd.concat(
            [table["judgements"], text, alphas], axis=1
        )
    return {title: table.reset_index(allow_duplicates=True) for title, table in formatted.items()}
