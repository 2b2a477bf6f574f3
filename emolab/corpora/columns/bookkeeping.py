"""Numeric columns of a feature table that are not measurements, and would give the answer away."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from emolab._runtime import large
from emolab.blocks import Blocks
from emolab.corpora.classes import COMMON
from emolab.corpora.columns.headers import key, names_a_role, words

_NAMES = re.compile(
    r"(unnamed\d*|level\d|indexlevel\d+|index|idx|n[or]|number|row(id|no|number)?)"
    r"|(frame(time|index|number)?|time(stamp)?|(start|end)(time)?ms|instance(id|number)?)"
    r"|(label|class|emotion|target|speaker|file|fold)(id|idx|index|code|num|int|enc|encoded)"
    r"|session(id)?|take|trial|repetition|statement|sentence|text|set|subset|group|age"
)
_NUMBERING = re.compile(r"(?i:[\W_](id|no|nr|age))$|[a-z](ID|Id|No|Nr|Age)$")
# Words that only listeners' judgements have in their names.
_RATED = re.compile(
    "arousal|valen(ce|z)|pleasantness|naturalness|genuineness|ratings?|raters?|annotators?|votes?"
    "|likert|erregung|aktivierung|ewe"
)
# Words that measurements use too, as in max_val, and so count only beside `_SUMMARY`'s.
_PERHAPS_RATED = "|".join(
    [
        "act|activation|aro|arou?s?|val|dom|dominance|dominanz|potency|pleasure|confidence",
        "agreement|emo|emotion|sad|joy",
        *(emotion for emotion in COMMON if len(emotion) > 3),
    ]
)
_SUMMARY = (
    "mean|avg|average|median|sd|std|var|score|gold|ewe|norm|scaled|level|self|perceived|label"
    r"|intensity|share|prob|[nr](?=\d)|\d"
)
_JUDGED = f"(?:{_RATED.pattern}|{_PERHAPS_RATED})"
_ONLY_RATED = re.compile(f"(?:{_SUMMARY})*{_JUDGED}(?:{_JUDGED}|{_SUMMARY})*")
_LONE_LETTER = re.compile(r"(?i)^[aenp]\d*[\W_]|[\W_][a-z]$")  # as in p_anger and val_z
_MOST_RATERS = 24
# With fewer rows, a measurement may count upwards, or be constant in each class, by chance.
FEWEST_ROWS = 6


def named_as_bookkeeping(name: str) -> bool:
    return names_a_role(name) or bool(_NAMES.fullmatch(key(name)) or _NUMBERING.search(name))


def named_as_rating(name: str) -> bool:
    if any(map(_RATED.fullmatch, words(name))):
        return True
    return bool(_ONLY_RATED.fullmatch(key(_LONE_LETTER.sub("", name))))


def ratings_by_name(names: Sequence[str]) -> list[str]:
    """Without long runs such as activation_0 to activation_511, which are a network's."""
    found = {name: re.sub(r"\d+", "", name) for name in names if named_as_rating(name)}
    sizes = Counter(found.values())
    initials = [name for name in names if key(name) in ("a", "v", "d")]
    return [
        name
        for name, run in found.items()
        if sizes[run] <= _MOST_RATERS or any(map(_RATED.fullmatch, words(run)))
    ] + (initials if {"a", "v"} <= set(map(key, initials)) else [])


def giveaways(features: pd.DataFrame, table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Masks over the columns of `features`, by what they are in place of features."""
    values = features.to_numpy()
    if len(values) < FEWEST_ROWS:
        return {}
    found = {"numbering the rows": _counts_rows(values)}
    for role in table.filter(["speaker", "fold"]):
        found[f"constant within each {role}"] = constant_within(values, table[role])
    return found


def _counts_rows(values: np.ndarray) -> np.ndarray:
    """Whole numbers that rise from row to row, or are a shuffled run such as 0 to n − 1."""
    first = np.sort(values[:200], axis=0)
    found = (first == np.floor(first)).all(axis=0) & (first[1:] > first[:-1]).all(axis=0)
    for place in np.flatnonzero(found & np.isfinite(values[0])).tolist():
        column = np.nan_to_num(_column(values, place).to_numpy(), nan=0.5, posinf=0, neginf=0)
        counts = (np.diff(column) > 0).all() or (np.diff(np.sort(column)) == 1).all()
        found[place] = counts and not (column % 1).any()
    return found & np.isfinite(values[0])


def _column(values: np.ndarray, place: int) -> pd.Series:
    parts = [values[rows, place].astype(float) for rows in large.by_rows(values.shape)]
    return pd.Series(np.concatenate(parts))


def constant_within(values: np.ndarray, groups: pd.Series) -> np.ndarray:
    """Columns that differ between groups, and never within one. A row's group may be missing."""
    members = groups.factorize()[0]
    known, firsts = np.unique(members, return_index=True)
    firsts = firsts[known >= 0]
    if not 0 < 2 * len(firsts) <= groups.count():
        return np.zeros(values.shape[1], dtype=bool)
    expected = np.array(Blocks.of(values)[firsts], values.dtype)

    def varies() -> np.ndarray:
        return np.fmax.reduce(expected, axis=0) > np.fmin.reduce(expected, axis=0)

    columns = np.flatnonzero(varies() | np.isnan(expected).any(axis=0))
    n_repeats = np.zeros(values.shape[1], dtype=int)
    # Row by row, all real features drop out at once.
    for rows in large.by_rows(values.shape):
        for row, group in zip(values[rows], members[rows], strict=True) if len(columns) else ():
            if group >= 0:
                found, wanted = row[columns], expected[group, columns]
                expected[group, columns] = np.fmax(found, wanted)
                n_repeats[columns] += found == wanted
                columns = columns[~(found < wanted) & ~(found > wanted)]
    is_constant = np.isin(np.arange(values.shape[1]), columns)
    return is_constant & varies() & (n_repeats > 1.5 * len(firsts))
