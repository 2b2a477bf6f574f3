"""Nominal columns: whole-number codes from 0, with NaN for a missing value."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from emolab.errors import UserError

MISSING = -1
_HIGHEST_CODE = np.iinfo(np.int16).max - 1
# Short columns are converted together, up to this many cells, to save the overhead per call.
_BLOCK_CELLS = 2**15


def discrete_mask(discrete: ArrayLike, n_features: int) -> np.ndarray:
    """Which columns are nominal, from an estimator's `discrete` parameter."""
    mask = np.asarray(discrete)
    if mask.dtype != bool or mask.shape not in {(), (n_features,)}:
        raise UserError(
            f"discrete must be true, false, or one of these for each of the {n_features} columns."
        )
    return np.full(n_features, mask)


def as_codes(values: np.ndarray) -> np.ndarray:
    """Float codes as int16, with MISSING for NaN."""
    present = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        codes = np.where(present, values, MISSING).astype(np.int16)
    if (((codes != values) | (codes < 0) | (codes > _HIGHEST_CODE)) & present).any():
        raise UserError(
            f"A discrete column must hold whole numbers from 0 to {_HIGHEST_CODE}. "
            "Discretise the features first, or set discrete to false."
        )
    return codes


@dataclass(frozen=True)
class Nominal:
    """A table of nominal columns. Their levels are numbered consecutively, column after column."""

    codes: np.ndarray  # (columns, rows), int16
    sizes: np.ndarray  # (columns,): the number of levels, at least 1

    @classmethod
    def of(cls, columns: Iterable[np.ndarray], rows: int, min_size: ArrayLike = 1) -> Self:
        """Build the table from one array of float codes per column."""
        width = 1 + _BLOCK_CELLS // max(rows, 1)
        blocks = itertools.batched(columns, width, strict=False)
        converted = itertools.chain.from_iterable(as_codes(np.array(block)) for block in blocks)
        codes: np.ndarray = np.fromiter(converted, dtype=np.dtype((np.int16, (rows,))))
        return cls(codes, np.maximum(codes.max(axis=1, initial=0) + 1, min_size).astype(np.intp))

    @property
    def starts(self) -> np.ndarray:
        """The number of each column's first level."""
        return np.cumsum(self.sizes) - self.sizes

    def class_counts(self, labels: np.ndarray) -> np.ndarray:
        """Count the rows of each level and class number; shape (levels, classes)."""
        n_classes = labels.max() + 1
        counts = np.empty((self.sizes.sum(), n_classes))
        for codes, start, size in zip(self.codes, self.starts, self.sizes, strict=True):
            cells = (codes.astype(np.intp) - MISSING) * n_classes + labels
            missing_first = np.bincount(cells, minlength=(size + 1) * n_classes)
            counts[start : start + size] = missing_first[n_classes:].reshape(size, n_classes)
        return counts
