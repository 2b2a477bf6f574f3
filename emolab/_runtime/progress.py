"""The progress of long work and the estimated time left, shown on standard error.

Code iterates over its parts with `tracked`, at any depth and in any worker. Nothing is shown unless
it runs inside `show_progress`.
"""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

#: Receives the completed fraction of a piece of work.
Listener = Callable[[float], None]

QUIET_SECONDS = 3.0
#: Start-up costs, such as loading a model, fall within these limits and do not enter the estimate.
WARM_UP_SECONDS, WARM_UP_FRACTION = 5.0, 0.01
#: Time between updates. A terminal rewrites one line; a log gets new lines at growing intervals.
TERMINAL_SECONDS, MAX_LOG_SECONDS = 0.25, 300.0
CLEAR_LINE = "\x1b[K"

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def advance(fraction: float) -> None:
    """Report the completed fraction of the current part."""
    if listener := _listener.get():
        listener(fraction)


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    outer = _listener.get()
    _listener.set(listener)
    try:
        yield
    finally:
        _listener.set(outer)


def untracked() -> AbstractContextManager[None]:
    """Ignore the progress of a step that repeats an unknown number of times."""
    return reporting_to(_ignore)


@contextmanager
def part(start: float, end: float) -> Iterator[None]:
    """Map the progress of the block to the range from `start` to `end` of the current work."""
    outer = _listener.get()
    with reporting_to(outer and (lambda fraction: outer(start + fraction * (end - start)))):
        yield
    advance(end)


def tracked[T](items: Sequence[T], weights: Sequence[float] = ()) -> Iterator[T]:
    """Iterate with each item as a part of the current work, of equal size or by `weights`."""
    weights, done = weights or [1.0] * len(items), 0.0
    total = sum(weights) or 1.0
    for item, weight in zip(items, weights, strict=True):
        with part(done / total, (done + weight) / total):
            yield item
        done += weight


@contextmanager
def show_progress(activity: str, *, counts: bool = True) -> Iterator[None]:
    """Show the progress of the block if it takes a while.

    Inside another `show_progress`, the block is the current part of that work. With `counts=False`,
    its progress is ignored there.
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


def announce(message: str) -> None:
    """Tell the user something about the work that is about to start."""
    print(message, file=sys.stderr, flush=True)


def _ignore(_: float) -> None:
    pass


class _Display:
    def __init__(self, activity: str) -> None:
        self.activity, self.started = activity, time.monotonic()
        #: The time and the fraction from which the speed is measured.
        self.after_warm_up = 0.0, 0.0
        self.due, self.on_terminal = QUIET_SECONDS, sys.stderr.isatty()

    def __call__(self, fraction: float) -> None:
        elapsed = time.monotonic() - self.started
        if not fraction or (elapsed < WARM_UP_SECONDS and fraction < WARM_UP_FRACTION):
            self.after_warm_up = elapsed, fraction
        spent, done = elapsed - self.after_warm_up[0], fraction - self.after_warm_up[1]
        if elapsed < self.due or spent < QUIET_SECONDS / 3 or done <= 0 or fraction >= 1:
            return
        pause = TERMINAL_SECONDS if self.on_terminal else min(2 * elapsed, MAX_LOG_SECONDS)
        self.due = elapsed + pause
        left = format_duration(spent * (1 - fraction) / done)
        end = f"{CLEAR_LINE}\r" if self.on_terminal else "\n"
        line = f"{self.activity}: {int(100 * fraction)}%, about {left} left"
        print(line, end=end, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self.on_terminal and self.due != QUIET_SECONDS:
            print(CLEAR_LINE, end="", file=sys.stderr, flush=True)


def format_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 6000:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 3 * 86400 else f"{seconds / 86400:,.0f} days"
