"""Features of augmented and degraded audio, and of the feature sets that a search tries."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from emolab._runtime import large
from emolab._runtime.digests import digest
from emolab._runtime.files import feature_cache
from emolab._runtime.parallel import Workers
from emolab.alterations.base import Seeded
from emolab.corpora.corpus import Corpus
from emolab.datasets.features import Features, groups_for_inputs
from emolab.datasets.measuring import unusable_files_error
from emolab.datasets.transcripts import GIVEN
from emolab.errors import UserError
from emolab.features import extraction
from emolab.features.altered import Alteration, band_limited, with_alteration
from emolab.features.group import FeatureGroup, column_names, for_prediction
from emolab.features.selection import GroupSettings, make_groups


def with_altered_features(
    features: Features,
    augmentation: Sequence[Alteration],
    conditions: Mapping[str, Alteration],
    workers: Workers,
) -> Features:
    """Add the augmented copies and the test conditions, in one pass over the audio."""
    alterations = [*augmentation, *conditions.values()]
    if not alterations:
        return features
    check_alterable(features.corpus)
    tables = _extract_altered(features, [features.groups], alterations, workers)
    return dataclasses.replace(
        features,
        corpus=with_alteration_notes(features.corpus, alterations),
        copies=tuple(tables[: len(augmentation)]),
        conditions=dict(zip(conditions, tables[len(augmentation) :], strict=True)),
        alterations=dict(zip([*range(len(augmentation)), *conditions], alterations, strict=True)),
    )


def with_groups(
    features: Features,
    groups: Sequence[FeatureGroup],
    augmentation: Sequence[Alteration],
    workers: Workers,
    *,
    predicting: bool = False,
) -> Features:
    """The same rows with the features of other groups. `predicting` is for a saved model."""
    if predicting:
        groups = for_prediction(groups, has_audio=features.corpus.has_audio)
    bare = dataclasses.replace(features, groups=groups, copies=(), conditions={}, alterations={})
    if predicting and not features.prints.size:  # new rows, of which nothing is cached
        return dataclasses.replace(bare, values=_measure_rows(bare, workers))
    if GIVEN in bare.table:  # another group's transcripts
        table = bare.table.drop(columns="transcript").rename(columns={GIVEN: "transcript"})
        bare = dataclasses.replace(bare, corpus=dataclasses.replace(bare.corpus, table=table))
    [values] = _extract_altered(bare, [groups], [features.alteration], workers)
    copies = augmentation if features.corpus.has_audio else ()
    return with_altered_features(dataclasses.replace(bare, values=values), copies, {}, workers)


def _measure_rows(features: Features, workers: Workers) -> pd.DataFrame:
    groups, rows = features.groups, np.arange(len(features.table))
    if not (names := column_names(groups)):
        return pd.DataFrame(index=rows)

    def measure(batch: np.ndarray) -> list[np.ndarray]:
        return [extraction.measure_all(groups, one) for one in features.utterances(batch, groups)]

    # The first row loads the models, which the forked workers then share.
    batches = np.array_split(rows[1:], 4 * workers.count) if len(rows) > 1 else []
    values = itertools.chain(
        measure(rows[:1]), *extraction.workers_for(groups, workers).map(measure, batches)
    )
    return pd.DataFrame(np.array(list(values)), columns=names)


def check_alterable(corpus: Corpus) -> None:
    if not corpus.has_audio:
        kind = "a corpus of text alone" if corpus.text_only else "a feature table"
        raise UserError(f"augmentation and conditions alter audio, and {kind} has none.")


def with_alteration_notes(corpus: Corpus, alterations: Sequence[Alteration]) -> Corpus:
    """Add each note of the alterations once, such as which impulse responses they left out."""
    notes = (note for one in alterations if isinstance(one, Seeded) for note in one.notes())
    return corpus.with_notes(*(note for note in dict.fromkeys(notes) if note not in corpus.notes))


def _extract_altered(
    features: Features,
    sets: Sequence[Sequence[FeatureGroup]],
    alterations: Sequence[Alteration | None],
    workers: Workers,
) -> list[pd.DataFrame]:
    """For each set of groups in turn, a table for each alteration (None: the audio as it is)."""
    wanted = [
        [with_alteration(group, change) for group in band_limited(groups, features.bandwidth)]
        for groups in sets
        for change in alterations
    ]
    if not any(map(column_names, wanted)):  # the learner reads no features
        return [pd.DataFrame(index=features.table.index) for _ in wanted]
    extracted = extraction.extract(features.table, *wanted, cache=feature_cache(), workers=workers)
    if extracted.problems:
        rows = features.table.loc[list(extracted.problems)]
        raise unusable_files_error(rows.assign(cause=extracted.problems.values()))
    return extracted.tables


@dataclass
class FeatureSets:
    """The same rows with any choice of feature groups. Each group is extracted once."""

    base: Features
    augmentation: Sequence[Alteration]
    #: By a group's definition: its values for the audio as it is, and then for each copy.
    _tables: dict[str, Sequence[pd.DataFrame]] = field(default_factory=dict)

    def fetch(self, groups: Iterable[FeatureGroup], workers: Workers) -> None:
        """Extract the groups in one pass, so that they share their contours."""
        keyed = {digest(group.definition()): group for group in groups}
        if missing := {key: group for key, group in keyed.items() if key not in self._tables}:
            changes = [None, *self.augmentation]
            tables = iter(
                _extract_altered(self.base, [[g] for g in missing.values()], changes, workers)
            )
            self._tables |= {key: [next(tables) for _ in changes] for key in missing}

    def get(self, features: str, settings: GroupSettings, reads: Sequence[str]) -> Features:
        groups = groups_for_inputs(make_groups(features, settings), reads)
        self.fetch(groups, Workers(1))
        blocks = [self._tables[digest(group.definition())] for group in groups]
        no_columns = [pd.DataFrame(index=self.base.table.index)] * (1 + len(self.augmentation))
        values, *copies = map(large.hstack, zip(*blocks, strict=True)) if blocks else no_columns
        return dataclasses.replace(
            self.base,
            values=values,
            copies=tuple(copies),
            groups=groups,
            settings=settings,
            alterations=dict(enumerate(self.augmentation)),
        )
