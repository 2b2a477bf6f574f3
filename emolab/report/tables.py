"""Tables of text, for the terminal, Markdown and LaTeX. Users' text stays text in each."""

import re
from collections.abc import Mapping

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
}


percent = Classes.shown


def span(task: Task | type[Task], low: float, high: float, *, signed: bool = False) -> str:
    return f"{task.shown(low, signed=signed)} to {task.shown(high, signed=signed)}"


def ua_with_interval(metrics: Mapping[str, float]) -> str:
    interval = span(Classes, metrics["ua_recall_low"], metrics["ua_recall_high"])
    return f"{percent(metrics['ua_recall'])} ({interval})"


def row_percentages(confusion: pd.DataFrame) -> pd.DataFrame:
    """The rows of a confusion matrix that have utterances, in percent of each."""
    tested = confusion[confusion.sum(axis=1) > 0]
    return 100 * tested.div(tested.sum(axis=1), axis=0)


def to_rich(table: pd.DataFrame, title: str = "") -> Table:
    drawn = Table(title=Text(title) if title else None, box=box.SIMPLE_HEAD, title_justify="left")
    for name, numeric in zip(table.columns, _numeric(table), strict=True):
        drawn.add_column(Text(str(name)), justify="right" if numeric else "left", overflow="fold")
    drawn.min_width = len(title)
    for row in _cells(table):
        drawn.add_row(*map(Text, row))
    return drawn


def to_markdown(table: pd.DataFrame) -> str:
    def line(cells: list[str]) -> str:
        escaped = (re.sub(r"[][<>|*_`&~$\\]", r"\\\g<0>", cell) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    rule = ["---:" if numeric else "---" for numeric in _numeric(table)]
    return "\n".join(map(line, [list(map(str, table.columns)), rule, *_cells(table)])) + "\n"


def to_latex(table: pd.DataFrame) -> str:
    """A `tabular` that needs the package booktabs."""

    def line(cells: list[str]) -> str:
        return " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in cells) + r" \\"

    alignment = "".join("r" if numeric else "l" for numeric in _numeric(table))
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(list(map(str, table.columns)))]
    body = [r"\midrule", *map(line, _cells(table)), r"\bottomrule", r"\end{tabular}"]
    return "\n".join([*head, *body]) + "\n"


def _cells(table: pd.DataFrame) -> list[list[str]]:
    filled = table.astype(object).where(table.notna(), "")
    return [[" ".join(str(cell).split()) for cell in row] for row in filled.to_numpy()]


def _numeric(table: pd.DataFrame) -> list[bool]:
    columns = zip(*_cells(table), strict=True) if len(table) else [[""]] * table.shape[1]
    return [all(re.match(r"[-+<]?\d|$", cell) for cell in column) for column in columns]
