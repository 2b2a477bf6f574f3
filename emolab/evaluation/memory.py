"""How many processes can work on a large feature table at a time."""

import dataclasses

from emolab._runtime import capacity, large
from emolab._runtime.parallel import Workers
from emolab.blocks import BYTES_IN_MEMORY

#: The share of the memory that tables may take. The rest is for the processes and the system.
USABLE = 0.8


def limit_processes(workers: Workers, processes: int) -> Workers:
    limit = max(1, min(processes, workers.max_processes or processes))
    return dataclasses.replace(workers, max_processes=limit)


def limit_workers_for_values(workers: Workers, values: int) -> Workers:
    """No more processes than can each hold this many values in memory."""
    return limit_processes(
        workers, int(USABLE * capacity.memory() // (BYTES_IN_MEMORY * max(values, 1)))
    )


def limit_workers_for_table(
    workers: Workers, rows: int, width: int, work: str, *, of_test_rows: bool = False
) -> Workers:
    """The same for `work` on a whole table. It is refused if no process has the room."""
    if workers.cluster or not large.is_large((rows, width)):
        return workers
    fewer_rows = "a protocol with smaller test folds" if of_test_rows else "fewer rows"
    capacity.require_memory(
        BYTES_IN_MEMORY * rows * width,
        f"{work} on {rows:,} × {width:,} {'test ' * of_test_rows}features",
        f"Use fewer features, or {fewer_rows}.",
    )
    return limit_workers_for_values(workers, rows * width)
