"""Numeric columns of a feature table that are not measurements, and would give the answer away."""

import re

import numpy as np
import pandas as pd

from emolab.corpora.headers import key, names_a_role

_NAMES = re.compile(
    r"(unnamed\d*|level\d|indexlevel\d+|index|idx|n[or]|number|row(id|no|number)?)"
    r"|(frame(time|index|number)?|time(stamp)?|(start|end)(time)?ms|instance(id|number)?)"
    r"|(label|class|emotion|target|speaker|file|fold)(id|idx|index|code|num|int|enc|encoded)"
    r"|session(id)?|take|trial|repetition|statement|sentence|text|set|subset|group|age"
    r"|arousal|activation|valence|dominance|potency|(emotion)?(confidence|naturalness)"
)
# With fewer rows, a measurement may count upwards, or be constant in each class, by chance.
_FEWEST_ROWS = 6


def named_as_bookkeeping(name: str) -> bool:
    return names_a_role(name) or bool(_NAMES.fullmatch(key(name)))


def giveaways(values: np.ndarray, table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Masks over the columns of `values` (rows, columns), by what they are in place of features."""
    if len(values) < _FEWEST_ROWS:
        return {}
    found = {"numbering the rows": _counts_rows(values)}
    for role in ("label", "speaker", "fold"):
        if role in table:
            found[f"constant within each {role}"] = _repeats(values, table[role])
    return found


def _counts_rows(values: np.ndarray) -> np.ndarray:
    """Whole numbers that rise from row to row, or are a shuffled run such as 0 to n − 1."""
    whole = np.flatnonzero((values == np.floor(values)).all(axis=0) & np.isfinite(values[0]))
    candidates = np.nan_to_num(values[:, whole], posinf=0, neginf=0)
    rising = (np.diff(candidates, axis=0) > 0).all(axis=0)
    shuffled = (np.diff(np.sort(candidates, axis=0), axis=0) == 1).all(axis=0)
    return np.isin(np.arange(values.shape[1]), whole[rising | shuffled])


def _repeats(values: np.ndarray, groups: pd.Series) -> np.ndarray:
    """Columns that differ between groups, and never within one."""
    _, firsts, members = np.unique(groups.to_numpy(str), return_index=True, return_inverse=True)
    if len(values) < 2 * len(firsts):
        return np.zeros(values.shape[1], dtype=bool)
    expected = values[firsts]
    varies = np.fmax.reduce(expected, axis=0) > np.fmin.reduce(expected, axis=0)
    columns = np.flatnonzero(varies)
    # Row by row, all real features drop out at once.
    for row, group in enumerate(members):
        found, wanted = values[row, columns], expected[group, columns]
        columns = columns[(found == wanted) | (np.isnan(found) & np.isnan(wanted))]
    return np.isin(np.arange(values.shape[1]), columns)
