"""What the user reads in the terminal: results on stdout, remarks and progress on stderr."""

import sys
from collections.abc import Iterable

import pandas as pd
from rich.console import Console

from emolab._runtime.progress import CLEAR_LINE
from emolab.report.tables import to_rich


def _console(*, stderr: bool = False) -> Console:
    if sys.stderr.isatty():  # where a line of progress may stand
        print(CLEAR_LINE, end="", file=sys.stderr, flush=True)
    # A log file or a pipe has no edge, so nothing is folded there.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 1000
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def say(text: str, style: str = "") -> None:
    _console().print(text, style=style, soft_wrap=True)


def remark(notes: Iterable[str], style: str = "yellow") -> None:
    for note in notes:
        _console(stderr=True).print(note, style=style, soft_wrap=True)


def show(table: pd.DataFrame, title: str = "") -> None:
    _console().print(to_rich(table, title))
