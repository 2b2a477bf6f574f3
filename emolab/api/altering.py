"""The features of altered copies, measured as their sources' were."""

import dataclasses
from collections.abc import Mapping, Sequence

import pandas as pd

from emolab.api.extracting import unusable
from emolab.api.features import Features
from emolab.errors import UserError
from emolab.features import extraction
from emolab.features.altered import Alteration, Altered, limited
from emolab.features.group import FeatureGroup, split_by_group
from emolab.locations import feature_cache
from emolab.parallel import Workers


def with_copies(
    features: Features,
    augmentation: Sequence[Alteration],
    conditions: Mapping[str, Alteration],
    workers: Workers,
    progress: extraction.Progress | None = None,
) -> Features:
    """In one pass over the audio, and through the cache."""
    alterations = [*augmentation, *conditions.values()]
    if not alterations:
        return features
    if not features.groups:
        raise UserError("augmentation and conditions alter audio, and a feature table has none.")
    layers = measured(features, features.groups, alterations, workers, progress)
    tables = [pd.concat(own, axis=1) for own in layers]
    tested = dict(zip(conditions, tables[len(augmentation) :], strict=True))
    return dataclasses.replace(
        features, copies=tuple(tables[: len(augmentation)]), conditions=tested
    )


def measured(
    features: Features,
    groups: Sequence[FeatureGroup],
    alterations: Sequence[Alteration | None],
    workers: Workers,
    progress: extraction.Progress | None = None,
) -> list[list[pd.DataFrame]]:
    """For each alteration (None: the audio as it is), each group's values for these rows."""
    plain = limited(groups, features.bandwidth)
    wanted = [Altered(g, change) if change else g for change in alterations for g in plain]
    table = features.table
    found = extraction.extract(
        table, wanted, cache=feature_cache(), workers=workers, progress=progress
    )
    if found.problems:
        raise unusable(table.loc[list(found.problems)].assign(cause=found.problems.values()))
    blocks = iter(split_by_group(found.values.to_numpy(), wanted))
    return [
        [pd.DataFrame(next(blocks), columns=group.column_names(), copy=False) for group in groups]
        for _ in alterations
    ]
