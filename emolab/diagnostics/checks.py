"""All checks of a corpus together: its contents, its suspect files and its confounds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from emolab._runtime.files import feature_cache
from emolab._runtime.parallel import Workers
from emolab.corpora.corpus import Corpus
from emolab.diagnostics.bandwidth import bandwidth_confounds
from emolab.diagnostics.confounds import (
    FORMAT_COLUMNS,
    Confound,
    find_confounds,
    read_formats,
    sentence_confounds,
    speaker_confounds,
)
from emolab.diagnostics.duplicates import (
    audio_identities,
    in_large_cluster,
    row_identities,
    text_identities,
)
from emolab.diagnostics.inspection import Inspection, fingerprints, suspects, utterance_names
from emolab.evaluation.agreement import alphas
from emolab.evaluation.shared_audio import overlapping_segments
from emolab.features import extraction

#: A row of the corpus, and what is wrong with it.
type Finding = tuple[int, str]


@dataclass(frozen=True, eq=False)
class Check:
    """The result of `check`. A table is empty if it has nothing to report.

    Attributes
    ----------
    corpus : Corpus
        The corpus that was checked.
    classes : DataFrame
        The number of utterances of each speaker (rows) in each class (columns).
    ratings : DataFrame
        A row per rating: its `lowest`, `mean` and `highest` value, and how many are `blank`.
    agreement : Series
        Inter-rater agreement (Krippendorff's alpha) for each target that has several raters.
    suspects : DataFrame
        A row per finding: the utterance's `row` in the corpus, its `file`, and the `finding`.
    confounds : DataFrame
        A row per `property` that is confounded with a `target`, with the association's `strength`
        from 0 to 1 and its p-value `p`. `within` names one corpus, or is "" for all rows.
    audio : DataFrame
        A row per utterance: `duration` in s, `level` in dB FS, `cutoff` in Hz if it has one, and
        its file's `sample rate`, `channel count` and `format`.
    usable : bool
        Whether every file can be analysed.

    Examples
    --------
    >>> emolab.check(emolab.load_corpus("demo"), jobs=1).classes.loc["f1"].to_dict()
    {'anger': 5, 'happiness': 5, 'neutral': 5, 'sadness': 5}
    """

    corpus: Corpus
    classes: pd.DataFrame
    ratings: pd.DataFrame
    agreement: pd.Series
    suspects: pd.DataFrame
    confounds: pd.DataFrame
    audio: pd.DataFrame = field(default_factory=pd.DataFrame)
    usable: bool = True

    def __repr__(self) -> str:
        counts = f"{self.suspects['row'].nunique()} suspects, {len(self.confounds)} confounds"
        return f"<Check of {self.corpus.name}: {counts}>"


def check_feature_table(corpus: Corpus, values: pd.DataFrame) -> Check:
    """Check a corpus that has precomputed features and no audio."""
    identities = pd.Series(row_identities(values, corpus.table))
    return _summarise(corpus, _shared_audio(corpus.table, identities), speaker_confounds(corpus))


def check_text(corpus: Corpus) -> Check:
    """Check a corpus that has transcripts and no audio."""
    table = corpus.table
    findings = _shared_audio(table, pd.Series(text_identities(table)))
    findings += [(row, "no text") for row in table.index[table["transcript"] == ""]]
    return _summarise(corpus, findings, speaker_confounds(corpus))


def check_audio(corpus: Corpus, workers: Workers) -> Check:
    table = corpus.table
    extracted = extraction.extract(
        table, [Inspection()], cache=feature_cache(), workers=workers, stop_at_limit=False
    )
    [inspected], headers = extracted.tables, read_formats(table["file"])
    level = inspected["audio.level"]
    audio = headers[FORMAT_COLUMNS].assign(
        duration=inspected["audio.seconds"],
        level=20 * np.log10(level.where(level > 0)),
        cutoff=inspected["audio.cutoff"],
    )
    flags = suspects(inspected)
    flags["truncated: shorter than its header says"] = headers["truncated"].isin([True])
    prints = fingerprints(inspected)
    identities = audio_identities(prints, overlapping_segments(table))
    maybe_jingle = frozenset(np.flatnonzero(in_large_cluster(prints, identities)).tolist())
    unflagged_first = flags.any(axis=1).sort_values(kind="stable").index
    findings = [
        *((row, f"unreadable: {cause}") for row, cause in extracted.problems.items()),
        *_shared_audio(table, pd.Series(identities)[unflagged_first], maybe_jingle),
        *((row, str(kind)) for kind, rows in flags.items() for row in flags.index[rows]),
    ]
    confounds = [
        *speaker_confounds(corpus),
        *find_confounds(corpus, audio.drop(columns="cutoff").join(headers["encoding"])),
        *bandwidth_confounds(corpus, inspected),
    ]
    return _summarise(corpus, findings, confounds, audio=audio, usable=not extracted.problems)


def _summarise(
    corpus: Corpus, findings: list[Finding], confounds: list[Confound], **audio_fields: Any
) -> Check:
    table = corpus.table
    labelled, names = table[table["label"] != ""], utterance_names(table)
    ratings = table[list(corpus.targets)]
    ranges = {"lowest": ratings.min(), "mean": ratings.mean(), "highest": ratings.max()}
    return Check(
        corpus,
        classes=pd.crosstab(labelled["speaker"], labelled["label"]),
        ratings=pd.DataFrame(ranges | {"blank": ratings.isna().sum()}),
        agreement=pd.Series(alphas(corpus.judgements), dtype=float),
        suspects=pd.DataFrame(
            [(row, names[row], finding) for row, finding in sorted(findings)],
            columns=["row", "file", "finding"],
        ),
        confounds=pd.DataFrame(
            confounds + sentence_confounds(corpus), columns=list(Confound._fields)
        ),
        **audio_fields,
    )


def _shared_audio(
    table: pd.DataFrame, identities: pd.Series, maybe_jingle: frozenset[int] = frozenset()
) -> list[Finding]:
    """Duplicates and overlaps. The first row in `identities` of a cluster is its original."""
    names, repeated = utterance_names(table), identities[identities.duplicated(keep=False)]
    findings = [(row, f"overlaps {names[other]}") for other, row in overlapping_segments(table)]
    for original, *duplicates in repeated.groupby(repeated).groups.values():
        doubt = ", or both contain the same jingle" if original in maybe_jingle else ""
        findings += [(row, f"duplicate of {names[original]}{doubt}") for row in duplicates]
    return findings
