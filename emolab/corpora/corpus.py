"""The one table that every corpus becomes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from emolab._runtime import large
from emolab.errors import UserError

COLUMNS = ("file", "start", "end", "speaker", "label", "fold")


@dataclass(frozen=True)
class Vote:
    """How votes become a label."""

    #: False where the corpus has its own labels, which the votes only describe.
    decides: bool = False
    #: The classes that win a tie, the strongest first. Other ties have no label.
    ties: tuple[str, ...] = ()
    min_agreement: float = 0.0
    soft_labels: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.min_agreement, Real) or not 0 <= self.min_agreement <= 1:
            raise UserError("dataset.min_agreement is a share of the votes, such as 0.6.")
        if not isinstance(self.soft_labels, bool):
            raise UserError("dataset.soft_labels is true or false.")


Scale = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Corpus:
    """A row per utterance, with what the user should be told about it.

    `load_corpus` gives a checked one. A loader may return its own, which is then checked.

    Parameters
    ----------
    name : str
        The dataset's name.
    table : DataFrame
        Once checked, it has a RangeIndex and the columns

        - `file`: an absolute path, or any id when the corpus brings its own `features`;
        - `start`, `end`: seconds; both NaN for the whole file, `end` alone for the rest of it;
        - `speaker`: "" on every row when the corpus names none;
        - `label`: with `targets`, "" where a row has no class;
        - `fold`: "" on every row, or train/dev/test, or the names of test folds;

        and then any others, as text. Only these are float64, with NaN where blank: each of
        `targets`, and with soft labels `share_<class>`.
    features : DataFrame, optional
        Ready-made features, row for row: float64, or float32 if large.
    synthetic : bool
        Whether the audio is not real speech, which reports then say.
    notes : tuple of str
        What was left out, merged or assumed.
    targets : tuple of str
        The columns of ratings to predict; empty for classes.
    scales : mapping of str to pair of floats
        The lowest and highest possible rating, of the targets for which they were stated.
    judgements : DataFrame, optional
        A row for what one rater said of one utterance: `item`, `rater`, and `label` ("" for none)
        and/or targets. The table then has `item` too. Utterances and classes that were left out
        keep their judgements, as agreement without the disputed ones would flatter.
    vote : Vote
        How votes become a label.

    Examples
    --------
    >>> corpus = emolab.load_corpus("demo")
    >>> list(corpus.table.columns)
    ['file', 'start', 'end', 'speaker', 'label', 'fold', 'sex']
    >>> len(corpus.take(corpus.table["speaker"] == "f1").table)
    20
    """

    name: str
    table: pd.DataFrame
    features: pd.DataFrame | None = None
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    scales: Mapping[str, Scale] = field(default_factory=dict)
    judgements: pd.DataFrame | None = None
    vote: Vote = field(default_factory=Vote)

    def take(self, rows: ArrayLike) -> Self:
        """Some of the rows, numbered from 0 again.

        Parameters
        ----------
        rows : array of bool
            True for each row to keep.

        Returns
        -------
        Corpus
        """
        mask = np.asarray(rows, dtype=bool)
        features = None if self.features is None else large.take(self.features, mask)
        return replace(self, table=self.table[mask].reset_index(drop=True), features=features)

    def with_notes(self, *notes: str) -> Self:
        """A copy with further notes.

        Parameters
        ----------
        *notes : str
            Sentences for the user.

        Returns
        -------
        Corpus
        """
        return replace(self, notes=(*self.notes, *notes))
