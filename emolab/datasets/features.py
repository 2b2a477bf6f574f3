"""A corpus and its features."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from emolab._runtime.digests import digest
from emolab.corpora.corpus import Corpus
from emolab.dsp.bandwidth import Band
from emolab.evaluation.dataset import Dataset
from emolab.features.group import FeatureGroup
from emolab.features.selection import GroupSettings


@dataclass(frozen=True, eq=False)
class Features(Dataset):
    """The outcome of `extract`: a corpus, its features, and how they were measured.

    Attributes
    ----------
    corpus : Corpus
        Less the rows that were skipped, and with the notes of the extraction.
    table : DataFrame
        The corpus's table.
    values : DataFrame
        A row for each of its rows and a column per feature, with NaN where one is undefined.
    groups : list of FeatureGroup
        What measured them; empty for a feature table.
    settings : dict
        The groups' YAML settings by family, from which a saved model builds them again.
    bandwidth : float, pair of floats or None
        Hz, if the audio was filtered before `groups` measured it.
    skipped : DataFrame
        The rows that `skip_bad_files` left out, with a column `cause`.
    longest_seconds : float
        The length of the longest utterance.
    identities : array
        Equal for rows with the same audio.
    prints : array
        What it takes to know each row's audio again; see `inspection.fingerprints`.
    copies, conditions : tuple and dict of DataFrame
        Like `values`, of the altered copies that are trained on, and of those that are tested.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> len(features.take(features.table["sex"] == "female").values)
    60
    """

    corpus: Corpus
    groups: Sequence[FeatureGroup] = ()
    settings: GroupSettings = field(default_factory=dict)
    longest_seconds: float = 0.0
    bandwidth: Band | None = None
    prints: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    skipped: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        return f"<Features of {self.corpus.name}: {len(self.values)} × {self.values.shape[1]}>"

    def take(self, rows: np.ndarray | pd.Series) -> Self:
        """Some of the rows, numbered from 0 again.

        Parameters
        ----------
        rows : array of bool
            True for each row to keep.

        Returns
        -------
        Features
        """
        prints = self.prints[np.asarray(rows, dtype=bool)] if self.prints.size else self.prints
        return dataclasses.replace(super().take(rows), prints=prints)

    @cached_property
    def labelled(self) -> str:
        """A digest of the audio with its speakers, labels and folds."""
        return digest(self.identities, self.table[["speaker", "label", "fold"]].to_numpy().tolist())

    @cached_property
    def fingerprint(self) -> str:
        """Of the audio or ready-made values, and of all that is to be predicted of them."""
        further = [self.table.select_dtypes(float).drop(columns=["start", "end"]).to_numpy()]
        further += [] if self.corpus.features is None else [self.corpus.features.to_numpy()]
        return digest(self.labelled, *further) if any(a.size for a in further) else self.labelled
