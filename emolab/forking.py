"""Forked worker processes that never outlive their parent's interest in them."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

from emolab.interrupts import INTERRUPTS

# Windows has no fork, and macOS's system libraries do not survive one.
CAN_FORK = sys.platform == "linux"


@contextmanager
def forked_pool(
    processes: int, prepare: Callable[[], None] = lambda: None
) -> Iterator[ProcessPoolExecutor]:
    """Each worker runs `prepare`, and exits at once if the block raises or the parent is killed."""
    context = multiprocessing.get_context("fork")
    abandoned, abandon = context.Pipe(duplex=False)

    def start_worker() -> None:
        # Ctrl-C reaches the whole process group, but only the parent knows what to wind up.
        for number in INTERRUPTS:
            signal.signal(number, signal.SIG_IGN)
        # Freeing an inherited object that owns threads would wait for them for ever.
        gc.freeze()
        abandon.close()
        threading.Thread(target=exit_when_abandoned, daemon=True).start()
        prepare()

    def exit_when_abandoned() -> None:
        abandoned.poll(None)  # returns once the parent's end is closed
        os._exit(1)

    with abandoned, abandon, ProcessPoolExecutor(processes, context, start_worker) as pool:
        try:
            with _signals_deferred():
                pool.submit(int)  # the first task forks the workers
            yield pool
        except BaseException:
            abandon.close()
            raise


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Python drops a KeyboardInterrupt that is raised inside the hooks around a fork."""
    caught: list[int] = []
    numbers = INTERRUPTS if threading.current_thread() is threading.main_thread() else ()
    handlers = {n: signal.signal(n, lambda number, _: caught.append(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for pending in caught:
            signal.raise_signal(pending)
