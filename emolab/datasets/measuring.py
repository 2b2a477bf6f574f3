"""Measuring a corpus: its features, and notes on what is wrong with its audio."""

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
from emolab.datasets.features import Features
from emolab.diagnostics.bandwidth import band_notes, parse_bandwidth
from emolab.diagnostics.confounds import (
    common_bandwidth,
    confounds,
    looks_narrow,
    pilot_rows,
    read_formats,
    speaker_confounds,
)
from emolab.diagnostics.inspection import Inspection, fingerprints, identities, suspects
from emolab.dsp.bandwidth import Band
from emolab.errors import UserError
from emolab.evaluation.shared_audio import overlapping_segments
from emolab.features import extraction
from emolab.features.altered import band_limited
from emolab.features.group import FeatureGroup, split_by_group

#: So many rows of each class are inspected first, to see whether some audio is narrow.
PILOT_ROWS = 16


#: Headers of this many rows of each class show any confound that is strong enough to matter.
HEADER_ROWS = 100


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
    """Without `trains`, the features are for a saved model, which cannot learn a confound."""
    hz, table, inspection = parse_bandwidth(bandwidth), corpus.table, Inspection()
    formats = read_formats(table["file"][pilot_rows(corpus, HEADER_ROWS)], enough=60)
    stored = confounds(corpus, formats[["sample rate", "channel count", "encoding"]])
    for confound in stored:
        if confound.property == "encoding" and trains and not allow_confounds:
            encodings = formats["encoding"].dropna().unique()
            raise UserError(
                f"{confound} The files are stored as {examples(encodings)}. "
                "Convert all classes from their originals in one way. allow_confounds=true goes "
                "on anyway, with a score that cannot be trusted."
            )
    resampled = any(confound.property == "sample rate" for confound in stored)
    common_band = functools.partial(common_bandwidth, corpus, resampled=resampled)
    measure = functools.partial(
        extraction.extract, cache=feature_cache(), workers=workers, stop_at_limit=not skip_bad_files
    )
    if bandwidth == "auto":
        # One pass decodes each file once. Only a corpus that shows cut-offs is inspected first.
        pilot = measure(corpus.take(pilot_rows(corpus, PILOT_ROWS)).table, [inspection])
        if resampled or looks_narrow(pilot.tables[0]):
            hz = common_band(measure(table, [inspection]).tables[0])
    extracted = measure(table, [inspection], band_limited(groups, hz))
    skipped = table.loc[list(extracted.problems)].assign(cause=extracted.problems.values())
    if len(skipped) and (not skip_bad_files or len(skipped) == len(table)):
        raise unusable_files_error(skipped)
    audio = extracted.tables[0]
    common = common_band(audio)
    if bandwidth == "auto" and common != hz:  # the pilot missed every narrow recording
        hz = common
        extracted = measure(table, [inspection], band_limited(groups, hz))
    values = extracted.tables[1]
    usable = ~corpus.table.index.isin(skipped.index)
    findings = {
        "were left out as unusable": ~usable,
        **{f"are {kind}": rows for kind, rows in suspects(audio).drop(columns="clipped").items()},
        "have many undefined features (whispered, silent or too short), which are imputed in "
        "each fold": mostly_undefined(values.to_numpy(), groups) & usable,
    }
    notes = [utterance_note(table[rows], what) for what, rows in findings.items() if rows.any()]
    notes += band_notes(hz, common, trains=trains)
    notes += [str(confound) for confound in stored if confound.property != "sample rate"]
    notes += map(str, speaker_confounds(corpus))
    result = Features(
        corpus.with_notes(*extracted.notes, *notes),
        values,
        identities(fingerprints(audio), overlapping_segments(table)),
        groups=groups,
        longest_seconds=float(audio["audio.seconds"].max()),
        bandwidth=hz,
        prints=fingerprints(audio),
        skipped=skipped,
    )
    return with_duplicate_notes(result.take(usable) if len(skipped) else result)


def unusable_files_error(rows: pd.DataFrame) -> UserError:
    """The one error that lists each row's file with its `cause`."""
    lines = [
        f"  {place}: {cause}" for place, cause in zip(places(rows), rows["cause"], strict=True)
    ]
    remedy = "Mend them, or leave them out with skip_bad_files=true."
    return UserError("\n".join([f"{len(rows)} file(s) cannot be used. {remedy}", *lines]))


def places(rows: pd.DataFrame) -> list[str]:
    return [
        file if np.isnan(start) or not start else f"{file} at {start:g} s"
        for file, start in zip(rows["file"], rows["start"], strict=True)
    ]


def utterance_note(rows: pd.DataFrame, finding: str) -> str:
    names = examples((Path(place).name for place in dict.fromkeys(places(rows))), limit=10)
    return f"{len(rows)} utterance(s) {finding}: {names}."


def mostly_undefined(values: np.ndarray, groups: list[FeatureGroup]) -> np.ndarray:
    found = np.zeros(len(values), dtype=bool)
    for rows in large.by_rows(values.shape):
        for missing in split_by_group(np.isnan(values[rows]), groups):
            found[rows] |= missing.mean(axis=1) > 0.75
    return found


def with_duplicate_notes(features: Features) -> Features:
    table = features.table
    findings = {
        "are duplicates of one another": pd.Series(features.identities).duplicated(keep=False),
        "overlap one another": table.index.isin(overlapping_segments(table).ravel()),
    }
    notes = [
        utterance_note(table[rows], f"{finding}, and no fold trains on audio that it tests")
        for finding, rows in findings.items()
        if rows.any()
    ]
    return dataclasses.replace(features, corpus=features.corpus.with_notes(*notes))
