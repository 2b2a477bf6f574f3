"""A corpus and its features."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from emolab._runtime.digests import digest
from emolab.corpora.corpus import Corpus
from emolab.dsp.bandwidth import Band, band_edges
from emolab.errors import UserError
from emolab.evaluation.dataset import Dataset
from emolab.features.altered import Alteration, BandLimit
from emolab.features.extraction import read_segments
from emolab.features.group import FeatureGroup, Utterance
from emolab.features.groups.encoders import encoder_of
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
        Like `values`: of the augmented copies for training, and of the conditions for testing.
    alterations, alteration : dict, Alteration or None
        What made each of those, and the one that `values` itself was measured under.
    samples : list of arrays, optional
        Each row's audio, if that is in memory and not in files.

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
    alterations: Mapping[int | str, Alteration] = field(default_factory=dict)
    alteration: Alteration | None = None
    samples: Sequence[np.ndarray] | None = None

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

    def variant(self, key: int | str) -> Self:
        return dataclasses.replace(super().variant(key), alteration=self.alterations.get(key))

    def read(self, kind: str, rows: np.ndarray) -> Iterator[Any]:
        check_inputs([kind], self.corpus, self.groups)
        if kind == "text":
            return iter(self.table["transcript"].iloc[rows])
        if kind == "frames":
            encoder = encoder_of(self.groups)
            return (encoder.frames(Utterance(samples)) for samples in self.read("audio", rows))
        audio = (
            read_segments(self.table.iloc[rows])
            if self.samples is None
            else (self.samples[row] for row in rows)
        )
        if self.alteration:
            audio = map(self.alteration, audio)
        return map(BandLimit(*band_edges(self.bandwidth)), audio) if self.bandwidth else audio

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


def check_inputs(kinds: Collection[str], corpus: Corpus, groups: Sequence[FeatureGroup]) -> None:
    """Refuse a learner that reads inputs which this corpus and these feature groups lack."""
    if corpus.features is not None and (lacking := {"audio", "frames"} & set(kinds)):
        raise UserError(f"The learner reads {min(lacking)}, and a feature table has none.")
    if "features" in kinds and corpus.features is None and not groups:
        raise UserError("The learner reads features, so it cannot work with features=none.")
    if "frames" in kinds:
        encoder_of(groups)
    if "text" in kinds and "transcript" not in corpus.table:
        raise UserError("The learner reads text, and the corpus has no column `transcript`.")


def unlabelled_features(
    table: pd.DataFrame,
    values: pd.DataFrame,
    groups: Sequence[FeatureGroup],
    bandwidth: Band | None = None,
    samples: Sequence[np.ndarray] | None = None,
) -> Features:
    """Rows for a trained predictor. Their audio is `samples`, or else the files of `table`."""
    table = table.reset_index(drop=True)
    table = table if "speaker" in table else table.assign(speaker="")
    return Features(
        Corpus("unlabelled", table),
        values,
        np.arange(len(table)),
        groups=groups,
        bandwidth=bandwidth,
        samples=samples,
    )
