"""The `Corpus` class: one table with a row per utterance."""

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
    """The rule that turns raters' votes into a label."""

    #: Whether the votes determine the labels. False if the corpus has published labels.
    decides: bool = False
    #: The classes that win a tie, in order of priority. Other ties get no label.
    ties: tuple[str, ...] = ()
    min_agreement: float = 0.0
    soft_labels: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.min_agreement, Real) or not 0 <= self.min_agreement <= 1:
            raise UserError("dataset.min_agreement is a share of the votes, such as 0.6.")
        if not isinstance(self.soft_labels, bool):
            raise UserError("dataset.soft_labels is true or false.")


#: The lowest and the highest possible rating.
Scale = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Corpus:
    """A table with a row per utterance, and notes on how it was loaded.

    `load_corpus` returns a validated corpus. A custom loader may return one too, which is then
    validated.

    Parameters
    ----------
    name : str
        The dataset's name.
    table : DataFrame
        After validation, it has a RangeIndex and the columns

        - `file`: an absolute path, or any id when the corpus has no audio;
        - `start`, `end`: seconds; both NaN for the whole file, `end` alone for the rest of it;
        - `speaker`: "" on every row when the corpus names none; without labels, on any row;
        - `label`: "" in a corpus without labels and, with `targets`, where a row has no class;
        - `fold`: "" on every row, or train/dev/test, or the names of test folds;

        and then any others, such as `transcript`, as text. The exceptions are float64, with NaN
        where blank: each of `targets` and, with soft labels, `share_<class>`.
    features : DataFrame, optional
        Precomputed features, aligned with `table`: float64, or float32 if the table is large.
    synthetic : bool
        Whether the audio is synthetic. Reports then say so.
    notes : tuple of str
        What was left out, merged or assumed.
    targets : tuple of str
        The columns of ratings to predict; empty for classes.
    scales : mapping of str to pair of floats
        The lowest and highest possible rating, of the targets for which they were stated.
    judgements : DataFrame, optional
        Individual annotations, a row per utterance and rater: `item`, `rater`, and `label` (""
        for none) and/or targets. The table then has `item` too. Utterances and classes that were
        left out keep their judgements, or inter-rater agreement would be overestimated.
    vote : Vote
        How votes become a label.
    text_only : bool
        Whether the corpus has transcripts and no audio.
    derived : tuple of str
        The columns that only repeat what other columns say, such as the `transcript` of a
        sentence's code. The keys of stored studies leave them out.
    why_unlabelled : str
        For a corpus without labels, the error that scoring or training gives; otherwise "".
    listed : DataFrame, optional
        For a manifest without labels, its own columns as the user wrote them, aligned with `table`.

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
    text_only: bool = False
    derived: tuple[str, ...] = ()
    why_unlabelled: str = ""
    listed: pd.DataFrame | None = None

    @property
    def has_audio(self) -> bool:
        """False for a feature table, and for a corpus of text alone."""
        return self.features is None and not self.text_only

    def take(self, rows: ArrayLike) -> Self:
        """Select rows, and number them from 0 again.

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
        listed = None if self.listed is None else self.listed[mask].reset_index(drop=True)
        table = self.table[mask].reset_index(drop=True)
        return replace(self, table=table, features=features, listed=listed)

    @property
    def as_listed(self) -> pd.DataFrame:
        """The user's own columns for each row, or else the columns of `table` that are in use."""
        if self.listed is not None:
            return self.listed
        return self.table.loc[:, (self.table.notna() & (self.table != "")).any()]

    def with_notes(self, *notes: str) -> Self:
        """Return a copy with additional notes.

        Parameters
        ----------
        *notes : str
            Sentences for the user.

        Returns
        -------
        Corpus
        """
        return replace(self, notes=(*self.notes, *notes))
