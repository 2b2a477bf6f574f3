"""What the cells of a column show it to be."""

from collections.abc import Callable

import pandas as pd

from emolab.corpora.classes import COMMON
from emolab.corpora.headers import part_of_split

SEXES = {
    **dict.fromkeys(["f", "w", "female", "woman", "weiblich", "femme", "féminin"], "female"),
    **dict.fromkeys(["m", "male", "man", "männlich", "homme", "masculin"], "male"),
}
_MOST_KINDS = 50


def has_few_values(column: pd.Series) -> bool:
    """As classes and folds have, and measurements have not."""
    return (
        column.nunique() <= _MOST_KINDS and not column.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()
    )


def could_be_classes(column: pd.Series) -> bool:
    kinds = column[column != ""].nunique()
    return 1 < kinds < len(column) and has_few_values(column) and not holds_sentences(column)


def as_emotions(column: pd.Series) -> pd.Series:
    """In one spelling, with the usual name for each emotion."""
    return column.str.casefold().replace(COMMON)


def holds_emotions(column: pd.Series) -> bool:
    """Not so a sentiment or a style of speech, which shares only `neutral` with them."""
    if _share(column, lambda cell: cell.casefold() in COMMON) < 0.5:
        return False
    return bool({COMMON.get(cell.casefold()) for cell in column.unique()} - {None, "neutral"})


def holds_sexes(column: pd.Series) -> bool:
    if _share(column, lambda cell: cell.casefold() in SEXES) <= 0.8:
        return False
    return {SEXES.get(cell.casefold()) for cell in column.unique()} >= {"female", "male"}


def holds_a_split(column: pd.Series) -> bool:
    if _share(column, part_of_split) <= 0.5 or holds_sentences(column):
        return False
    return len(set(map(part_of_split, column.unique())) - {None}) > 1


def holds_sentences(column: pd.Series) -> bool:
    return column.str.contains(r"\w \S+ \w|\w[.?!]$").mean() > 0.5


def _share(column: pd.Series, fits: Callable[[str], object]) -> float:
    """Of the filled cells; 0 for a column with a great many different ones."""
    counts = column[column != ""].value_counts()
    if not 0 < len(counts) <= 4 * _MOST_KINDS:
        return 0
    return sum(count for cell, count in counts.items() if fits(cell)) / counts.sum()
