"""How far long work has got, and the time left, on standard error.

Work goes through its parts with `tracked`, at any depth and in any worker. Nothing is shown unless
it runs within `show_progress`.
"""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

#: Takes the share of a piece of work that is done.
Listener = Callable[[float], None]

QUIET_SECONDS = 3.0
#: What it takes to begin, such as loading a model, lies within so many seconds and such a share.
WARMING_SECONDS, WARMING_SHARE = 5.0, 0.01
#: A terminal's line is rewritten. A log gets a new one each time, and so ever more rarely.
TERMINAL_SECONDS, MOST_LOG_SECONDS = 0.25, 300.0
CLEAR_LINE = "\x1b[K"

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def advance(share: float) -> None:
    """So much of the current part is done."""
    if listener := _listener.get():
        listener(share)


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    outer = _listener.get()
    _listener.set(listener)
    try:
        yield
    finally:
        _listener.set(outer)


def untracked() -> AbstractContextManager[None]:
    """For a step that is repeated any number of times, and so tells nothing of the time left."""
    return reporting_to(_ignore)


@contextmanager
def part(start: float, end: float) -> Iterator[None]:
    """The block does the current work from the share `start` to the share `end`."""
    outer = _listener.get()
    with reporting_to(outer and (lambda share: outer(start + share * (end - start)))):
        yield
    advance(end)


def tracked[T](items: Sequence[T], weights: Sequence[float] = ()) -> Iterator[T]:
    """Each item is a part of the current work; an equal one, unless there are `weights`."""
    weights, done = weights or [1.0] * len(items), 0.0
    total = sum(weights) or 1.0
    for item, weight in zip(items, weights, strict=True):
        with part(done / total, (done + weight) / total):
            yield item
        done += weight


@contextmanager
def show_progress(activity: str, *, counts: bool = True) -> Iterator[None]:
    """Show the block's progress if it takes a while.

    Within other watched work it is that work's current part, or nothing unless it `counts`.
    """
    if outer := _listener.get():
        with reporting_to(outer if counts else _ignore):
            yield
        return
    display = _Display(activity)
    try:
        with reporting_to(display):
            yield
    finally:
        display.close()


def _ignore(_: float) -> None:
    pass


class _Display:
    def __init__(self, activity: str) -> None:
        self.activity, self.started = activity, time.monotonic()
        #: The seconds and the share from which the pace is measured.
        self.warm = 0.0, 0.0
        self.due, self.on_terminal = QUIET_SECONDS, sys.stderr.isatty()

    def __call__(self, share: float) -> None:
        elapsed = time.monotonic() - self.started
        if not share or (elapsed < WARMING_SECONDS and share < WARMING_SHARE):
            self.warm = elapsed, share
        spent, done = elapsed - self.warm[0], share - self.warm[1]
        if elapsed < self.due or spent < QUIET_SECONDS / 3 or done <= 0 or share >= 1:
            return
        pause = TERMINAL_SECONDS if self.on_terminal else min(2 * elapsed, MOST_LOG_SECONDS)
        self.due = elapsed + pause
        left = _in_words(spent * (1 - share) / done)
        end = f"{CLEAR_LINE}\r" if self.on_terminal else "\n"
        line = f"{self.activity}: {int(100 * share)}%, about {left} left"
        print(line, end=end, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self.on_terminal and self.due != QUIET_SECONDS:
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)


def _in_words(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
