"""A pool of forked worker processes that starts no thread.

The pools of the standard library run helper threads. A later fork for a second pool would copy any
lock that such a thread holds, and the new worker could deadlock on it.
"""

import ctypes
import gc
import itertools
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NoReturn

from emolab._runtime.interrupts import INTERRUPTS

# Windows has no fork, and macOS's system libraries do not survive one.
CAN_FORK = sys.platform == "linux"
#: Tasks sent ahead for each worker, so that none is idle while the parent handles a result.
TASKS_AHEAD = 8
PR_SET_PDEATHSIG = 1


class WorkerTraceback(Exception):
    """The traceback of an error in a worker, attached as that error's cause."""


class ForkedPool(Executor):
    """An executor that receives results only during `collect` and a future's `result`.

    A pipe has a small buffer, so wait for a large result before submitting a large argument.
    """

    def __init__(self) -> None:
        self._tasks, self._sender = Pipe(duplex=False)
        self._reading = multiprocessing.get_context("fork").Lock()
        #: The process id of each worker, keyed by the pipe that carries its results.
        self._workers: dict[Connection, int] = {}
        self._numbers = itertools.count()
        self._unsent: deque[tuple[Future, Callable, tuple, dict]] = deque()
        self._sent: dict[int, Future] = {}

    def submit(self, function: Callable, /, *args: Any, **kwargs: Any) -> Future:
        self._unsent.append((future := _Future(self), function, args, kwargs))
        with _transferring():
            self._send()
        return future

    def collect(self, timeout: float | None = None) -> None:
        """Wait until some results have arrived, or for `timeout` seconds."""
        ready: Any = wait(list(self._workers), timeout)
        with _transferring():
            for results in ready:
                number, value, trace = results.recv()
                if trace:
                    value.__cause__ = WorkerTraceback(trace)
                    self._sent.pop(number).set_exception(value)
                else:
                    self._sent.pop(number).set_result(value)
            self._send()

    def _send(self) -> None:
        while self._unsent and len(self._sent) < TASKS_AHEAD * len(self._workers):
            future, *call = self._unsent.popleft()
            self._sender.send((number := next(self._numbers), *call))
            self._sent[number] = future

    def start(self, processes: int, prepare: Callable[[], None]) -> None:
        parent = os.getpid()
        _flush()  # otherwise each worker would print the buffered text again
        for _ in range(processes):
            results, reply = Pipe(duplex=False)
            with reply, _signals_deferred():
                if not (pid := os.fork()):
                    self._work(parent, prepare, reply)
                self._workers[results] = pid
        self._tasks.close()

    def _work(self, parent: int, prepare: Callable[[], None], reply: Connection) -> NoReturn:
        try:
            # Ctrl-C reaches the whole process group, but only the parent knows what to clean up.
            for number in INTERRUPTS:
                signal.signal(number, signal.SIG_IGN)
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
            # Freeing an inherited object that owns threads would wait for them forever.
            gc.freeze()
            prepare()
            while os.getppid() == parent:
                with self._reading:
                    number, function, args, kwargs = self._tasks.recv()
                try:
                    outcome = number, function(*args, **kwargs), ""
                except BaseException as error:
                    outcome = number, error, traceback.format_exc()
                _flush()
                try:
                    reply.send(outcome)
                except Exception as error:  # the outcome cannot be pickled
                    reply.send((number, error, outcome[2] + traceback.format_exc()))
        finally:
            os._exit(1)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Kill the workers immediately. Unfinished tasks are dropped."""
        with _signals_deferred():
            for pid in self._workers.values():
                os.kill(pid, signal.SIGKILL)
            while self._workers:
                results, pid = self._workers.popitem()
                results.close()
                with suppress(ChildProcessError):  # the program ignores SIGCHLD
                    os.waitpid(pid, 0)
            self._sender.close()


class _Future(Future):
    def __init__(self, pool: ForkedPool) -> None:
        super().__init__()
        self._pool = pool

    def result(self, timeout: float | None = None) -> Any:
        while not self.done():
            self._pool.collect()
        return super().result()


@contextmanager
def forked_pool(processes: int, prepare: Callable[[], None] = lambda: None) -> Iterator[ForkedPool]:
    """Start workers that each run `prepare`. They end with the block, or when the parent dies."""
    with ForkedPool() as pool:
        pool.start(processes, prepare)
        yield pool


@contextmanager
def _transferring() -> Iterator[None]:
    """Defer interrupts, so that no half message stays in a pipe: it is needed to close the run."""
    try:
        with _signals_deferred():
            yield
    except (EOFError, OSError) as error:
        raise BrokenExecutor("A worker process died.") from error


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):  # absent or closed
            stream.flush()


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """Postpone interrupts. A fork needs this too: Python drops a KeyboardInterrupt in its hooks."""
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
