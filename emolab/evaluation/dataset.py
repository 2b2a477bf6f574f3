"""The rows that learners are given: a corpus, its features, and inputs that are read on demand."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from emolab._runtime import large
from emolab.blocks import Blocks
from emolab.errors import UserError
from emolab.evaluation.shared_audio import linked_speakers
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.ratings import Ratings
from emolab.evaluation.tasks.task import Task

#: A smaller corpus is too little for an inner fold.
MIN_CORPUS_ROWS = 100


class CorpusLike(Protocol):
    """What the evaluation needs of a corpus."""

    @property
    def table(self) -> pd.DataFrame: ...

    @property
    def targets(self) -> tuple[str, ...]: ...

    @property
    def synthetic(self) -> bool: ...

    def take(self, rows: ArrayLike) -> Self: ...


def make_task(corpus: CorpusLike) -> Task:
    if corpus.targets:
        return Ratings(corpus.targets)
    return Classes(tuple(sorted(corpus.table["label"].unique())))


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """`values` has a row for each row of the corpus, and NaN where a feature is undefined.

    An augmented copy belongs to its source's row, and has no row of its own. So splitters,
    intervals and speaker statistics see only sources, and no copy can cross a fold.
    """

    corpus: CorpusLike
    values: pd.DataFrame
    #: Equal for rows with the same audio.
    identities: np.ndarray
    _: KW_ONLY
    #: Like `values`: of the augmented copies for training, and of the conditions for testing.
    copies: tuple[pd.DataFrame, ...] = ()
    conditions: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def table(self) -> pd.DataFrame:
        return self.corpus.table

    @cached_property
    def task(self) -> Task:
        return make_task(self.corpus)

    @cached_property
    def speaker_ids(self) -> pd.Series:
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
        """The rows with these numbers, or all, as a learner takes them. Nothing is copied."""
        return Subset(self, np.arange(len(self.table)) if rows is None else rows)

    def variant(self, key: int | str) -> Self:
        """The same rows as the augmented copy of that number, or in the condition of that name."""
        values = self.copies[key] if isinstance(key, int) else self.conditions[key]
        return dataclasses.replace(self, values=values)

    def read(self, kind: str, rows: np.ndarray) -> Iterator[Any]:
        """The `audio`, `frames` or `text` of each of these rows."""
        raise UserError(f"This dataset has no {kind}.")


@dataclass(frozen=True, eq=False)
class Subset:
    """Some rows of a dataset: what a learner is fitted on, and what a predictor predicts.

    Each input is read only when it is asked for, and comes in the order of `table`.

    Attributes
    ----------
    table : DataFrame
        These rows of the corpus.
    speakers : array of str
        Each row's speaker.
    task : Task
        Its `names` are the classes or the ratings. `task.truth(table)` has a column for each.
    dataset, rows : Features, array of int
        All the data, and the numbers of these rows in it.
    replaced : array, optional
        Features that take the place of the dataset's, as in permutation importance.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> rows = features.subset([0, 1])
    >>> len(rows.features()), next(rows.audio()).dtype.name
    (2, 'float32')
    """

    dataset: Dataset
    rows: np.ndarray
    replaced: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def task(self) -> Task:
        return self.dataset.task

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.dataset.table.iloc[self.rows]

    @cached_property
    def speakers(self) -> np.ndarray:
        return self.dataset.speaker_ids.iloc[self.rows].to_numpy(dtype=str)

    def features(self) -> np.ndarray:
        """A float64 array of shape (rows, features), with NaN where a feature is undefined."""
        return np.asarray(self.blocks())

    def blocks(self) -> Blocks:
        """The features, a block of rows at a time, for tables that may not fit in memory."""
        if self.replaced is not None:
            return Blocks.of(self.replaced)
        return Blocks.of(self.dataset.values.to_numpy())[self.rows]

    def audio(self) -> Iterator[np.ndarray]:
        """Each row's samples: mono float32 at 16 kHz."""
        return self.dataset.read("audio", self.rows)

    def frames(self) -> Iterator[np.ndarray]:
        """Each row's hidden states in the features' encoder, of shape (layers, frames, width)."""
        return self.dataset.read("frames", self.rows)

    def text(self) -> Iterator[str]:
        """Each row's transcript."""
        return self.dataset.read("text", self.rows)

    def take(self, rows: np.ndarray) -> Subset:
        """Some of these rows.

        Parameters
        ----------
        rows : array of bool or int
            A mask, or positions within these rows.

        Returns
        -------
        Subset
        """
        return Subset(self.dataset, self.rows[rows])

    def inner_groups(self) -> np.ndarray:
        """What validation folds within these rows should hold out: corpora, or else speakers."""
        if "corpus" in self.table:
            corpora = self.table["corpus"]
            if corpora.nunique() > 1 and corpora.value_counts().min() >= MIN_CORPUS_ROWS:
                return corpora.to_numpy(dtype=str)
        if self.dataset.copies and len(set(self.speakers)) < 2:
            return self.rows.astype(str)  # each source with its copies
        return self.speakers

    def augmented(self) -> list[Subset]:
        """These rows once for each copy that `augmentation` makes, with all inputs altered."""
        copies = range(len(self.dataset.copies))
        return [self.dataset.variant(number).subset(self.rows) for number in copies]
