"""The memory that fitting a recipe takes, and so how many folds can be fitted at a time."""

import dataclasses

from emolab._runtime import capacity, large
from emolab._runtime.parallel import Workers
from emolab.blocks import BYTES_IN_MEMORY
from emolab.evaluation.pipeline.learner import PipelineLearner
from emolab.evaluation.pipeline.steps import takes_blocks
from emolab.learn.tags import abilities

#: A linear model's scores, for five inner folds of about eight classes, in several versions.
BYTES_PER_ROW = 2000
#: Folds that work from blocks take no more than this together, or than the table itself.
LEAST_ALLOWANCE = 2**28
#: Of the memory; the rest is for the processes themselves and the system.
USABLE = 0.8
REMEDY = (
    "ridge, svm and logistic work from the disk, with selector=none or sffs, normalization=global "
    "and no discretization or balancing. Otherwise use fewer features, rows or altered copies."
)


def limit_workers(workers: Workers, recipe: PipelineLearner, rows: int, width: int) -> Workers:
    """`workers`, held to as many processes as there is room for. Refused if there is none.

    `rows` counts the altered copies too.
    """
    if workers.cluster or not large.is_large((rows, width)):
        return workers
    needed, step = _peak(recipe, rows, width)
    work = f"{step or 'Fitting'} on {rows:,} × {width:,} features"
    capacity.require_memory(needed, work, REMEDY if step else "Use fewer features.")
    # For the table while it is not yet made, and then for the copy that a linear model works on.
    capacity.scratch_folder(4 * rows * width)
    room = USABLE * capacity.memory()
    room = room if step else min(room, max(4 * rows * width, LEAST_ALLOWANCE))
    most = int(room // needed)
    if not step:  # each linear model has its copy on the disk, where the table may be yet to come
        most = min(most, capacity.scratch_room() // (4 * rows * width) - 1)
    return dataclasses.replace(workers, max_processes=max(1, most))


def holding_whole(workers: Workers, values: int) -> Workers:
    """`workers`, held to as many processes as can each work on so many values in memory."""
    most = max(1, int(USABLE * capacity.memory() // (BYTES_IN_MEMORY * values)))
    return dataclasses.replace(workers, max_processes=min(most, workers.max_processes or most))


def holding_test_rows(workers: Workers, rows: int, width: int, work: str) -> Workers:
    """The same for `work` on so many test rows at once. Refused if no process has the room."""
    if workers.cluster or not large.is_large((rows, width)):
        return workers
    capacity.require_memory(
        BYTES_IN_MEMORY * rows * width,
        f"{work} on {rows:,} × {width:,} test features",
        "Use fewer features, or a protocol with smaller test folds.",
    )
    return holding_whole(workers, rows * width)


def _peak(recipe: PipelineLearner, rows: int, width: int) -> tuple[int, str]:
    """Bytes, and the step that needs them to hold its rows whole, if one does."""
    if recipe.per_speaker:
        return BYTES_IN_MEMORY * rows * width, "normalization=speaker"
    peaks = []
    for name, step in recipe.steps():
        if not takes_blocks(name, step):
            peaks.append((BYTES_IN_MEMORY * rows * width, type(step).__name__))
            break
        if abilities(step).ranks_subsets:
            sampled = min(rows, step.max_rows or rows)
            peaks.append((BYTES_IN_MEMORY * sampled * width, type(step).__name__))
            width = min(width, step.n_features)
    else:
        peaks.append((4 * min(rows, width) ** 2 + BYTES_PER_ROW * rows, ""))
    return max(peaks)
