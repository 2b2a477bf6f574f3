"""Numbers as the text of a cell."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task

format_percent = Classes.format_score


@dataclass(frozen=True)
class Cell:
    """A cell that each format sets in its own way."""

    text: str
    bold: bool = False
    starred: bool = False

    def __str__(self) -> str:
        return self.text + "*" * self.starred


def format_interval(
    task: Task | type[Task], low: float, high: float, *, signed: bool = False
) -> str:
    return f"{task.format_score(low, signed=signed)} to {task.format_score(high, signed=signed)}"


def metric_label(task: Task | type[Task]) -> str:
    return task.title + " (%)" * (task.scale == 100)


def format_p(p: float) -> str:
    return "" if pd.isna(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def ua_with_interval(metrics: Mapping[str, float]) -> str:
    interval = format_interval(Classes, metrics["ua_recall_low"], metrics["ua_recall_high"])
    return f"{format_percent(metrics['ua_recall'])} ({interval})"


def row_percentages(confusion: pd.DataFrame) -> pd.DataFrame:
    """The rows of a confusion matrix that have utterances, in percent of each."""
    tested = confusion[confusion.sum(axis=1) > 0]
    return 100 * tested.div(tested.sum(axis=1), axis=0)


def _greek_name(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return name.title() if letter.isupper() else name.lower()


_FORMULAS = {
    **{letter: "\\" + _greek_name(letter) for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"},
    "≤": r"\leq",
    "≥": r"\geq",
    "≈": r"\approx",
    "≠": r"\neq",
    "∞": r"\infty",
    "↔": r"\leftrightarrow",
    "⇒": r"\Rightarrow",
    "✓": r"\surd",
    **{sign: f"_{digit}" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")},
}
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "−": "$-$",
    # At the start of a row, these would belong to the \\ before them.
    "[": "{[}",
    "*": "{*}",
    # pdfLaTeX knows these only in formulas.
    **{sign: f"${formula}$" for sign, formula in _FORMULAS.items()},
}


def to_rich(table: pd.DataFrame, title: str = "") -> Table:
    drawn = Table(title=Text(title) if title else None, box=box.SIMPLE_HEAD, title_justify="left")
    for name, numeric in zip(table.columns, numeric_columns(table), strict=True):
        drawn.add_column(Text(str(name)), justify="right" if numeric else "left", overflow="fold")
    drawn.min_width = len(title)
    for row in cells_of(table):
        drawn.add_row(*(Text(str(cell), "bold" * cell.bold) for cell in row))
    return drawn


def escape_markdown(text: str) -> str:
    return re.sub(r"[][<>|*_`&~$\\]", r"\\\g<0>", _one_line(text))


def to_markdown(table: pd.DataFrame) -> str:
    def shown(cell: Cell) -> str:
        text = escape_markdown(cell.text)
        return (f"**{text}**" if cell.bold else text) + r"\*" * cell.starred

    rule = ["---:" if numeric else "---" for numeric in numeric_columns(table)]
    body = (map(shown, row) for row in cells_of(table))
    lines = [map(escape_markdown, table.columns), rule, *body]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def escape_latex(text: str) -> str:
    return _one_line(text).translate(str.maketrans(_LATEX))


def to_latex(table: pd.DataFrame) -> str:
    """A `tabular` that needs the package booktabs."""

    def shown(cell: Cell, numeric: bool) -> str:
        text = escape_latex(cell.text.replace("-", "−") if numeric else cell.text)
        # The star takes no room, so that the digits of a column stay in line.
        star = r"\makebox[0pt][l]{$^{*}$}" * cell.starred
        return (rf"\textbf{{{text}}}" if cell.bold else text) + star

    numeric = numeric_columns(table)
    alignment = "".join("r" if own else "l" for own in numeric)
    header = " & ".join(map(escape_latex, table.columns)) + r" \\"
    rows = (" & ".join(map(shown, row, numeric, strict=True)) + r" \\" for row in cells_of(table))
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule"]
    return "\n".join([*head, *rows, r"\bottomrule", r"\end{tabular}", ""])


def cells_of(table: pd.DataFrame) -> list[list[Cell]]:
    filled = table.astype(object).where(table.notna(), "").to_numpy()
    return [[c if isinstance(c, Cell) else Cell(_one_line(c)) for c in row] for row in filled]


def numeric_columns(table: pd.DataFrame) -> list[bool]:
    columns = zip(*cells_of(table), strict=True) if len(table) else [()] * table.shape[1]
    number = re.compile(r"[-+<]?\d[\d.,]*($|[ %]|e[-+])|$")
    return [all(number.match(cell.text) for cell in column) for column in columns]


def _one_line(text: object) -> str:
    return " ".join(str(text).split())
