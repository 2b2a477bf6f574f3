"""Make Ctrl-C and SIGTERM always stop the work, even if a library swallows the exception.

NumPy swallows it while converting an array item to a string, and Python does so inside finalisers
and callbacks from C code.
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
    """Whether an `interruptible` block has received a signal, even if the exception was lost."""
    return _received


@contextmanager
def interruptible() -> Iterator[None]:
    """After a signal, keep raising KeyboardInterrupt until the block ends with it.

    Blocks can be nested, and this also works as a decorator. It affects only the signals that raise
    KeyboardInterrupt anyway.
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
            undo.callback(
                signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, _interrupt_again)
            )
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
        if _received:  # C code may convert the interrupt into another error
            raise KeyboardInterrupt from error
        raise
    finally:
        _received = False
        undo.close()


def _interrupt_again(*_: object) -> None:
    """Raise KeyboardInterrupt again, unless the code is already cleaning up after one."""
    error = sys.exception()
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    if _received and not error:
        raise KeyboardInterrupt
