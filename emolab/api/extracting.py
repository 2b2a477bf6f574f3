"""`extract`: the features of a corpus."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from emolab import catalog
from emolab._runtime import large
from emolab._runtime.interrupts import interruptible
from emolab._runtime.parallel import Workers
from emolab.corpora.corpus import Corpus
from emolab.datasets.features import Features
from emolab.datasets.measuring import measure_corpus, with_duplicate_notes
from emolab.datasets.transcripts import with_transcripts
from emolab.diagnostics.bandwidth import parse_bandwidth
from emolab.diagnostics.confounds import (
    speaker_confounds,
)
from emolab.diagnostics.duplicates import row_identities
from emolab.dsp.bandwidth import Band
from emolab.errors import UserError
from emolab.features.group import FeatureGroup, reads_words
from emolab.features.selection import GroupSettings, family, make_groups
from emolab.features.transcripts import has_words


@interruptible()
def extract(
    corpus: Corpus,
    features: str | Sequence[FeatureGroup] = "std+vq+int",
    *,
    settings: GroupSettings | None = None,
    skip_bad_files: bool = False,
    bandwidth: Band | str | None = "auto",
    allow_confounds: bool = False,
    jobs: int | Workers | None = None,
) -> Features:
    """Extract the features of every utterance, or read them from the cache.

    Parameters
    ----------
    corpus : Corpus
        From `load_corpus`.
    features : str or list of FeatureGroup
        Feature groups or parts of groups, joined by +.
    settings : dict, optional
        Parameters for the groups, as in {"int": {"tolerance": 0.01}}.
    skip_bad_files : bool
        Leave out unusable files. Otherwise one `UserError` lists them all.
    bandwidth : "auto", float, pair of floats or None
        The frequency band that is analysed, in Hz. None is the full band. So is "auto", unless
        bandwidth is confounded with the label: then it is the band that all the audio has.
    allow_confounds : bool
        Continue even if lossy encoding, a shared jingle or a script could inflate the scores.
    jobs : int, optional
        Processes; all cores by default.

    Returns
    -------
    Features

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.pitch+std.zcr", jobs=1)
    >>> len(features.values), [group.name for group in features.groups]
    (120, ['std.pitch', 'std.zcr'])
    """
    if not isinstance(corpus, Corpus):
        raise UserError("extract takes a corpus, as in extract(emolab.load_corpus(...)).")
    if not isinstance(features, str) and not all(isinstance(g, FeatureGroup) for g in features):
        raise UserError(
            "features must be one string, such as 'std+vq', or a list of FeatureGroups."
        )
    if corpus.features is not None:
        if parse_bandwidth(bandwidth):
            raise UserError("A feature table has no audio to filter. Leave bandwidth unset.")
        values = large.take(corpus.features, columns=table_columns(corpus.features, features))
        if (used := values.shape[1]) < corpus.features.shape[1]:
            corpus = corpus.with_notes(f"features={features} uses {used} of the table's features.")
        corpus = corpus.with_notes(*map(str, speaker_confounds(corpus)))
        return with_duplicate_notes(
            Features(
                corpus,
                values,
                row_identities(corpus.features, corpus.table),
                allow_confounds=allow_confounds,
            )
        )
    groups = make_groups(features, settings) if isinstance(features, str) else list(features)
    measured = measure_corpus(
        corpus, groups, bandwidth, Workers.of(jobs), skip_bad_files, allow_confounds=allow_confounds
    )
    measured = with_transcripts(measured, groups, Workers.of(jobs))
    if reads_words(groups) and (count := _count_wordless(measured)):
        note = f"{count} utterance(s) have no words, so their text is a missing value."
        measured = dataclasses.replace(measured, corpus=measured.corpus.with_notes(note))
    families = (family(group.name) for group in groups)
    return dataclasses.replace(
        measured,
        settings={name: (settings or {}).get(name, {}) for name in families},
        allow_confounds=allow_confounds,
    )


def _count_wordless(features: Features) -> int:
    if (
        features.corpus.text_only or "transcript" not in features.table
    ):  # text alone gets its own note
        return 0
    return sum(not has_words(text) for text in features.table["transcript"])


def table_columns(values: pd.DataFrame, features: str | Sequence[FeatureGroup]) -> np.ndarray:
    """A mask of the feature table's columns that `features` selects. The default selects all."""
    if not isinstance(features, str) or features == catalog.default("features"):
        return np.ones(values.shape[1], dtype=bool)
    chosen = [values.columns.str.startswith(f"{name}.") for name in features.split("+")]
    if not all(columns.any() for columns in chosen):
        raise UserError(f"The table lacks columns for features={features}. Leave features unset.")
    return np.any(chosen, axis=0)
