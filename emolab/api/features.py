"""A corpus and its features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from emolab.corpora.corpus import Corpus
from emolab.digest import digest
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
    bandwidth: float | None = None
    #: The rows that `skip_bad_files` left out, with a column `cause`.
    skipped: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        return f"<Features of {self.corpus.name}: {len(self.values)} × {self.values.shape[1]}>"

    @cached_property
    def fingerprint(self) -> str:
        """Of the audio and its labels, wherever they lie and whatever features are taken."""
        return digest(self.identities, self.table[["speaker", "label", "fold"]].to_numpy().tolist())
