"""What the user reads in the terminal: results on stdout, remarks and progress on stderr."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import pandas as pd
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from emolab.report.tables import to_rich


def _console(*, stderr: bool = False) -> Console:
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


@contextmanager
def progress(activity: str) -> Iterator[Callable[[int, int], None]]:
    """A callback for (done, total); the bar appears at its first call."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True)
    # No refreshing thread: workers are forked while the bar is shown.
    bar = Progress(*columns, console=console, auto_refresh=False, redirect_stdout=False)
    task = bar.add_task(activity)

    def advance(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()
        bar.refresh()

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
