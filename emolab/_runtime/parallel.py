"""Run tasks on local cores or on a Dask cluster."""

import functools
import mmap
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from emolab._runtime import progress
from emolab._runtime.forking import CAN_FORK, forked_pool
from emolab.errors import UserError, import_extra

POLL_SECONDS = 0.25

_cores: ContextVar[int] = ContextVar("cores", default=1)


@dataclass(frozen=True)
class Workers:
    """`jobs` local processes (None or -1: all cores), or the Dask scheduler at `cluster`."""

    jobs: int | None = None
    cluster: str | None = None
    #: A limit below `jobs`, for processes that each need much memory. They share the cores.
    max_processes: int | None = None

    def __post_init__(self) -> None:
        if self.jobs not in (None, -1) and not (isinstance(self.jobs, int) and self.jobs > 0):
            raise UserError(f"jobs must be a positive whole number, not {self.jobs}.")

    @classmethod
    def of(cls, jobs: int | Workers | None) -> Workers:
        return jobs if isinstance(jobs, Workers) else cls(jobs)

    @property
    def count(self) -> int:
        return self.jobs if self.jobs and self.jobs > 0 else joblib.cpu_count()

    def map[Task, Result](
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Generator[Result]:
        """Yield the results in the order of the tasks. Closing the iterator abandons the rest.

        Every task runs with one BLAS thread, so that no result depends on `jobs`.
        """
        processes = max(1, min(self.count, len(tasks), self.max_processes or self.count))
        if self.cluster and tasks:
            yield from _with_progress(_on_cluster(self.cluster, function, tasks), len(tasks))
        elif processes > 1 and not CAN_FORK:
            run = joblib.Parallel(processes, return_as="generator")
            calls = (joblib.delayed(_on_one_thread)(task, function) for task in tasks)
            with _explain_dead_worker():
                yield from _with_progress(run(calls), len(tasks))
        else:
            with on_cores(self.count // processes):
                if processes > 1:
                    yield from _on_forks(processes, function, tasks)
                else:
                    yield from map(function, progress.tracked(tasks))


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Give `on_threads` `count` threads, and BLAS one, so that sums have a fixed order."""
    before = _cores.get()
    _cores.set(count)
    try:
        with threadpool_limits(1):
            yield
    finally:
        _cores.set(before)


def granted_workers() -> Workers:
    """The cores that `on_cores` has granted, for work that needs processes and not threads."""
    return Workers(_cores.get())


def on_threads[Task, Result](
    function: Callable[[Task], Result], tasks: Sequence[Task]
) -> Iterator[Result]:
    """Yield the results in the order of the tasks, using the cores that `on_cores` has granted."""
    if min(_cores.get(), len(tasks)) < 2:
        yield from map(function, progress.tracked(tasks))
        return
    with ThreadPoolExecutor(_cores.get()) as pool:
        yield from _with_progress(pool.map(function, tasks), len(tasks))


@contextmanager
def _explain_dead_worker() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise UserError(
            "A worker process died. If it ran out of memory, use fewer jobs."
        ) from error


def _with_progress[Result](results: Iterator[Result], count: int) -> Iterator[Result]:
    for done, result in enumerate(results, 1):
        progress.advance(done / count)
        yield result


def _on_one_thread[Task, Result](task: Task, function: Callable[[Task], Result]) -> Result:
    with threadpool_limits(1):
        return function(task)


def _on_cluster(address: str, function: Callable, tasks: Sequence) -> Iterator:
    distributed = import_extra("distributed", extra="dask")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        shared = client.scatter(function, hash=False)
        for future in client.map(_on_one_thread, tasks, function=shared, pure=False):
            yield future.result()


# A fork inherits the function with its data, the imports, the compiled kernels and any loaded
# model. A fresh interpreter takes longer to start than most tasks take to run.
_inherited: Callable[[Any], Any]


def _on_forks(processes: int, function: Callable, tasks: Sequence) -> Iterator:
    # The completed fraction of each task, in memory that the workers share.
    fractions = np.frombuffer(mmap.mmap(-1, 8 * len(tasks)))

    def call(number: int) -> Any:
        with progress.reporting_to(functools.partial(fractions.put, number)), progress.part(0, 1):
            return function(tasks[number])

    def inherit() -> None:
        global _inherited
        _inherited = call

    with _explain_dead_worker(), forked_pool(processes, inherit) as pool:
        futures = [pool.submit(_call_inherited, number) for number in range(len(tasks))][::-1]
        while futures:
            pool.collect(0 if futures[-1].done() else POLL_SECONDS)
            progress.advance(fractions.mean())
            if futures[-1].done():
                yield futures.pop().result()


def _call_inherited(number: int) -> Any:
    return _inherited(number)
