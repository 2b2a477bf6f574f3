"""Terminal output. Results go to stdout, and notes and progress go to stderr."""

import sys
from collections.abc import Iterable

import pandas as pd
from rich.console import Console

from emolab._runtime.progress import CLEAR_LINE
from emolab.report.tables import to_rich


def _console(*, stderr: bool = False) -> Console:
    if sys.stderr.isatty():  # erase the progress line, if there is one
        print(CLEAR_LINE, end="", file=sys.stderr, flush=True)
    # Lines are not wrapped in a log file or a pipe.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 1000
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def say(text: str, style: str = "") -> None:
    """Print a result on stdout."""
    _console().print(text, style=style, soft_wrap=True)


def remark(notes: Iterable[str], style: str = "yellow") -> None:
    """Print notes and warnings on stderr."""
    for note in notes:
        _console(stderr=True).print(note, style=style, soft_wrap=True)


def show(table: pd.DataFrame, title: str = "") -> None:
    """Print a table on stdout."""
    _console().print(to_rich(table, title))
