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
from emolab.evaluation.protocols import Fold
from emolab.evaluation.shared_audio import without_shared_audio
from emolab.features.group import FeatureGroup

GroupSettings = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True, eq=False)
class Features:
    """`values` has a row for each row of `table`, and NaN where a feature is undefined."""

    corpus: Corpus
    values: pd.DataFrame
    #: Equal for rows with the same audio.
    identities: np.ndarray
    groups: Sequence[FeatureGroup] = ()
    #: The groups' YAML settings by family, from which a saved model builds them again.
    settings: GroupSettings = field(default_factory=dict)
    longest_seconds: float = 0.0
    #: Hz, if the audio was low-passed before `groups` measured it.
    bandwidth: float | None = None
    #: The rows that `skip_bad_files` left out, with a column `cause`.
    skipped: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        return f"<Features of {self.corpus.name}: {len(self.values)} × {self.values.shape[1]}>"

    @property
    def table(self) -> pd.DataFrame:
        return self.corpus.table

    @cached_property
    def fingerprint(self) -> str:
        """Of the audio and its labels, wherever they lie and whatever features are taken."""
        return digest(self.identities, self.table[["speaker", "label", "fold"]].to_numpy().tolist())

    def kept_apart(self, folds: list[Fold]) -> list[Fold]:
        """The folds, less the training rows that share audio with their test rows."""
        return without_shared_audio(folds, self.table, self.identities)

    def take(self, rows: np.ndarray | pd.Series) -> Self:
        """The rows where a boolean mask is true."""
        mask = np.asarray(rows, dtype=bool)
        return dataclasses.replace(
            self,
            corpus=self.corpus.take(mask),
            values=self.values[mask].reset_index(drop=True),
            identities=self.identities[mask],
        )
