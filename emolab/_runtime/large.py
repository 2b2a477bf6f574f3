"""Large tables, which are stored as float32 in temporary files and processed in blocks of rows.

Such a table is still an ordinary array. Forked workers share its pages, and its file is deleted
with the last reference to it.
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

#: A table with more values than this is large.
MAX_SMALL_SIZE = 2**23
MIN_BLOCKS = 64
#: The minimum and maximum number of values in a block.
BLOCK_SIZES = (2**18, 2**24)
SAMPLED_COLUMNS = 128

_mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


def is_large(shape: Sequence[int]) -> bool:
    return shape[0] * shape[1] > MAX_SMALL_SIZE


def empty(shape: tuple[int, int], dtype: DTypeLike | None = None) -> np.ndarray:
    """Allocate a table. The default `dtype` is float64, or float32 if the table is large."""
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
    """Release the memory pages of all large tables. Their content stays in the files."""
    for mapping in list(_mappings) if hasattr(mmap, "MADV_DONTNEED") else ():
        mapping.madvise(mmap.MADV_DONTNEED)


def row_slices(shape: Sequence[int], rows: int | None = None) -> list[slice]:
    """Split a table, or its first `rows` rows, into blocks. A small table is a single block."""
    rows = shape[0] if rows is None else rows
    size = np.clip(shape[0] * shape[1] // MIN_BLOCKS, *BLOCK_SIZES)
    step = max(1, int(size) // shape[1] if is_large(shape) else rows)
    return [slice(first, min(first + step, rows)) for first in range(0, max(rows, 1), step)]


def by_rows(shape: Sequence[int]) -> Iterator[slice]:
    """Iterate over `row_slices`, reporting progress and keeping only one block in memory."""
    for rows in tracked(row_slices(shape)):
        yield rows
        release()


def blocks_of(table: pd.DataFrame) -> Iterator[np.ndarray]:
    return (table.iloc[rows].to_numpy() for rows in by_rows(table.shape))


def take(
    table: pd.DataFrame, rows: ArrayLike | None = None, columns: ArrayLike | None = None
) -> pd.DataFrame:
    """Select numeric rows and columns by mask or position, as one array with an index from 0.

    Adjacent columns of a table that is already on disk are not copied.
    """
    row_numbers, column_numbers = (
        np.arange(size) if chosen is None else np.arange(size)[np.asarray(chosen)]
        for size, chosen in zip(table.shape, (rows, columns), strict=True)
    )
    names = table.columns[column_numbers]
    if len(column_numbers) and (np.diff(column_numbers) == 1).all():
        table, column_numbers = (
            table.iloc[:, column_numbers[0] : column_numbers[-1] + 1],
            column_numbers - column_numbers[0],
        )
        if np.array_equal(row_numbers, np.arange(len(table))) and _is_on_disk(table):
            return table.reset_index(drop=True)
    values = empty((len(row_numbers), len(column_numbers)))
    for block in by_rows((len(row_numbers), table.shape[1])):
        values[block] = _floats(
            table.iloc[row_numbers[block]].iloc[:, column_numbers], values.dtype
        )
    return pd.DataFrame(values, columns=names, copy=False)


def vstack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate the rows of tables, with the columns of the first table."""
    names, first = tables[0].columns, 0
    values = empty((sum(map(len, tables)), len(names)))
    for table in tracked(tables):
        destination = values[first : (first := first + len(table))]
        for rows in by_rows(table.shape):
            destination[rows] = _floats(table.iloc[rows][names], values.dtype)
    return pd.DataFrame(values, columns=names, copy=False)


def hstack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return take(pd.concat(tables, axis=1))


def sample_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Keep enough columns of a large table to distinguish most rows, and all of a small one."""
    step = -(-table.shape[1] // SAMPLED_COLUMNS)
    return take(table, columns=range(0, table.shape[1], step)) if is_large(table.shape) else table


def _floats(table: pd.DataFrame, dtype: np.dtype) -> np.ndarray:
    with np.errstate(over="ignore"):  # an overflow becomes infinite, which counts as missing
        return table.to_numpy(dtype, na_value=np.nan)


def _is_on_disk(table: pd.DataFrame) -> bool:
    """Whether the table is a single mapped array. If it is not, pandas returns a copy of a row."""
    row = table.iloc[:1].to_numpy()
    return any(np.may_share_memory(row, np.frombuffer(m, np.uint8)) for m in _mappings)
