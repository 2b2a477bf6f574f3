"""A corpus becomes features."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from emolab import catalog, large
from emolab.api.bands import band_notes, stated_band
from emolab.api.confounds import (
    common_bandwidth,
    confounds,
    looks_narrow,
    pilot_rows,
    speaker_confounds,
)
from emolab.api.features import Features, GroupSettings
from emolab.api.file_formats import read_formats
from emolab.corpora.cells import examples
from emolab.corpora.corpus import Corpus
from emolab.dsp.bandwidth import Band
from emolab.errors import UserError, unknown
from emolab.evaluation.shared_audio import overlapping
from emolab.features import extraction
from emolab.features.altered import limited
from emolab.features.copies import row_identities
from emolab.features.group import FeatureGroup, split_by_group
from emolab.features.inspection import Inspection, fingerprints, identities, suspects
from emolab.features.selection import canonical, family, select_groups
from emolab.interrupts import interruptible
from emolab.locations import feature_cache
from emolab.parallel import Workers

#: So many rows of each class are inspected first, to see whether some audio is narrow.
PILOT_ROWS = 16
#: Headers of this many rows of each class show any confound that is strong enough to matter.
HEADER_ROWS = 100


def make_groups(features: str, settings: GroupSettings | None = None) -> list[FeatureGroup]:
    """The groups that `features` names; `settings` overrides their YAML files."""
    settings = settings or {}
    known = {
        *catalog.choices("group"),
        *(name for name in settings if "_target_" in settings[name]),
    }
    for name in settings.keys() - known:
        raise unknown("feature group", name, known)
    names = canonical(features, known)
    return select_groups(
        names,
        lambda name: catalog.build(
            catalog.resolve("group", {**settings.get(name, {}), "name": name})
        ),
    )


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
    """The features of every utterance, from the cache where it has them.

    Parameters
    ----------
    corpus : Corpus
        From `load_corpus`.
    features : str or list of FeatureGroup
        Groups or their parts, joined by +.
    settings : dict, optional
        Changes groups' parameters, as in {"int": {"tolerance": 0.01}}.
    skip_bad_files : bool
        Leave out unusable files. Otherwise one `UserError` lists them all.
    bandwidth : "auto", float, pair of floats or None
        The band that is analysed, in Hz. With "auto" it is what all the audio has if bandwidth
        goes with the label, and otherwise, as with None, everything.
    allow_confounds : bool
        Go on although the files' lossy encoding is confounded with the label, which fakes scores.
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
        raise UserError("features is one string, such as 'std+vq', or a list of FeatureGroups.")
    if corpus.features is not None:
        if stated_band(bandwidth):
            raise UserError("A feature table has no audio to filter. Leave bandwidth unset.")
        values = large.take(corpus.features, columns=ready_made_columns(corpus.features, features))
        corpus = corpus.noting(*map(str, speaker_confounds(corpus)))
        return _noting_copies(
            Features(corpus, values, row_identities(corpus.features, corpus.table))
        )
    groups = make_groups(features, settings) if isinstance(features, str) else list(features)
    measured = measure_corpus(
        corpus, groups, bandwidth, Workers.of(jobs), skip_bad_files, allow_confounds=allow_confounds
    )
    families = (family(group.name) for group in groups)
    return dataclasses.replace(
        measured, settings={name: (settings or {}).get(name, {}) for name in families}
    )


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
    hz, table, inspection = stated_band(bandwidth), corpus.table, Inspection()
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
    extracted = measure(table, [inspection], limited(groups, hz))
    skipped = table.loc[list(extracted.problems)].assign(cause=extracted.problems.values())
    if len(skipped) and (not skip_bad_files or len(skipped) == len(table)):
        raise unusable(skipped)
    audio = extracted.tables[0]
    common = common_band(audio)
    if bandwidth == "auto" and common != hz:  # the pilot missed every narrow recording
        hz = common
        extracted = measure(table, [inspection], limited(groups, hz))
    values = extracted.tables[1]
    usable = ~corpus.table.index.isin(skipped.index)
    findings = {
        "were left out as unusable": ~usable,
        **{f"are {kind}": rows for kind, rows in suspects(audio).drop(columns="clipped").items()},
        "have many undefined features (whispered, silent or too short), which are imputed in "
        "each fold": mostly_undefined(values.to_numpy(), groups) & usable,
    }
    notes = [naming(table[rows], what) for what, rows in findings.items() if rows.any()]
    notes += band_notes(hz, common, trains=trains)
    notes += [str(confound) for confound in stored if confound.property != "sample rate"]
    notes += map(str, speaker_confounds(corpus))
    result = Features(
        corpus.noting(*extracted.notes, *notes),
        values,
        identities(fingerprints(audio), overlapping(table)),
        groups=groups,
        longest_seconds=float(audio["audio.seconds"].max()),
        bandwidth=hz,
        prints=fingerprints(audio),
        skipped=skipped,
    )
    return _noting_copies(result.take(usable) if len(skipped) else result)


def unusable(rows: pd.DataFrame) -> UserError:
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


def naming(rows: pd.DataFrame, finding: str) -> str:
    names = examples((Path(place).name for place in dict.fromkeys(places(rows))), limit=10)
    return f"{len(rows)} utterance(s) {finding}: {names}."


def mostly_undefined(values: np.ndarray, groups: list[FeatureGroup]) -> np.ndarray:
    found = np.zeros(len(values), dtype=bool)
    for rows in large.by_rows(values.shape):
        for missing in split_by_group(np.isnan(values[rows]), groups):
            found[rows] |= missing.mean(axis=1) > 0.75
    return found


def ready_made_columns(values: pd.DataFrame, features: str | Sequence[FeatureGroup]) -> np.ndarray:
    """A mask of a feature table's columns: all, unless other groups than the default are named."""
    if not isinstance(features, str) or features == catalog.default("features"):
        return np.ones(values.shape[1], dtype=bool)
    chosen = [values.columns.str.startswith(f"{name}.") for name in features.split("+")]
    if not all(columns.any() for columns in chosen):
        raise UserError(f"The table lacks columns for features={features}. Leave features unset.")
    return np.any(chosen, axis=0)


def _noting_copies(features: Features) -> Features:
    table = features.table
    findings = {
        "are duplicates of one another": pd.Series(features.identities).duplicated(keep=False),
        "overlap one another": table.index.isin(overlapping(table).ravel()),
    }
    notes = [
        naming(table[rows], f"{finding}, and no fold trains on audio that it tests")
        for finding, rows in findings.items()
        if rows.any()
    ]
    return dataclasses.replace(features, corpus=features.corpus.noting(*notes))
