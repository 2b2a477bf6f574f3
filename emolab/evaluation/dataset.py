"""The data that learners receive: a corpus, its features, and inputs that are read on demand."""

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

#: Inner folds hold out whole corpora only if each corpus has at least this many rows.
MIN_CORPUS_ROWS = 100


class CorpusLike(Protocol):
    """The part of `Corpus` that the evaluation uses."""

    @property
    def table(self) -> pd.DataFrame: ...

    @property
    def targets(self) -> tuple[str, ...]: ...

    @property
    def synthetic(self) -> bool: ...

    @property
    def why_unlabelled(self) -> str: ...

    def take(self, rows: ArrayLike) -> Self: ...


def check_labelled(corpus: CorpusLike) -> None:
    if corpus.why_unlabelled:
        raise UserError(f"Scoring and training need labels. {corpus.why_unlabelled}")


def make_task(corpus: CorpusLike, metric: str | None = None) -> Task:
    check_labelled(corpus)
    if corpus.targets:
        return Ratings(corpus.targets).with_metric(metric)
    return Classes(tuple(sorted(corpus.table["label"].unique()))).with_metric(metric)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A corpus and its feature `values`: one row per utterance, NaN where a feature is undefined.

    An augmented copy is stored under the row of its source and is not a row itself. Splitters,
    confidence intervals and speaker statistics therefore see only the sources, and no copy can leak
    into another fold.
    """

    corpus: CorpusLike
    values: pd.DataFrame
    #: An id for each row, which is equal for rows with the same audio.
    identities: np.ndarray
    _: KW_ONLY
    #: Tables like `values`: one per augmented copy (training) and per condition (testing).
    copies: tuple[pd.DataFrame, ...] = ()
    conditions: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    #: The key of the primary metric; None is the task's default.
    metric: str | None = None

    @property
    def table(self) -> pd.DataFrame:
        return self.corpus.table

    @cached_property
    def task(self) -> Task:
        return make_task(self.corpus, self.metric)

    @cached_property
    def speaker_ids(self) -> pd.Series:
        """Each row's speaker. Speakers who share audio across corpora get the same id."""
        return linked_speakers(self.table, self.identities)

    def take(self, rows: np.ndarray | pd.Series) -> Self:
        """A new dataset with the rows where the boolean mask is true."""
        mask = np.asarray(rows, dtype=bool)
        take_rows = partial(large.take, rows=mask)
        return dataclasses.replace(
            self,
            corpus=self.corpus.take(mask),
            values=take_rows(self.values),
            copies=tuple(map(take_rows, self.copies)),
            conditions={name: take_rows(values) for name, values in self.conditions.items()},
            identities=self.identities[mask],
        )

    def subset(self, rows: np.ndarray | None = None) -> Subset:
        """A view of these row numbers, or of all rows, for a learner. Nothing is copied."""
        return Subset(self, np.arange(len(self.table)) if rows is None else rows)

    def variant(self, key: int | str) -> Self:
        """This dataset with the values of an augmented copy (by number) or condition (by name)."""
        values = self.copies[key] if isinstance(key, int) else self.conditions[key]
        return dataclasses.replace(self, values=values)

    def read(self, kind: str, rows: np.ndarray) -> Iterator[Any]:
        """Yield the `audio`, `frames` or `text` of each of these rows."""
        raise UserError(f"This dataset has no {kind}.")


@dataclass(frozen=True, eq=False)
class Subset:
    """Some rows of a dataset, as passed to `Learner.fit` and `Predictor.predict`.

    Each input is read on demand, in the order of `table`.

    Attributes
    ----------
    table : DataFrame
        These rows of the corpus.
    speakers : array of str
        Each row's speaker.
    task : Task
        Its `names` are the classes or the ratings. `task.truth(table)` has a column for each.
    dataset, rows : Features, array of int
        The whole dataset, and the positions of these rows in it.
    replaced : array, optional
        Features that replace those of the dataset, as in permutation importance.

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
        """The features in blocks of rows, for tables that may not fit in memory."""
        if self.replaced is not None:
            return Blocks.of(self.replaced)
        return Blocks.of(self.dataset.values.to_numpy())[self.rows]

    def audio(self) -> Iterator[np.ndarray]:
        """Each row's samples: mono float32 at 16 kHz."""
        return self.dataset.read("audio", self.rows)

    def frames(self) -> Iterator[np.ndarray]:
        """Each row's hidden states from the speech encoder, of shape (layers, frames, width)."""
        return self.dataset.read("frames", self.rows)

    def text(self) -> Iterator[str]:
        """Each row's transcript."""
        return self.dataset.read("text", self.rows)

    def take(self, rows: np.ndarray) -> Subset:
        """Select some of these rows.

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
        """The groups that inner validation folds should hold out: corpora, or else speakers."""
        if "corpus" in self.table:
            corpora = self.table["corpus"]
            if corpora.nunique() > 1 and corpora.value_counts().min() >= MIN_CORPUS_ROWS:
                return corpora.to_numpy(dtype=str)
        if self.dataset.copies and len(set(self.speakers)) < 2:
            return self.rows.astype(str)  # keeps each source together with its copies
        return self.speakers

    def augmented(self) -> list[Subset]:
        """One subset per augmented copy: the same rows, with every input altered."""
        copies = range(len(self.dataset.copies))
        return [self.dataset.variant(number).subset(self.rows) for number in copies]
