"""What a corpus holds, which of its files are suspect, and what goes with its labels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from emolab._runtime.files import feature_cache
from emolab._runtime.parallel import Workers
from emolab.corpora.corpus import Corpus
from emolab.datasets.measuring import places
from emolab.diagnostics.confounds import (
    FORMAT,
    Confound,
    bandwidth_confounds,
    confounds,
    read_formats,
    speaker_confounds,
)
from emolab.diagnostics.duplicates import row_identities
from emolab.diagnostics.inspection import Inspection, fingerprints, identities, suspects
from emolab.evaluation.agreement import alphas
from emolab.evaluation.shared_audio import overlapping_segments
from emolab.features import extraction


@dataclass(frozen=True, eq=False)
class Check:
    """What `check` found. A table is empty where there is nothing to say.

    Attributes
    ----------
    corpus : Corpus
        What was checked.
    classes : DataFrame
        The number of utterances of each speaker (rows) in each class (columns).
    ratings : DataFrame
        A row per rating: its `lowest`, `mean` and `highest` value, and how many are `blank`.
    agreement : Series
        Krippendorff's alpha of the label and each rating that several raters gave.
    suspects : DataFrame
        A row per finding: the utterance's `row` in the corpus, its `file`, and the `finding`.
    confounds : DataFrame
        A row per `property` that goes with a `target`, `within` one corpus or ("") all, with the
        association's `strength` from 0 to 1 and its `p`.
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
        found = f"{self.suspects['row'].nunique()} suspects, {len(self.confounds)} confounds"
        return f"<Check of {self.corpus.name}: {found}>"


def check(
    corpus: Corpus,
    *,
    jobs: int | Workers | None = None,
) -> Check:
    """Look a corpus over before any training. Unusable files are findings, not errors.

    Parameters
    ----------
    corpus : Corpus
        From `load_corpus`.
    jobs : int, optional
        Processes; all cores by default.

    Returns
    -------
    Check
        What it holds, its suspect files, and what goes with its labels.

    Examples
    --------
    >>> found = emolab.check(emolab.load_corpus("demo"), jobs=1)
    >>> found.usable, len(found.suspects)
    (True, 0)
    """
    table = corpus.table
    if corpus.features is not None:
        findings = _shared_audio(table, pd.Series(row_identities(corpus.features, corpus.table)))
        return _summary(corpus, findings, speaker_confounds(corpus))
    extracted = extraction.extract(
        table,
        [Inspection()],
        cache=feature_cache(),
        workers=Workers.of(jobs),
        stop_at_limit=False,
    )
    [inspected], headers = extracted.tables, read_formats(table["file"])
    level = inspected["audio.level"]
    audio = headers[FORMAT].assign(
        duration=inspected["audio.seconds"],
        level=20 * np.log10(level.where(level > 0)),
        cutoff=inspected["audio.cutoff"],
    )
    flags = suspects(inspected)
    flags["truncated: shorter than its header says"] = headers["truncated"].isin([True])
    shared = pd.Series(identities(fingerprints(inspected), overlapping_segments(table)))
    soundest_first = flags.any(axis=1).sort_values(kind="stable")
    findings = [
        *((row, f"unreadable: {cause}") for row, cause in extracted.problems.items()),
        *_shared_audio(table, shared[soundest_first.index]),
        *((row, str(kind)) for kind, rows in flags.items() for row in flags.index[rows]),
    ]
    found = [
        *speaker_confounds(corpus),
        *confounds(corpus, audio.drop(columns="cutoff").join(headers["encoding"])),
        *bandwidth_confounds(corpus, inspected),
    ]
    return _summary(corpus, findings, found, audio=audio, usable=not extracted.problems)


def _summary(
    corpus: Corpus, findings: list[tuple[int, str]], found: list[Confound], **of_audio: Any
) -> Check:
    table = corpus.table
    labelled, names = table[table["label"] != ""], places(table)
    ratings = table[list(corpus.targets)]
    spread = {"lowest": ratings.min(), "mean": ratings.mean(), "highest": ratings.max()}
    return Check(
        corpus,
        classes=pd.crosstab(labelled["speaker"], labelled["label"]),
        ratings=pd.DataFrame(spread | {"blank": ratings.isna().sum()}),
        agreement=pd.Series(alphas(corpus.judgements), dtype=float),
        suspects=pd.DataFrame(
            [(row, names[row], finding) for row, finding in sorted(findings)],
            columns=["row", "file", "finding"],
        ),
        confounds=pd.DataFrame(found, columns=list(Confound._fields)),
        **of_audio,
    )


def _shared_audio(table: pd.DataFrame, shared: pd.Series) -> list[tuple[int, str]]:
    """Of rows with equal values in `shared`, the one that it lists first counts as the original."""
    copied = shared[shared.duplicated(keep=False)]
    names, families = places(table), copied.groupby(copied).groups.values()
    return [
        *((row, f"duplicate of {names[rows[0]]}") for rows in families for row in rows[1:]),
        *((row, f"overlaps {names[other]}") for other, row in overlapping_segments(table)),
    ]
