"""Limit the number of processes that work on a large feature table to what memory allows."""

import dataclasses

from emolab._runtime import capacity, large
from emolab._runtime.parallel import Workers
from emolab.blocks import BYTES_IN_MEMORY

#: The fraction of the memory that tables may use. The rest is for the processes and the system.
USABLE_MEMORY = 0.8


def limit_processes(workers: Workers, processes: int) -> Workers:
    limit = max(1, min(processes, workers.max_processes or processes))
    return dataclasses.replace(workers, max_processes=limit)


def limit_workers_for_bytes(workers: Workers, size: float) -> Workers:
    """Limit the processes so that each can have this many bytes of memory."""
    return limit_processes(workers, int(USABLE_MEMORY * capacity.memory() // size))


def limit_workers_for_values(workers: Workers, values: int) -> Workers:
    """Limit the processes so that each can hold this many values in memory."""
    return limit_workers_for_bytes(workers, BYTES_IN_MEMORY * max(values, 1))


def limit_workers_for_table(
    workers: Workers, rows: int, width: int, work: str, *, of_test_rows: bool = False
) -> Workers:
    """Limit the processes that each load a whole table. Raises `UserError` if not even one can.

    `work` names the step in the error message.
    """
    if workers.cluster or not large.is_large((rows, width)):
        return workers
    fewer_rows = "a protocol with smaller test folds" if of_test_rows else "fewer rows"
    capacity.require_memory(
        BYTES_IN_MEMORY * rows * width,
        f"{work} on {rows:,} × {width:,} {'test ' * of_test_rows}features",
        f"Use fewer features, or {fewer_rows}.",
    )
    return limit_workers_for_values(workers, rows * width)
