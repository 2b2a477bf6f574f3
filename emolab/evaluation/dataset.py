"""The one type that rows have from extraction to scoring."""

import dataclasses
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from typing import Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from emolab._runtime import large
from emolab.blocks import Blocks
from emolab.evaluation.shared_audio import linked_speakers
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.ratings import Ratings
from emolab.evaluation.tasks.task import Task


class CorpusLike(Protocol):
    """What the core needs of a corpus."""

    @property
    def table(self) -> pd.DataFrame: ...

    @property
    def targets(self) -> tuple[str, ...]: ...

    def take(self, rows: ArrayLike) -> Self: ...


def task_for(corpus: CorpusLike) -> Task:
    if corpus.targets:
        return Ratings(corpus.targets)
    return Classes(tuple(sorted(corpus.table["label"].unique())))


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """`values` has a row for each row of the corpus, and NaN where a feature is undefined.

    Altered copies lie beside their source's row, not in rows of their own. So splitters, intervals
    and speaker statistics see sources alone, and no copy can cross a fold.
    """

    corpus: CorpusLike
    values: pd.DataFrame
    #: Equal for rows with the same audio.
    identities: np.ndarray
    _: KW_ONLY
    #: Like `values`, of the altered copies that are trained on, and of those that are tested.
    copies: tuple[pd.DataFrame, ...] = ()
    conditions: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def table(self) -> pd.DataFrame:
        return self.corpus.table

    @cached_property
    def task(self) -> Task:
        return task_for(self.corpus)

    @cached_property
    def voices(self) -> pd.Series:
        """The speakers, under one name where shared audio shows that two corpora have the same."""
        return linked_speakers(self.table, self.identities)

    def take(self, rows: np.ndarray | pd.Series) -> Self:
        """The rows where a boolean mask is true, as a dataset of their own."""
        mask = np.asarray(rows, dtype=bool)

        kept = partial(large.take, rows=mask)
        return dataclasses.replace(
            self,
            corpus=self.corpus.take(mask),
            values=kept(self.values),
            copies=tuple(map(kept, self.copies)),
            conditions={name: kept(values) for name, values in self.conditions.items()},
            identities=self.identities[mask],
        )

    def subset(self, rows: np.ndarray | None = None) -> Subset:
        """Some rows as a learner takes them, without a copy of their features.

        Parameters
        ----------
        rows : array of int, optional
            Row numbers; all by default.

        Returns
        -------
        Part
        """
        return Subset(self, np.arange(len(self.table)) if rows is None else rows)


@dataclass(frozen=True, eq=False)
class Subset:
    """Some rows of a dataset, by number. Their features are only copied when they are asked for."""

    dataset: Dataset
    rows: np.ndarray

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.dataset.table.iloc[self.rows]

    @cached_property
    def speakers(self) -> np.ndarray:
        return self.dataset.voices.iloc[self.rows].to_numpy(dtype=str)

    def blocks(self, values: pd.DataFrame | None = None) -> Blocks:
        """These rows of the dataset's features, or of `values` that lie beside them."""
        return Blocks.of((self.dataset.values if values is None else values).to_numpy())[self.rows]

    def matrix(self) -> np.ndarray:
        return np.asarray(self.blocks())
