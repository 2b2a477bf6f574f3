"""Ctrl-C and SIGTERM always end the work, even where a library drops the exception.

NumPy does so while it makes a string of an array's item, and Python inside finalisers and the
callbacks of C code.
"""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

INTERRUPTS = (signal.SIGINT, signal.SIGTERM)
REPEAT_SECONDS = 0.05

_received = False


def interrupted() -> bool:
    """Whether an `interruptible` block has had a signal, whatever became of the exception."""
    return _received


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt until the block ends with it. Blocks nest, and it also decorates.

    Only signals that raise KeyboardInterrupt anyway are touched.
    """
    global _received
    numbers = [n for n in INTERRUPTS if signal.getsignal(n) is signal.default_int_handler]
    if not numbers or threading.current_thread() is not threading.main_thread():
        yield
        return
    undo = ExitStack()

    def interrupt(*_: object) -> None:
        global _received
        if not _received and sys.platform != "win32":
            undo.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, _insist))
            undo.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, REPEAT_SECONDS, REPEAT_SECONDS)
        _received = True
        raise KeyboardInterrupt

    try:
        for number in numbers:
            undo.callback(signal.signal, number, signal.signal(number, interrupt))
        yield
        if _received:
            raise KeyboardInterrupt
    except (Exception, SystemExit) as error:
        if _received:  # C code may turn it into an error of its own
            raise KeyboardInterrupt from error
        raise
    finally:
        _received = False
        undo.close()


def _insist(*_: object) -> None:
    """Code that is tidying up after the interrupt is left to finish."""
    error = sys.exception()
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    if _received and not error:
        raise KeyboardInterrupt
