"""The features of many set-ups for the same rows, with each group measured once."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from emolab import large
from emolab.api.altering import measured
from emolab.api.extracting import make_groups
from emolab.api.features import Features, GroupSettings
from emolab.digest import digest
from emolab.features.altered import Alteration
from emolab.features.group import FeatureGroup
from emolab.parallel import Workers


@dataclass
class FeatureSets:
    base: Features
    augmentation: Sequence[Alteration]
    #: By a group's definition: its values for the audio as it is, and then for each copy.
    _layers: dict[str, Sequence[pd.DataFrame]] = field(default_factory=dict)

    def fetch(self, groups: Iterable[FeatureGroup], workers: Workers) -> None:
        """In one pass, so that the groups share their contours."""
        keyed = {digest(group.definition()): group for group in groups}
        if lacking := {key: group for key, group in keyed.items() if key not in self._layers}:
            changes = [None, *self.augmentation]
            tables = iter(measured(self.base, [[g] for g in lacking.values()], changes, workers))
            self._layers |= {key: [next(tables) for _ in changes] for key in lacking}

    def get(self, features: str, settings: GroupSettings) -> Features:
        groups = make_groups(features, settings)
        self.fetch(groups, Workers(1))
        blocks = [self._layers[digest(group.definition())] for group in groups]
        values, *copies = map(large.side_by_side, zip(*blocks, strict=True))
        return dataclasses.replace(
            self.base, values=values, copies=tuple(copies), groups=groups, settings=settings
        )
