"""Extracting a corpus's features while checking its audio for faults and confounds."""

import dataclasses
import functools
from pathlib import Path

import numpy as np
import pandas as pd

from emolab._runtime import large
from emolab._runtime.files import feature_cache
from emolab._runtime.parallel import Workers
from emolab.corpora.cells import examples
from emolab.corpora.corpus import Corpus
from emolab.datasets.features import Features, check_group_inputs
from emolab.diagnostics.bandwidth import (
    bandwidth_notes,
    common_bandwidth,
    has_narrowband_audio,
    parse_bandwidth,
)
from emolab.diagnostics.confounds import (
    Confound,
    find_confounds,
    read_formats,
    speaker_confounds,
    stratified_sample,
)
from emolab.diagnostics.duplicates import audio_identities, in_large_cluster, text_identities
from emolab.diagnostics.inspection import Inspection, fingerprints, suspects, utterance_names
from emolab.dsp.bandwidth import Band
from emolab.errors import UserError
from emolab.evaluation.shared_audio import overlapping_segments
from emolab.features import extraction
from emolab.features.altered import band_limited
from emolab.features.group import FeatureGroup, split_by_group

#: This many rows of each class are inspected first, to see whether some audio is narrowband.
PILOT_ROWS = 16
#: The headers of this many rows of each class show any confound that is strong enough to matter.
HEADER_ROWS = 100
#: If a larger share of the rows counts as one recording, too little is left to train on.
MAX_CLUSTER_SHARE = 0.2


def measure_corpus(
    corpus: Corpus,
    groups: list[FeatureGroup],
    bandwidth: Band | str | None,
    workers: Workers,
    skip_bad_files: bool,
    *,
    allow_confounds: bool = False,
    trains: bool = True,
) -> Features:
    """`trains=False` means that the features are for a saved model, which learns no confound."""
    check_group_inputs(corpus, groups)
    if corpus.text_only:
        return _measure_text(corpus, groups, bandwidth, workers)
    band, table, inspection = parse_bandwidth(bandwidth), corpus.table, Inspection()
    strict = trains and not allow_confounds
    storage_confounds = _check_storage(corpus, strict=strict)
    resampled = any(confound.property == "sample rate" for confound in storage_confounds)
    find_common_band = functools.partial(common_bandwidth, corpus, resampled=resampled)
    extract = functools.partial(
        extraction.extract, cache=feature_cache(), workers=workers, stop_at_limit=not skip_bad_files
    )
    if bandwidth == "auto":
        # To decode each file only once, the whole corpus is inspected first only if it needs it.
        pilot = extract(corpus.take(stratified_sample(corpus, PILOT_ROWS)).table, [inspection])
        if resampled or has_narrowband_audio(pilot.tables[0]):
            band = find_common_band(extract(table, [inspection]).tables[0])
    extracted = extract(table, [inspection], band_limited(groups, band))
    skipped = table.loc[list(extracted.problems)].assign(cause=extracted.problems.values())
    if len(skipped) and (not skip_bad_files or len(skipped) == len(table)):
        raise unusable_files_error(skipped)
    audio = extracted.tables[0]
    common_band = find_common_band(audio)
    if bandwidth == "auto" and common_band != band:  # the pilot missed every narrowband recording
        band = common_band
        extracted = extract(table, [inspection], band_limited(groups, band))
    values, prints = extracted.tables[1], fingerprints(audio)
    identities = audio_identities(prints, overlapping_segments(table))
    usable = ~corpus.table.index.isin(skipped.index)
    findings = {
        "were left out as unusable": ~usable,
        **{f"are {kind}": rows for kind, rows in suspects(audio).drop(columns="clipped").items()},
        "have many undefined features (whispered, silent or too short), which are imputed in "
        "each fold": mostly_undefined(values.to_numpy(), groups) & usable,
    }
    notes = [utterance_note(table[rows], text) for text, rows in findings.items() if rows.any()]
    notes += _check_jingles(table, prints, identities, strict=strict)
    notes += bandwidth_notes(band, common_band, trains=trains)
    notes += [str(confound) for confound in storage_confounds if confound.property != "sample rate"]
    notes += map(str, speaker_confounds(corpus))
    features = Features(
        corpus.with_notes(*extracted.notes, *notes),
        values,
        identities,
        groups=groups,
        seconds=audio["audio.seconds"].to_numpy(),
        bandwidth=band,
        prints=prints,
        skipped=skipped,
    )
    return with_duplicate_notes(features.take(usable) if len(skipped) else features)


def _measure_text(
    corpus: Corpus, groups: list[FeatureGroup], bandwidth: Band | str | None, workers: Workers
) -> Features:
    table = corpus.table
    if parse_bandwidth(bandwidth):
        raise UserError("A corpus of text alone has no audio to filter. Leave bandwidth unset.")
    extracted = extraction.extract(table, groups, cache=feature_cache(), workers=workers)
    notes = [*extracted.notes, *map(str, speaker_confounds(corpus))]
    if (blank := table["transcript"] == "").any():
        notes.append(utterance_note(table[blank], "have no text"))
    return with_duplicate_notes(
        Features(
            corpus.with_notes(*notes), extracted.tables[0], text_identities(table), groups=groups
        )
    )


def _check_storage(corpus: Corpus, *, strict: bool) -> list[Confound]:
    """Find confounds in the files' headers. If `strict`, a confounded encoding is an error."""
    files = corpus.table["file"][stratified_sample(corpus, HEADER_ROWS)]
    formats = read_formats(files, max_seconds=60)
    confounds = find_confounds(corpus, formats[["sample rate", "channel count", "encoding"]])
    for confound in confounds:
        if confound.property == "encoding" and strict:
            encodings = formats["encoding"].dropna().unique()
            raise UserError(
                f"{confound} The files are stored as {examples(encodings)}. Convert all classes "
                "from their originals with the same settings. allow_confounds=true continues "
                "anyway, with a score that cannot be trusted."
            )
    return confounds


def _check_jingles(
    table: pd.DataFrame, prints: np.ndarray, identities: np.ndarray, *, strict: bool
) -> list[str]:
    """A note on large clusters of duplicates. If `strict`, a very large one is an error."""
    rows = in_large_cluster(prints, identities)
    if not rows.any():
        return []
    finding = "have the same loudest passage as many others, and so count as duplicates"
    note = (
        f"{utterance_note(table[rows], finding)} If that passage is a jingle, cut it off with the "
        "columns start and end of a manifest."
    )
    largest = np.unique(identities[rows], return_counts=True)[1].max()
    if strict and largest > MAX_CLUSTER_SHARE * len(table):
        raise UserError(
            f"{note} Otherwise, a fold that tests one of them could not train on {largest} of the "
            f"{len(table)} utterances. allow_confounds=true continues anyway."
        )
    return [note]


def unusable_files_error(rows: pd.DataFrame) -> UserError:
    """One error that lists each row's file with its `cause`."""
    names = utterance_names(rows)
    lines = [f"  {name}: {cause}" for name, cause in zip(names, rows["cause"], strict=True)]
    remedy = "Fix them, or leave them out with skip_bad_files=true."
    return UserError("\n".join([f"{len(rows)} file(s) cannot be used. {remedy}", *lines]))


def utterance_note(rows: pd.DataFrame, finding: str) -> str:
    """A note that counts and names the rows. `finding` continues "These utterances"."""
    names = examples((Path(name).name for name in dict.fromkeys(utterance_names(rows))), limit=10)
    return f"{len(rows)} utterance(s) {finding}: {names}."


def mostly_undefined(values: np.ndarray, groups: list[FeatureGroup]) -> np.ndarray:
    """A mask of the rows in which most features of some group are missing."""
    mask = np.zeros(len(values), dtype=bool)
    for rows in large.by_rows(values.shape):
        for missing in split_by_group(np.isnan(values[rows]), groups):
            mask[rows] |= missing.sum(axis=1) > 0.75 * missing.shape[1]
    return mask


def with_duplicate_notes(features: Features) -> Features:
    table = features.table
    findings = {
        "are duplicates of one another": pd.Series(features.identities).duplicated(keep=False),
        "overlap one another": table.index.isin(overlapping_segments(table).ravel()),
    }
    content = "text" if features.corpus.text_only else "audio"
    notes = [
        utterance_note(table[rows], f"{finding}, and no fold trains on {content} that it tests")
        for finding, rows in findings.items()
        if rows.any()
    ]
    return dataclasses.replace(features, corpus=features.corpus.with_notes(*notes))
