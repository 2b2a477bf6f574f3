"""A large table is float32, lies in a temporary file, and is worked on a block of rows at a time.

It is an ordinary array all the same. Forked workers share its pages, and the file goes with the
last reference to it.
"""

import mmap
import tempfile
import weakref
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike

from emolab._runtime.capacity import reserve, scratch_folder
from emolab._runtime.progress import tracked

#: With more values than this, a table is large.
MAX_SMALL_SIZE = 2**23
FEWEST_BLOCKS = 64
#: The fewest and the most values in a block.
BLOCK_SIZES = (2**18, 2**24)
SAMPLED_COLUMNS = 128

_mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


def is_large(shape: Sequence[int]) -> bool:
    return shape[0] * shape[1] > MAX_SMALL_SIZE


def empty(shape: tuple[int, int], dtype: DTypeLike | None = None) -> np.ndarray:
    """A table to be filled. Without `dtype` it is float64, or float32 if it is large."""
    if not is_large(shape):
        return np.empty(shape, dtype or np.float64)
    dtype = np.dtype(dtype or np.float32)
    size = shape[0] * shape[1] * dtype.itemsize
    with tempfile.TemporaryFile(dir=scratch_folder(size)) as file:
        reserve(file, size)
        mapping = mmap.mmap(file.fileno(), size)
    _mappings.add(mapping)
    return np.ndarray(shape, dtype, mapping)


def release() -> None:
    """Hand back the pages that have been touched. Their content stays in the files."""
    for mapping in list(_mappings) if hasattr(mmap, "MADV_DONTNEED") else ():
        mapping.madvise(mmap.MADV_DONTNEED)


def row_slices(shape: Sequence[int], rows: int | None = None) -> list[slice]:
    """The blocks of a table, or of so many of its `rows`. A small table is a single block."""
    rows = shape[0] if rows is None else rows
    size = np.clip(shape[0] * shape[1] // FEWEST_BLOCKS, *BLOCK_SIZES)
    step = max(1, int(size) // shape[1] if is_large(shape) else rows)
    return [slice(first, min(first + step, rows)) for first in range(0, max(rows, 1), step)]


def by_rows(shape: Sequence[int]) -> Iterator[slice]:
    """`row_slices`, with progress, and with no more than a block in memory."""
    for rows in tracked(row_slices(shape)):
        yield rows
        release()


def blocks_of(table: pd.DataFrame) -> Iterator[np.ndarray]:
    return (table.iloc[rows].to_numpy() for rows in by_rows(table.shape))


def take(
    table: pd.DataFrame, rows: ArrayLike | None = None, columns: ArrayLike | None = None
) -> pd.DataFrame:
    """Rows and columns of numbers, by mask or by position, as one array with rows from 0.

    Neighbouring columns of a table that is on disk already are not copied.
    """
    down, across = (
        np.arange(size) if chosen is None else np.arange(size)[np.asarray(chosen)]
        for size, chosen in zip(table.shape, (rows, columns), strict=True)
    )
    names = table.columns[across]
    if len(across) and (np.diff(across) == 1).all():
        table, across = table.iloc[:, across[0] : across[-1] + 1], across - across[0]
        if np.array_equal(down, np.arange(len(table))) and _is_on_disk(table):
            return table.reset_index(drop=True)
    values = empty((len(down), len(across)))
    for block in by_rows((len(down), table.shape[1])):
        values[block] = _floats(table.iloc[down[block]].iloc[:, across], values.dtype)
    return pd.DataFrame(values, columns=names, copy=False)


def vstack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One below the other, in the columns of the first."""
    names, first = tables[0].columns, 0
    values = empty((sum(map(len, tables)), len(names)))
    for table in tracked(tables):
        own = values[first : (first := first + len(table))]
        for rows in by_rows(table.shape):
            own[rows] = _floats(table.iloc[rows][names], values.dtype)
    return pd.DataFrame(values, columns=names, copy=False)


def hstack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return take(pd.concat(tables, axis=1))


def sample_columns(table: pd.DataFrame) -> pd.DataFrame:
    """The table, or of a large one as many columns as usually tell its rows apart."""
    step = -(-table.shape[1] // SAMPLED_COLUMNS)
    return take(table, columns=range(0, table.shape[1], step)) if is_large(table.shape) else table


def _floats(table: pd.DataFrame, dtype: np.dtype) -> np.ndarray:
    with np.errstate(over="ignore"):  # what float32 cannot hold is infinite, and so missing
        return table.to_numpy(dtype, na_value=np.nan)


def _is_on_disk(table: pd.DataFrame) -> bool:
    """As one array: otherwise pandas would give a copy of the row."""
    row = table.iloc[:1].to_numpy()
    return any(np.may_share_memory(row, np.frombuffer(m, np.uint8)) for m in _mappings)
