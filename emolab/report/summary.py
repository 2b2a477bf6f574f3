"""An evaluation, as the terminal shows it."""

from emolab.evaluation.result import Evaluation
from emolab.evaluation.scoring import Scored
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.uncertainty import resampling_unit
from emolab.report import terminal
from emolab.report.tables import percent, span
from emolab.report.tables.evaluation import readable_tables

FURTHER_SCORES = {
    "wa_recall": "WA recall",
    "ua_precision": "UA precision",
    "wa_precision": "WA precision",
    "macro_f1": "macro F1",
}


def headline(evaluation: Scored) -> str:
    task, unit = evaluation.task, resampling_unit(evaluation.predictions)
    score = task.format_score(evaluation.score) + ("%" if isinstance(task, Classes) else "")
    interval = span(task, *evaluation.interval)
    return f"{task.title} {score}  (95% interval {interval}, resampling {unit}s)"


def what_was_tested(evaluation: Evaluation) -> str:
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
        f"{n} {percent(run.scores[key])}%" for key, n in FURTHER_SCORES.items() if key in run.scores
    ]


def show_evaluation(name: str, evaluation: Evaluation) -> None:
    terminal.remark(evaluation.notes)
    terminal.say(f"\n{name}: {what_was_tested(evaluation)}\n")
    terminal.say(headline(evaluation), "bold")
    for line in how_averaged(evaluation):
        terminal.say(line)
    further = further_scores(evaluation)
    terminal.say("   ".join(further) + "\n" if further else "")
    for title, table in readable_tables(evaluation.task, evaluation.tables).items():
        terminal.show(table, title)
