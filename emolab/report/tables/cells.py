"""Numbers as the text of a cell."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task

percent = Classes.format_score


@dataclass(frozen=True)
class Marked:
    """A cell that each format sets in its own way."""

    text: str
    bold: bool = False
    starred: bool = False

    def __str__(self) -> str:
        return self.text + "*" * self.starred


def span(task: Task | type[Task], low: float, high: float, *, signed: bool = False) -> str:
    return f"{task.format_score(low, signed=signed)} to {task.format_score(high, signed=signed)}"


def with_unit(task: Task | type[Task]) -> str:
    return task.title + " (%)" * (task.scale == 100)


def p_value(p: float) -> str:
    return "" if pd.isna(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def ua_with_interval(metrics: Mapping[str, float]) -> str:
    interval = span(Classes, metrics["ua_recall_low"], metrics["ua_recall_high"])
    return f"{percent(metrics['ua_recall'])} ({interval})"


def row_percentages(confusion: pd.DataFrame) -> pd.DataFrame:
    """The rows of a confusion matrix that have utterances, in percent of each."""
    tested = confusion[confusion.sum(axis=1) > 0]
    return 100 * tested.div(tested.sum(axis=1), axis=0)
