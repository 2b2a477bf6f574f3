"""One way to spread tasks over local cores or a Dask cluster."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from emolab.errors import UserError, import_extra
from emolab.forking import CAN_FORK, forked_pool

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """`jobs` local processes (None or -1: all cores), or the Dask scheduler at `cluster`."""

    jobs: int | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.jobs not in (None, -1) and not (isinstance(self.jobs, int) and self.jobs > 0):
            raise UserError(f"jobs must be a positive whole number, not {self.jobs}.")

    @classmethod
    def of(cls, jobs: "int | Workers | None") -> "Workers":
        return jobs if isinstance(jobs, Workers) else cls(jobs)

    @property
    def count(self) -> int:
        return self.jobs if self.jobs and self.jobs > 0 else joblib.cpu_count()

    def map(
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Generator[Result, None, None]:
        """Results in the tasks' order. Closing the iterator abandons the remaining tasks.

        Every task runs with one BLAS thread, so that no result depends on `jobs`.
        """
        processes = min(self.count, len(tasks))
        if self.cluster and tasks:
            yield from _on_cluster(self.cluster, function, tasks)
        elif processes > 1 and CAN_FORK:
            yield from _on_forks(processes, function, tasks)
        elif processes > 1:
            run = joblib.Parallel(processes, return_as="generator")
            yield from run(joblib.delayed(_on_one_thread)(task, function) for task in tasks)
        else:
            with threadpool_limits(1):
                yield from map(function, tasks)


def _on_one_thread(task: Task, function: Callable[[Task], Result]) -> Result:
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
    def inherit() -> None:
        global _inherited
        _inherited = function

    with threadpool_limits(1), forked_pool(processes, inherit) as pool:
        futures = [pool.submit(_call_inherited, task) for task in tasks][::-1]
        try:
            while futures:
                yield futures.pop().result()
        except BrokenProcessPool as error:
            raise UserError(
                "A worker process died. If it ran out of memory, use fewer jobs."
            ) from error


def _call_inherited(task: Any) -> Any:
    return _inherited(task)
