"""What a column's cells say about its role, whatever its name is."""

from collections.abc import Callable

import pandas as pd

from emolab.corpora.classes import COMMON
from emolab.corpora.headers import split_part

SEXES = {
    **dict.fromkeys(["f", "w", "female", "woman", "weiblich", "femme", "féminin"], "female"),
    **dict.fromkeys(["m", "male", "man", "männlich", "homme", "masculin"], "male"),
}
_MAX_CATEGORIES = 50
# A number, an id or a file name, as in 12, a01, `sentence 3`, IEO and text/first.txt.
_CODE = r"([A-Za-z]+ )?[\d.,]+|[!-~]*[\d_/\\][!-~]*|[A-Z]{1,4}|[!-~]+\.(txt|lab)"
# Several words, a final punctuation mark, or a script without spaces, such as Thai or Chinese.
_PHRASE = "\\S\\s+\\S|[.?!…]$|[\u0e00-\u109f\u1780-\u17ff\u3000-\ud7af]{2}"


def has_few_values(column: pd.Series) -> bool:
    """Whether a column is categorical, like classes and folds, and not a measurement."""
    return (
        column.nunique() <= _MAX_CATEGORIES
        and not column.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()
    )


def could_be_classes(column: pd.Series) -> bool:
    n_categories = column[column != ""].nunique()
    return 1 < n_categories < len(column) and has_few_values(column) and not holds_sentences(column)


def as_emotions(column: pd.Series) -> pd.Series:
    """Convert the cells to lower case, with the standard name for each emotion."""
    return column.str.casefold().replace(COMMON)


def holds_emotions(column: pd.Series) -> bool:
    """Whether most cells name emotions. `neutral` alone may be a sentiment or speaking style."""
    if _fraction_matching(column, lambda cell: cell.casefold() in COMMON) < 0.5:
        return False
    return bool({COMMON.get(cell.casefold()) for cell in column.unique()} - {None, "neutral"})


def holds_sexes(column: pd.Series) -> bool:
    if _fraction_matching(column, lambda cell: cell.casefold() in SEXES) <= 0.8:
        return False
    return {SEXES.get(cell.casefold()) for cell in column.unique()} >= {"female", "male"}


def holds_split(column: pd.Series) -> bool:
    if _fraction_matching(column, split_part) <= 0.5 or holds_sentences(column):
        return False
    return len(set(map(split_part, column.unique())) - {None}) > 1


def holds_sentences(column: pd.Series) -> bool:
    return column.str.contains(r"\w \S+ \w|\w[.?!]$").mean() > 0.5


def holds_words(column: pd.Series, *, phrases: bool = False) -> bool:
    """Whether most filled cells are words and not codes. With `phrases`, not single words."""
    cells = column[column != ""].head(1000)
    are_words = ~cells.str.fullmatch(_CODE)
    return bool((are_words & cells.str.contains(_PHRASE) if phrases else are_words).mean() > 0.5)


def _fraction_matching(column: pd.Series, matches: Callable[[str], object]) -> float:
    """Return the fraction of non-empty cells that match; 0 if there are many distinct ones."""
    counts = column[column != ""].value_counts()
    if not 0 < len(counts) <= 4 * _MAX_CATEGORIES:
        return 0
    return sum(count for cell, count in counts.items() if matches(cell)) / counts.sum()
