"""The features of altered copies, measured as their sources' were."""

import dataclasses
from collections.abc import Mapping, Sequence

import pandas as pd

from emolab.alterations.base import Seeded
from emolab.api.extracting import unusable
from emolab.api.features import Features
from emolab.corpora.corpus import Corpus
from emolab.errors import UserError
from emolab.features import extraction
from emolab.features.altered import Alteration, Altered, limited
from emolab.features.group import FeatureGroup
from emolab.locations import feature_cache
from emolab.parallel import Workers


def with_copies(
    features: Features,
    augmentation: Sequence[Alteration],
    conditions: Mapping[str, Alteration],
    workers: Workers,
) -> Features:
    """In one pass over the audio, and through the cache."""
    alterations = [*augmentation, *conditions.values()]
    if not alterations:
        return features
    if not features.groups:
        raise UserError("augmentation and conditions alter audio, and a feature table has none.")
    tables = measured(features, [features.groups], alterations, workers)
    tested = dict(zip(conditions, tables[len(augmentation) :], strict=True))
    corpus = with_alteration_notes(features.corpus, alterations)
    return dataclasses.replace(
        features, corpus=corpus, copies=tuple(tables[: len(augmentation)]), conditions=tested
    )


def with_alteration_notes(corpus: Corpus, alterations: Sequence[Alteration]) -> Corpus:
    """Adds what the alterations have to say, such as which sounds they left out, once each."""
    notes = (note for one in alterations if isinstance(one, Seeded) for note in one.notes())
    return corpus.noting(*(note for note in dict.fromkeys(notes) if note not in corpus.notes))


def measured(
    features: Features,
    sets: Sequence[Sequence[FeatureGroup]],
    alterations: Sequence[Alteration | None],
    workers: Workers,
) -> list[pd.DataFrame]:
    """For each set of groups in turn, a table for each alteration (None: the audio as it is)."""
    wanted = [
        [Altered(group, change) if change else group for group in limited(own, features.bandwidth)]
        for own in sets
        for change in alterations
    ]
    found = extraction.extract(features.table, *wanted, cache=feature_cache(), workers=workers)
    if found.problems:
        rows = features.table.loc[list(found.problems)]
        raise unusable(rows.assign(cause=found.problems.values()))
    return found.tables
