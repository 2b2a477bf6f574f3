"""Checking what a loader returned."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from emolab._runtime import large
from emolab._runtime.digests import digest
from emolab.blocks import Blocks
from emolab.corpora.annotations.columns import Claims, names_in, rated_for
from emolab.corpora.annotations.raters import (
    judged,
)
from emolab.corpora.annotations.ratings import (
    as_numbers,
    numbers_in,
    refuse_constant,
    without_ratings_as_labels,
)
from emolab.corpora.annotations.scales import (
    checked_scales,
    parts_on_one_scale,
)
from emolab.corpora.cells import as_text, examples, first_place, one_spelling, segment_times, tidy
from emolab.corpora.contents import SEXES
from emolab.corpora.corpus import COLUMNS, Corpus, Vote
from emolab.corpora.headers import part_of_split
from emolab.corpora.labelling import (
    assign_labels,
    refuse_several_labels,
    voted_rows,
)
from emolab.corpora.leakage import without_leakage
from emolab.errors import UserError
from emolab.speakers import UNKNOWN


def prepare(
    name: str,
    loaded: pd.DataFrame | Corpus,
    *,
    labels: Sequence | None = None,
    mapping: str | Mapping | None = None,
    targets: str | Sequence[str] | Mapping | None = None,
    scale: Sequence[float] | Mapping | None = None,
    raters: Sequence[str] | None = None,
    votes: Sequence[str] | None = None,
    missing: object = None,
    ties: object = None,
    min_agreement: float | None = None,
    soft_labels: bool | None = None,
    levels: Mapping | None = None,
    label_column: str | None = None,
    kept: Collection[str] | None = None,
) -> Corpus:
    """Validate and complete what a loader returned. conf/corpus.yaml explains the options.

    `label_column` is the user's own name for the labels, which may show that they are ratings.
    Unless `kept` is None, features that leak the targets are left out, except those that it names.
    """
    corpus = as_corpus(name, loaded)
    claims = Claims.of(corpus.targets if targets is None else targets, raters, votes)
    blanks = names_in(missing, "missing")
    table, cells = claims.split(_as_text(name, corpus.table, needs_label=not claims.columns))
    corpus = rated_for(replace(corpus, name=name, table=_with_all_columns(table)), claims)

    ratings = {
        name: numbers_in(as_numbers(cells, own, levels, blanks), own, blanks)
        for name, own in claims.targets.items()
    }
    stated = checked_scales(corpus, cells, ratings, scale)
    corpus, decides = judged(corpus, claims, cells, ratings, blanks)
    vote = Vote(decides, tuple(names_in(ties, "ties")), min_agreement or 0, soft_labels or False)
    corpus = _cleaned(_annotated(replace(corpus, vote=vote)))
    label_columns = claims.raters or [label_column or "COLUMN"]
    if mapping is None and not claims.votes and not corpus.targets:
        refuse_several_labels(corpus, label_columns)
    if labels is None and mapping is None and not claims.votes:
        corpus = without_ratings_as_labels(corpus, label_columns)
    if kept is not None and corpus.features is not None:
        corpus = without_leakage(corpus, corpus.features, kept)
    corpus = assign_labels(parts_on_one_scale(corpus, stated), labels, mapping)
    refuse_constant(corpus.table, corpus.targets)
    if corpus.features is None:
        return replace(corpus, table=_in_file_order(corpus.table))
    return _with_finite_features(corpus, corpus.features)


def as_corpus(name: str, loaded: pd.DataFrame | Corpus) -> Corpus:
    """What a loader returned, yet to be checked."""
    corpus = loaded if isinstance(loaded, Corpus) else Corpus(name, loaded)
    if not isinstance(corpus.table, pd.DataFrame) or "file" not in corpus.table:
        raise UserError(f"The loader of {name} must return a DataFrame with file and label.")
    return corpus


def _as_text(name: str, table: pd.DataFrame, *, needs_label: bool) -> pd.DataFrame:
    if needs_label and "label" not in table:
        raise UserError(f"The loader of {name} must return a DataFrame with file and label.")
    return pd.DataFrame({str(column): as_text(table[column]) for column in table.columns})


def _with_all_columns(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(**{column: "" for column in COLUMNS if column not in table})
    table = table[[*COLUMNS, *(column for column in table.columns if column not in COLUMNS)]]
    return table.assign(**{column: tidy(table[column]) for column in ("speaker", "label", "fold")})


def _annotated(corpus: Corpus) -> Corpus:
    """The rows that have a rating or, without targets, a label or a vote. Lines stay known."""
    table, voted = corpus.table, voted_rows(corpus)
    if corpus.vote != Vote(corpus.vote.decides) and not voted.any():
        raise UserError(
            "dataset.ties, min_agreement and soft_labels need several raters' classes: "
            "dataset.raters, dataset.votes, or a row per rating with a column rater."
        )
    if corpus.vote.ties and not corpus.vote.decides:
        raise UserError(f"dataset.ties settles votes, but {corpus.name} has its own labels.")
    if corpus.targets:
        what, kept = "rating", table[list(corpus.targets)].notna().any(axis=1).to_numpy()
    else:
        what, kept = "label", voted if corpus.vote.decides else (table["label"] != "").to_numpy()
    if not kept.any():
        raise UserError(f"The dataset {corpus.name} has no row with a {what}.")
    if not kept.all():
        files = table["file"][~kept]
        corpus = corpus.with_notes(
            f"Left out {len(files)} row(s) without a {what}: {examples(files)}."
        )
        before, after = (
            set(map(part_of_split, folds.unique()))
            for folds in (table["fold"], table["fold"][kept])
        )
        if "test" in before - after:
            corpus = corpus.with_notes(
                f"No test row has a {what}, so the test set cannot be scored."
                + (" protocol=split scores the development set, dev." if "dev" in after else "")
            )
    return replace(corpus.take(kept), table=table[kept])


def _cleaned(corpus: Corpus) -> Corpus:
    labels, merged = one_spelling(corpus.table, "label")
    table, notes = cleaned(corpus.table.assign(label=labels))
    return replace(corpus, table=table).with_notes(*merged, *notes)


def _in_file_order(table: pd.DataFrame) -> pd.DataFrame:
    """Scores must not depend on the order in which a disk or a manifest lists the files."""
    # pathlib is many times slower, and keeps "..".
    files = [os.path.abspath(file) for file in table["file"].tolist()]  # noqa: PTH100
    ordered = table.assign(file=files).sort_values(list(COLUMNS), na_position="first")
    return ordered.reset_index(drop=True)


def _with_finite_features(corpus: Corpus, features: pd.DataFrame) -> Corpus:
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


# What lists write for a speaker whom they do not know.
_NOBODY = r"(?i:unknown([ _]?speaker)?|unk|unbekannt|inconnu|n/a|none|null)|nan|NaN|-1|-+|\?+"


def cleaned(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    if (nameless := table["file"] == "").any():
        raise UserError(f"No file is named at {first_place(table, nameless)}.")
    notes = []
    for column in ("speaker", "fold"):
        blank = table[column] == ""
        if blank.any() and not blank.all():
            raise UserError(
                f"The {column} is blank on {blank.sum()} of {len(table)} rows, first at "
                f"{first_place(table, blank)}. Fill it in on every row, or on none."
            )
        table[column], merged = one_spelling(table, column)
        notes += merged
    table["start"], table["end"] = segment_times(table)
    folds = _folds(table)
    if pooled := _pooled(table["fold"], folds):
        notes.append(f"Took as one part of the split: {'; '.join(pooled)}.")
        table["fold_original"] = table["fold"]
    table["fold"] = folds
    notes += _name_unknown_speakers(table)
    for _, speakers in table["speaker"].groupby(
        table.get("corpus", pd.Series("", table.index)).to_numpy()
    ):
        _refuse_lost_zeros(speakers)
    if "sex" in table:
        table["sex"] = table["sex"].str.strip().str.lower().map(SEXES).fillna(table["sex"])
    return table.reset_index(drop=True), notes


def _name_unknown_speakers(table: pd.DataFrame) -> list[str]:
    """They are not one voice, and any of them may be a speaker who is known on other rows."""
    speakers = table["speaker"]
    nobody = speakers.str.fullmatch(_NOBODY)
    if not speakers[speakers != "NA"].str.fullmatch("[A-Z]{2,3}").any():  # else it is initials
        nobody |= speakers == "NA"
    if not nobody.any():
        return []
    said = f"The speaker of {nobody.sum()} row(s) is {examples(speakers[nobody].unique())}"
    if nobody.all():
        table["speaker"] = ""
        return [f"{said}, so the corpus names no speakers."]
    rows = zip(table["file"][nobody], table["fold"][nobody], strict=True)
    # Without its folders, so that the name stays when the corpus moves.
    names = [UNKNOWN + digest(re.split(r"[/\\]", file)[-1], fold)[:8] for file, fold in rows]
    table.loc[nobody.to_numpy(), "speaker"] = names
    return [
        f"{said}. Each such recording counts as a voice of its own. It may be anyone's, so "
        "protocols that hold out speakers leave it out; protocol=split uses it."
    ]


def _refuse_lost_zeros(speakers: pd.Series) -> None:
    """One person under two names would be on both sides of a fold."""
    seen: dict[str, str] = {}
    for speaker in sorted(name for name in speakers.unique() if UNKNOWN not in name):
        bare = re.sub(r"(?<=\d)[.,]0+$|(?<!\d)0+(?=\d)|(?<=[^\W\d])[ _-](?=\d)", "", speaker)
        if (other := seen.setdefault(bare.casefold(), speaker)) != speaker:
            raise UserError(
                f"The speakers '{other}' and '{speaker}' may be one person, as spreadsheets drop "
                "and add zeros. Spell them alike if so, and tell them apart by a letter if not."
            )


def _folds(table: pd.DataFrame) -> pd.Series:
    parts = {name: part_of_split(name) for name in table["fold"].unique()}
    # test1 and test2 with nothing to train on are the names of test folds.
    if not any(parts.values()) or (len(parts) > 1 and set(parts.values()) == {"test"}):
        return table["fold"]
    folds = table["fold"].map(parts)
    if (other := folds.isna()).any():
        raise UserError(
            f"The fold '{table['fold'][other].iloc[0]}' at {first_place(table, other)} is none of "
            "train, dev and test. Use these roles on every row, or names of test folds on all; "
            "dataset.columns.fold=false leaves the column unused."
        )
    return folds.astype("str")


def _pooled(names: pd.Series, folds: pd.Series) -> list[str]:
    found = names.groupby(folds.to_numpy()).unique()
    return [f"{' and '.join(sorted(own))} as {part}" for part, own in found.items() if len(own) > 1]
