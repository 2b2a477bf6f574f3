"""Format numbers as text, and tables of text for the terminal, Markdown and LaTeX.

Names from the user's data are escaped in every format, so they are never read as markup.
"""

import re
import unicodedata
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
    """The text of a table cell, with marks that each format renders in its own way."""

    text: str
    bold: bool = False
    starred: bool = False

    def __str__(self) -> str:
        return self.text + "*" * self.starred


def format_interval(
    task: Task | type[Task], low: float, high: float, *, signed: bool = False
) -> str:
    return f"{task.format_score(low, signed=signed)} to {task.format_score(high, signed=signed)}"


def metric_label(task: Task) -> str:
    """Return the primary metric's name with its unit, such as "UA recall (%)"."""
    return task.title + " (%)" * (task.scale == 100)


def format_p(p: float) -> str:
    return "" if pd.isna(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def row_percentages(confusion: pd.DataFrame) -> pd.DataFrame:
    """Scale each row of a confusion matrix to sum to 100, and drop the empty rows."""
    tested = confusion[confusion.sum(axis=1) > 0]
    return 100 * tested.div(tested.sum(axis=1), axis=0)


def _greek_name(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return name.title() if letter.isupper() else name.lower()


_MATH_SYMBOLS = {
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
_LATEX_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "−": "$-$",
    # At the start of a row, these would be read as arguments of the \\ before them.
    "[": "{[}",
    "*": "{*}",
    # pdfLaTeX accepts these only in math mode.
    **{sign: f"${formula}$" for sign, formula in _MATH_SYMBOLS.items()},
}


def to_rich(table: pd.DataFrame, title: str = "") -> Table:
    rich_table = Table(
        title=Text(title) if title else None, box=box.SIMPLE_HEAD, title_justify="left"
    )
    for name, numeric in zip(table.columns, numeric_columns(table), strict=True):
        rich_table.add_column(
            Text(str(name)), justify="right" if numeric else "left", overflow="fold"
        )
    rich_table.min_width = len(title)
    for row in to_cells(table):
        rich_table.add_row(*(Text(str(cell), "bold" * cell.bold) for cell in row))
    return rich_table


def escape_markdown(text: str) -> str:
    return re.sub(r"[][<>|*_`&~$\\]", r"\\\g<0>", _one_line(text))


def to_markdown(table: pd.DataFrame) -> str:
    def render(cell: Cell) -> str:
        text = escape_markdown(cell.text)
        return (f"**{text}**" if cell.bold else text) + r"\*" * cell.starred

    rule = ["---:" if numeric else "---" for numeric in numeric_columns(table)]
    body = (map(render, row) for row in to_cells(table))
    lines = [map(escape_markdown, table.columns), rule, *body]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def escape_latex(text: str) -> str:
    return _one_line(text).translate(str.maketrans(_LATEX_ESCAPES))


def to_latex(table: pd.DataFrame) -> str:
    """Return a `tabular` environment, which needs the package booktabs."""

    def render(cell: Cell, numeric: bool) -> str:
        text = escape_latex(cell.text.replace("-", "−") if numeric else cell.text)
        # The star has no width, so that the digits of a column stay aligned.
        star = r"\makebox[0pt][l]{$^{*}$}" * cell.starred
        return (rf"\textbf{{{text}}}" if cell.bold else text) + star

    numeric = numeric_columns(table)
    alignment = "".join("r" if is_numeric else "l" for is_numeric in numeric)
    header = " & ".join(map(escape_latex, table.columns)) + r" \\"
    rows = (" & ".join(map(render, row, numeric, strict=True)) + r" \\" for row in to_cells(table))
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule"]
    return "\n".join([*head, *rows, r"\bottomrule", r"\end{tabular}", ""])


def to_cells(table: pd.DataFrame) -> list[list[Cell]]:
    filled = table.astype(object).where(table.notna(), "").to_numpy()
    return [[c if isinstance(c, Cell) else Cell(_one_line(c)) for c in row] for row in filled]


def numeric_columns(table: pd.DataFrame) -> list[bool]:
    columns = zip(*to_cells(table), strict=True) if len(table) else [()] * table.shape[1]
    number = re.compile(r"[-+<]?\d[\d.,]*($|[ %]|e[-+])|$")
    return [all(number.match(cell.text) for cell in column) for column in columns]


def _one_line(text: object) -> str:
    return " ".join(str(text).split())
