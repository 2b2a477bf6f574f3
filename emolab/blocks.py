"""A lazy matrix, whose rows are computed in blocks each time they are needed."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from emolab._runtime import large
from emolab._runtime.capacity import require_memory
from emolab._runtime.parallel import on_threads

#: The memory needed to process one value: about three copies in float64.
BYTES_IN_MEMORY = 24


@dataclass(frozen=True, eq=False)
class Blocks:
    """A matrix that may not fit in memory. `np.asarray` computes the whole of it."""

    shape: tuple[int, int]
    #: Takes row numbers and returns those rows as a new array.
    read: Callable[[np.ndarray], np.ndarray]

    @classmethod
    def of(cls, X: np.ndarray | Blocks) -> Blocks:
        return X if isinstance(X, Blocks) else cls((len(X), X.shape[1]), X.__getitem__)

    @classmethod
    def stacked(cls, layers: Sequence[Blocks]) -> Blocks:
        """Stack matrices of the same shape vertically."""
        height, width = layers[0].shape

        def read(rows: np.ndarray) -> np.ndarray:
            layer, row = np.divmod(rows, height)
            edges = [0, *np.flatnonzero(np.diff(layer)) + 1, len(rows)]
            runs = itertools.pairwise(edges)
            return np.concatenate([layers[layer[a]].read(row[a:b]) for a, b in runs])

        return layers[0] if len(layers) == 1 else cls((height * len(layers), width), read)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        chosen = np.arange(len(self))[rows]
        return type(self)((len(chosen), self.shape[1]), lambda subset: self.read(chosen[subset]))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if not self.is_large:
            return np.ascontiguousarray(self.read(np.arange(len(self))), dtype or np.float64)
        require_memory(
            BYTES_IN_MEMORY * self.shape[0] * self.shape[1],
            f"Processing all {self.shape[0]:,} × {self.shape[1]:,} features at once",
            "Use fewer features or rows.",
        )
        return self.write_to(np.empty(self.shape, dtype or np.float64))

    @property
    def is_large(self) -> bool:
        return large.is_large(self.shape)

    def then(self, transform: Callable[[np.ndarray], np.ndarray]) -> Self:
        """Apply `transform` lazily. It must treat each row independently."""
        shape = (len(self), transform(self.read(np.arange(1))).shape[1])

        def read(rows: np.ndarray) -> np.ndarray:
            # The result may be much narrower than the source, so use the source's block size.
            parts = []
            for block in large.row_slices(self.shape, len(rows)):
                parts.append(transform(self.read(rows[block])))
                large.release()
            return parts[0] if len(parts) == 1 else np.concatenate(parts)

        return type(self)(shape, read)

    def map[T](self, function: Callable[[np.ndarray, slice], T]) -> Iterator[T]:
        """Yield `function(block, rows)` for each block and its slice of rows, in order."""

        def of_block(rows: slice) -> T:
            result = function(self.read(np.arange(rows.start, rows.stop)), rows)
            large.release()
            return result

        return on_threads(of_block, large.row_slices(self.shape))

    def write_to(self, table: np.ndarray) -> np.ndarray:
        list(self.map(lambda block, rows: np.copyto(table[rows], block)))
        return table

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of each column, ignoring missing values; 0 if all are missing."""

        def of_block(block: np.ndarray, _: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            missing = np.isnan(block)
            count = len(block) - np.count_nonzero(missing, axis=0)
            block[missing] = 0
            mean = block.sum(axis=0, dtype=float) / np.maximum(count, 1)
            block -= mean.astype(block.dtype)
            block[missing] = 0
            return count, mean, np.einsum("ij,ij->j", block, block, dtype=float)

        counts, means, squares = map(np.array, zip(*self.map(of_block), strict=True))
        total = np.maximum(counts.sum(axis=0), 1)
        mean = (counts * means).sum(axis=0) / total
        return mean, (squares + counts * (means - mean) ** 2).sum(axis=0) / total
