"""A corpus and its features."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from emolab.corpora.corpus import Corpus
from emolab.digest import digest
from emolab.dsp.bandwidth import Band
from emolab.evaluation.dataset import Dataset
from emolab.features.group import FeatureGroup

GroupSettings = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True, eq=False)
class Features(Dataset):
    """A dataset that knows how its features were measured."""

    corpus: Corpus
    groups: Sequence[FeatureGroup] = ()
    #: The groups' YAML settings by family, from which a saved model builds them again.
    settings: GroupSettings = field(default_factory=dict)
    longest_seconds: float = 0.0
    #: Hz, if the audio was low-passed before `groups` measured it.
    bandwidth: Band | None = None
    #: What it takes to know each row's audio again; see `inspection.fingerprints`.
    prints: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    #: The rows that `skip_bad_files` left out, with a column `cause`.
    skipped: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        return f"<Features of {self.corpus.name}: {len(self.values)} × {self.values.shape[1]}>"

    def take(self, rows: np.ndarray | pd.Series) -> Self:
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
