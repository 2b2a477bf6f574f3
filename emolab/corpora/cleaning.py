"""The labels, speakers, folds and times of a table of text, checked and spelled one way."""

import pandas as pd

from emolab.corpora.cells import first_place, merge_spellings
from emolab.corpora.formats.numbers import segment_times
from emolab.errors import UserError

_ROLES = {
    **dict.fromkeys(["train", "training", "trn"], "train"),
    **dict.fromkeys(["dev", "devel", "develop", "development", "val", "valid"], "dev"),
    **dict.fromkeys(["validate", "validation"], "dev"),
    **dict.fromkeys(["test", "testing", "tst", "eval", "evaluation"], "test"),
}
_FAILED_FORMULA = r"#(N/A|NV|[A-Z/0]+[!?])"
_SEXES = {
    **dict.fromkeys(["f", "w", "female", "woman", "weiblich", "femme", "féminin"], "female"),
    **dict.fromkeys(["m", "male", "man", "männlich", "homme", "masculin"], "male"),
}


def cleaned(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    if (nameless := table["file"] == "").any():
        raise UserError(f"No file is named at {first_place(table, nameless)}.")
    notes = []
    for column in ("label", "speaker", "fold"):
        blank = table[column] == ""
        if blank.any() and not blank.all():
            raise UserError(
                f"The {column} is blank on {blank.sum()} of {len(table)} rows, first at "
                f"{first_place(table, blank)}. Fill it in on every row, or on none."
            )
        if (failed := table[column].str.fullmatch(_FAILED_FORMULA)).any():
            raise UserError(
                f"The {column} at {first_place(table, failed)} is {table[column][failed].iloc[0]}, "
                "a spreadsheet formula that failed. Correct it."
            )
        table[column], merged = merge_spellings(table[column])
        if merged:
            notes.append(f"Merged spellings of a {column}: {', '.join(merged)}.")
    _refuse_lost_zeros(table["speaker"])
    table["start"], table["end"] = segment_times(table)
    table["fold"] = _folds(table)
    if "sex" in table:
        table["sex"] = table["sex"].str.strip().str.lower().map(_SEXES).fillna(table["sex"])
    return table.reset_index(drop=True), notes


def _refuse_lost_zeros(speakers: pd.Series) -> None:
    """One person under two names would be on both sides of a fold."""
    seen: dict[str, str] = {}
    for speaker in sorted(filter(str.isdecimal, speakers.unique())):
        if (other := seen.setdefault(speaker.lstrip("0"), speaker)) != speaker:
            raise UserError(
                f"The speakers '{other}' and '{speaker}' may be one person, as spreadsheets drop "
                "leading zeros. Spell them alike if so, and tell them apart by a letter if not."
            )


def _folds(table: pd.DataFrame) -> pd.Series:
    roles = table["fold"].str.lower().map(_ROLES)
    if roles.isna().all():
        return table["fold"]
    if (other := roles.isna()).any():
        raise UserError(
            f"The fold '{table['fold'][other].iloc[0]}' at {first_place(table, other)} is none of "
            "train, dev and test. Use these roles on every row, or names of test folds on all."
        )
    return roles
