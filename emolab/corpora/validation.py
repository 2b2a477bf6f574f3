"""Validating what a loader returned, up to but not including the labelling."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from emolab._runtime import large
from emolab._runtime.digests import digest
from emolab.blocks import Blocks
from emolab.corpora.annotations.columns import AnnotationColumns, parse_names, select_targets
from emolab.corpora.annotations.raters import (
    collect_judgements,
)
from emolab.corpora.annotations.ratings import (
    blank_missing,
    check_labels_are_answers,
    check_labels_are_classes,
    parse_ratings,
)
from emolab.corpora.annotations.scales import (
    align_scales_within,
    check_scales,
)
from emolab.corpora.cells import (
    as_text,
    examples,
    locate_row,
    normalize_text,
    parse_segment_times,
    unify_spellings,
)
from emolab.corpora.contents import SEXES
from emolab.corpora.corpus import COLUMNS, Corpus, Vote
from emolab.corpora.headers import split_part
from emolab.corpora.labelling import (
    check_single_labels,
    voted_rows,
)
from emolab.corpora.leakage import drop_leaking_features
from emolab.errors import UserError
from emolab.speakers import UNKNOWN

# Placeholders for an unknown speaker.
_UNKNOWN_SPEAKER = (
    r"(?i:unknown([ _]?speaker)?|unk|unbekannt|inconnu|n/a|none|null)|nan|NaN|-1|-+|\?+"
)


def validate(
    name: str,
    loaded: pd.DataFrame | Corpus,
    *,
    targets: str | Sequence[str] | Mapping | None = None,
    raters: Sequence[str] | None = None,
    votes: Sequence[str] | None = None,
    missing: object = None,
    levels: Mapping | None = None,
    scale: Sequence[float] | Mapping | None = None,
    shared_scale: Sequence[float] | Mapping | None = None,
    labels: Sequence | None = None,
    mapping: str | Mapping | None = None,
    label_column: str | None = None,
    keep: Collection[str] | None = None,
) -> Corpus:
    """Validate and complete a loader's result. conf/corpus.yaml explains the options.

    Votes are not counted here, and `labels` and `mapping` are not applied: they only confirm that
    unusual labels are classes. `label_column` is the original name of the label column. Features
    that leak the targets are left out, except those in `keep`; None skips that check.
    """
    corpus = as_corpus(name, loaded)
    annotations = AnnotationColumns.of(
        corpus.targets if targets is None else targets, raters, votes
    )
    missing_codes = parse_names(missing, "missing")
    text = pd.DataFrame({str(column): as_text(cells) for column, cells in corpus.table.items()})
    if not annotations.columns and corpus.judgements is None and not any(text.get("label", ())):
        return _validate_unlabelled(replace(corpus, name=name, table=_add_missing_columns(text)))
    table, cells = annotations.split(text)
    corpus = replace(corpus, name=name, table=_add_missing_columns(table))
    corpus = select_targets(corpus, annotations)
    if not annotations.columns:  # beside ratings, a code such as 0 may be a class
        answers = blank_missing(corpus.table["label"], missing_codes)
        corpus = replace(corpus, table=corpus.table.assign(label=answers))

    has_scale = scale is not None or shared_scale is not None
    ratings = {
        target: parse_ratings(cells, columns, levels, missing_codes, has_scale=has_scale)
        for target, columns in annotations.targets.items()
    }
    scales = check_scales(corpus, cells, ratings, scale, shared_scale)
    corpus, votes_decide = collect_judgements(corpus, annotations, cells, ratings, missing_codes)
    corpus = _clean(_drop_unannotated(replace(corpus, vote=Vote(votes_decide))))

    if mapping is None and not annotations.votes:
        label_columns = annotations.raters or [label_column or "COLUMN"]
        if not corpus.targets:
            check_single_labels(corpus, label_columns)
        if labels is None:
            corpus = check_labels_are_classes(corpus, label_columns)
    if labels is None and mapping != {} and not (annotations.votes or corpus.targets):
        check_labels_are_answers(corpus, mapping)
    # Before the scales are aligned, while a copy of the ratings still equals them.
    if keep is not None and corpus.features is not None:
        corpus = drop_leaking_features(corpus, corpus.features, keep, missing_codes)
    corpus = align_scales_within(corpus, scales)
    if corpus.features is not None:
        return _replace_infinite_features(corpus, corpus.features)
    return corpus if corpus.text_only else replace(corpus, table=_sort_by_file(corpus.table))


def as_corpus(name: str, loaded: pd.DataFrame | Corpus) -> Corpus:
    """Wrap a loader's result as a `Corpus`, which is not validated yet."""
    corpus = loaded if isinstance(loaded, Corpus) else Corpus(name, loaded)
    table = corpus.table
    if not isinstance(table, pd.DataFrame) or table.filter(["file", "transcript"]).columns.empty:
        raise UserError(f"The loader of {name} must return a DataFrame with file or transcript.")
    if "file" in table:
        return corpus
    return replace(corpus, table=table.assign(file=range(1, len(table) + 1)), text_only=True)


def _validate_unlabelled(corpus: Corpus) -> Corpus:
    """Keep every row, in its order. No folds are made, so speakers and folds may be incomplete."""
    table = corpus.table
    _check_files_named(table)
    start, end = parse_segment_times(table)
    table = table.assign(start=start, end=end).reset_index(drop=True)
    table = _with_absolute_paths(table) if corpus.has_audio else table
    why = corpus.why_unlabelled or f"The dataset {corpus.name} has no row with a label."
    return replace(corpus, table=table, why_unlabelled=why)


def _check_files_named(table: pd.DataFrame) -> None:
    if (no_file := table["file"] == "").any():
        raise UserError(f"No file is named at {locate_row(table, no_file)}.")


def _with_absolute_paths(table: pd.DataFrame) -> pd.DataFrame:
    # pathlib is many times slower, and keeps "..".
    return table.assign(file=[os.path.abspath(f) for f in table["file"].tolist()])  # noqa: PTH100


def _add_missing_columns(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(**{column: "" for column in COLUMNS if column not in table})
    table = table[[*COLUMNS, *(column for column in table.columns if column not in COLUMNS)]]
    return table.assign(
        **{column: normalize_text(table[column]) for column in ("speaker", "label", "fold")}
    )


def _drop_unannotated(corpus: Corpus) -> Corpus:
    """Keep the rows that have a rating or, without targets, a label or a vote."""
    table = corpus.table
    if corpus.targets:
        kind, annotated = "rating", table[list(corpus.targets)].notna().any(axis=1).to_numpy()
    elif corpus.vote.decides:
        kind, annotated = "label", voted_rows(corpus)
    else:
        kind, annotated = "label", (table["label"] != "").to_numpy()
    if not annotated.any():
        raise UserError(f"The dataset {corpus.name} has no row with a {kind}.")
    if not annotated.all():
        files = table["file"][~annotated]
        corpus = corpus.with_notes(
            f"Left out {len(files)} row(s) without a {kind}: {examples(files)}."
        )
        before = set(map(split_part, table["fold"].unique()))
        after = set(map(split_part, table["fold"][annotated].unique()))
        if "test" in before - after:
            corpus = corpus.with_notes(
                f"No test row has a {kind}, so the test set cannot be scored."
                + (" protocol=split scores the development set, dev." if "dev" in after else "")
            )
    # The index keeps the line numbers for later messages.
    return replace(corpus.take(annotated), table=table[annotated])


def _sort_by_file(table: pd.DataFrame) -> pd.DataFrame:
    """Sort the rows, so that scores do not depend on the order of a folder or a manifest."""
    keys = list(table.filter([*COLUMNS, "channel"]))
    ordered = _with_absolute_paths(table).sort_values(keys, na_position="first")
    return ordered.reset_index(drop=True)


def _replace_infinite_features(corpus: Corpus, features: pd.DataFrame) -> Corpus:
    features = large.take(features)
    infinite = sum(np.isinf(block).sum(axis=0) for block in large.blocks_of(features))
    if np.any(infinite):
        finite = Blocks.of(features.to_numpy()).then(lambda X: np.where(np.isinf(X), np.nan, X))
        names, columns = features.columns, examples(features.columns[infinite > 0])
        features = pd.DataFrame(
            finite.write_to(large.empty(finite.shape)), columns=names, copy=False
        )
        corpus = corpus.with_notes(
            f"Took {np.sum(infinite)} infinite value(s) as missing: {columns}."
        )
    return replace(corpus, features=features)


def _clean(corpus: Corpus) -> Corpus:
    """Unify the spellings of labels, speakers, folds and sexes, and parse the times."""
    labels, notes = unify_spellings(corpus.table, "label")
    table = corpus.table.assign(label=labels)
    _check_files_named(table)
    for column in ("speaker", "fold"):
        blank = table[column] == ""
        if blank.any() and not blank.all():
            raise UserError(
                f"The {column} is blank on {blank.sum()} of {len(table)} rows, first at "
                f"{locate_row(table, blank)}. Fill it in on every row, or on none."
            )
        table[column], merged = unify_spellings(table, column)
        notes += merged
    table["start"], table["end"] = parse_segment_times(table)
    folds = _normalize_folds(table)
    if pooled := _describe_pooled_folds(table["fold"], folds):
        notes.append(f"Took as one part of the split: {'; '.join(pooled)}.")
        table["fold_original"] = table["fold"]
    table["fold"] = folds
    notes += _rename_unknown_speakers(table)
    for _, speakers in table["speaker"].groupby(
        table.get("corpus", pd.Series("", table.index)).to_numpy()
    ):
        _check_speaker_spellings(speakers)
    if "sex" in table:
        table["sex"] = table["sex"].str.strip().str.lower().map(SEXES).fillna(table["sex"])
    return replace(corpus, table=table.reset_index(drop=True)).with_notes(*notes)


def _rename_unknown_speakers(table: pd.DataFrame) -> list[str]:
    """Give each recording of an unknown speaker its own name, as they are not one person."""
    speakers = table["speaker"]
    is_unknown = speakers.str.fullmatch(_UNKNOWN_SPEAKER)
    if not speakers[speakers != "NA"].str.fullmatch("[A-Z]{2,3}").any():  # otherwise NA is initials
        is_unknown |= speakers == "NA"
    if not is_unknown.any():
        return []
    opening = (
        f"The speaker of {is_unknown.sum()} row(s) is {examples(speakers[is_unknown].unique())}"
    )
    if is_unknown.all():
        table["speaker"] = ""
        return [f"{opening}, so the corpus names no speakers."]
    rows = zip(table["file"][is_unknown], table["fold"][is_unknown], strict=True)
    # Without its folders, so that the name stays when the corpus moves.
    names = [UNKNOWN + digest(re.split(r"[/\\]", file)[-1], fold)[:8] for file, fold in rows]
    table.loc[is_unknown.to_numpy(), "speaker"] = names
    return [
        f"{opening}. Each such recording counts as a separate speaker. It may be anyone's, so "
        "speaker-independent protocols leave it out; protocol=split uses it."
    ]


def _check_speaker_spellings(speakers: pd.Series) -> None:
    """Refuse names such as S01 and S1. One person under two names would leak across folds."""
    seen: dict[str, str] = {}
    for speaker in sorted(name for name in speakers.unique() if UNKNOWN not in name):
        canonical = re.sub(r"(?<=\d)[.,]0+$|(?<!\d)0+(?=\d)|(?<=[^\W\d])[ _-](?=\d)", "", speaker)
        if (other := seen.setdefault(canonical.casefold(), speaker)) != speaker:
            raise UserError(
                f"The speakers '{other}' and '{speaker}' may be one person, as spreadsheets drop "
                "and add zeros. Spell them alike if so, and tell them apart by a letter if not."
            )


def _normalize_folds(table: pd.DataFrame) -> pd.Series:
    parts = {name: split_part(name) for name in table["fold"].unique()}
    # test1 and test2 with nothing to train on are the names of test folds.
    if not any(parts.values()) or (len(parts) > 1 and set(parts.values()) == {"test"}):
        return table["fold"]
    folds = table["fold"].map(parts)
    if (other := folds.isna()).any():
        raise UserError(
            f"The fold '{table['fold'][other].iloc[0]}' at {locate_row(table, other)} is not "
            "train, dev or test. Use these on every row, or names of test folds on every row; "
            "dataset.columns.fold=false leaves the column unused."
        )
    return folds.astype("str")


def _describe_pooled_folds(names: pd.Series, folds: pd.Series) -> list[str]:
    found = names.groupby(folds.to_numpy()).unique()
    return [
        f"{' and '.join(sorted(pooled))} as {part}"
        for part, pooled in found.items()
        if len(pooled) > 1
    ]
