"""Forked worker processes that never outlive their parent's interest in them."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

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
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        abandon.close()
        threading.Thread(target=exit_when_abandoned, daemon=True).start()
        prepare()

    def exit_when_abandoned() -> None:
        abandoned.poll(None)  # returns once the parent's end is closed
        os._exit(1)

    with abandoned, abandon, ProcessPoolExecutor(processes, context, start_worker) as pool:
        try:
            yield pool
        except BaseException:
            abandon.close()
            raise
