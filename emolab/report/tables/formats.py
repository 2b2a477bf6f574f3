"""Tables of text, for the terminal, Markdown and LaTeX. Users' text stays text in each."""

import re
import unicodedata

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from emolab.report.tables.cells import Marked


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


def markdown_text(text: str) -> str:
    return re.sub(r"[][<>|*_`&~$\\]", r"\\\g<0>", _one_line(text))


def to_markdown(table: pd.DataFrame) -> str:
    def shown(cell: Marked) -> str:
        text = markdown_text(cell.text)
        return (f"**{text}**" if cell.bold else text) + r"\*" * cell.starred

    rule = ["---:" if numeric else "---" for numeric in numeric_columns(table)]
    body = (map(shown, row) for row in cells_of(table))
    lines = [map(markdown_text, table.columns), rule, *body]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def latex_text(text: str) -> str:
    return _one_line(text).translate(str.maketrans(_LATEX))


def to_latex(table: pd.DataFrame) -> str:
    """A `tabular` that needs the package booktabs."""

    def shown(cell: Marked, numeric: bool) -> str:
        text = latex_text(cell.text.replace("-", "−") if numeric else cell.text)
        # The star takes no room, so that the digits of a column stay in line.
        star = r"\makebox[0pt][l]{$^{*}$}" * cell.starred
        return (rf"\textbf{{{text}}}" if cell.bold else text) + star

    numeric = numeric_columns(table)
    alignment = "".join("r" if own else "l" for own in numeric)
    header = " & ".join(map(latex_text, table.columns)) + r" \\"
    rows = (" & ".join(map(shown, row, numeric, strict=True)) + r" \\" for row in cells_of(table))
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule"]
    return "\n".join([*head, *rows, r"\bottomrule", r"\end{tabular}", ""])


def cells_of(table: pd.DataFrame) -> list[list[Marked]]:
    filled = table.astype(object).where(table.notna(), "").to_numpy()
    return [[c if isinstance(c, Marked) else Marked(_one_line(c)) for c in row] for row in filled]


def numeric_columns(table: pd.DataFrame) -> list[bool]:
    columns = zip(*cells_of(table), strict=True) if len(table) else [()] * table.shape[1]
    number = re.compile(r"[-+<]?\d[\d.,]*($|[ %]|e[-+])|$")
    return [all(number.match(cell.text) for cell in column) for column in columns]


def _one_line(text: object) -> str:
    return " ".join(str(text).split())
