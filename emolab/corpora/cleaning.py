"""The speakers, folds and times of a table of text, checked and spelled one way."""

import re

import pandas as pd

from emolab._runtime.digests import digest
from emolab.corpora.cells import examples, first_place, one_spelling
from emolab.corpora.columns.contents import SEXES, part_of_split
from emolab.corpora.formats.numbers import segment_times
from emolab.errors import UserError
from emolab.speakers import UNKNOWN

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
