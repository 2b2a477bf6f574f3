"""Cells as ratings, and what only looks like a rating or like a class."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from emolab.corpora.cells import examples, first_place, parse_numbers, refuse_thousands
from emolab.corpora.corpus import Corpus
from emolab.corpora.headers import key
from emolab.errors import UserError

# What questionnaires and statistics programs write for "no answer".
_CODES = [
    sign * code
    for sign in (1, -1)
    for code in (9, 66, 77, 88, 97, 98, 99, 666, 777, 888, 997, 998, 999, 9999, 99999)
]
_DIMENSION = re.compile(
    r".*(arousal|activation|valence|dominance|potency|intensity|rating|score).*"
    r"|(emo)?(act|aro|val|dom)(mean|avg)?"
)
_NUMBER, _WORDS = r"([-+−]?\d+(?:[.,]\d+)?)", r"[^\W\d]\D+"
# Label Studio's [{"rating": 3}], and the named points of a scale: `1 - calm`, `calm (1)`.
_WRAPPED_RATING = re.compile(
    rf'\[?\{{\s*"(?:rating|number)":\s*{_NUMBER}\s*\}}\]?'
    rf"|{_NUMBER}\s*[-–—=:(. ]\s*{_WORDS}|{_WORDS}\({_NUMBER}\)"
)
# A dimension cut into low, medium and high is a set of classes.
_MOST_LEVELS = 3
_MOST_CODES = 20


def without_missing(cells: pd.Series, missing: Sequence[str]) -> pd.Series:
    """The cells, blank where they hold one of `dataset.missing`, as a word or as a number."""
    if not missing:
        return cells
    codes, _ = parse_numbers(pd.Series(missing, dtype="str"))
    named = cells.str.strip().str.casefold().isin([word.casefold() for word in missing])
    return cells.mask(named | np.isin(parse_numbers(cells)[0], codes), "")


def as_numbers(
    cells: pd.DataFrame, columns: list[str], levels: object, missing: Sequence[str]
) -> pd.DataFrame:
    """Ratings as tools export them become plain numbers. `levels` gives the numbers of words."""
    if not isinstance(levels := levels or {}, Mapping):
        raise UserError("dataset.levels pairs words with numbers, as in {low:1,medium:2,high:3}.")
    numbers = {str(word).casefold(): str(number) for word, number in levels.items()}

    def number(cell: str) -> str:
        found = _WRAPPED_RATING.fullmatch(cell.strip())
        return numbers.get(cell.strip().casefold(), found[found.lastindex or 0] if found else cell)

    numbers |= dict.fromkeys(map(str.casefold, missing), "")
    read = {name: {cell: number(cell) for cell in cells[name].unique()} for name in columns}
    return cells.assign(**{name: cells[name].map(read[name]).astype("str") for name in columns})


def numbers_in(cells: pd.DataFrame, columns: list[str], missing: Sequence[str]) -> pd.DataFrame:
    """The columns of text as float64, with NaN where they are blank."""
    cells = cells.assign(**{name: without_missing(cells[name], missing) for name in columns})
    numbers = {}
    for name in columns:
        numbers[name], other = parse_numbers(cells[name])
        if (stray := pd.Series(other | np.isinf(numbers[name]))).any():
            word = cells[name].iloc[stray.argmax()].strip()
            way_out = (
                "If the column holds classes, name it in dataset.raters or dataset.columns.label."
                if np.isnan(numbers[name]).all()
                else f"If it means no answer, set dataset.missing=[{word}]."
            )
            raise UserError(
                f"'{word}' in column {name} at {first_place(cells, stray)} is not a number. "
                f"If it is a point of the scale, set 'dataset.levels={{{word}:NUMBER,...}}'. "
                + way_out
            )
    refuse_thousands(cells, columns)
    return pd.DataFrame(numbers, cells.index)


def refuse_strays(
    ratings: pd.DataFrame, cells: pd.DataFrame, scale: tuple[float, float] | None
) -> None:
    """Refuse ratings off the stated scale or, without one, likely codes for a missing answer."""
    values = ratings.to_numpy()
    if scale:
        stray = (values < scale[0]) | (values > scale[1])
        cause = f"is off the scale of {scale[0]:g} to {scale[1]:g}"
    else:
        seen = np.unique(values[~np.isnan(values)])
        codes = _likely_codes(seen)
        if not codes:
            return
        stray, rest = np.isin(values, codes), np.setdiff1d(seen, codes)
        cause = (
            f"looks like a code for a missing rating, as the others run from {rest[0]:g} to "
            f"{rest[-1]:g}"
        )
    if stray.any():
        row, column = np.argwhere(stray)[0]
        found = ",".join(f"{value:g}" for value in np.unique(values[stray])[:5])
        raise UserError(
            f"{values[row, column]:g} in column {ratings.columns[column]} at "
            f"{first_place(cells, pd.Series(stray.any(axis=1)))} {cause}. Take it as blank with "
            f"dataset.missing=[{found}], or state the true scale with dataset.scale=[LOW,HIGH]."
        )


def _likely_codes(seen: np.ndarray) -> list[float]:
    """Those of the sorted, distinct values that are customary codes, far from all the others."""
    rest = np.setdiff1d(seen, [*_CODES, -1])
    if not len(rest):
        return []
    reach = 0.75 * max(rest[-1] - rest[0], 1)
    codes = [c for c in np.intersect1d(seen, _CODES) if not rest[0] - reach < c < rest[-1] + reach]
    # A scale that runs through zero has other negative values, or is just -1, 0 and 1.
    if -1 in seen and rest[0] >= 0 and (rest[-1] > 1 or len(rest) > 3):
        codes.append(-1)
    return codes


def refuse_constant(table: pd.DataFrame, targets: Sequence[str]) -> None:
    for target in targets:
        seen = table[target].dropna().unique()
        if len(seen) < 2:
            found = f"is {seen[0]:g} on every rated row" if len(seen) else "is blank on every row"
            raise UserError(
                f"The target {target} {found}, so there is nothing to predict. Leave it out of "
                "dataset.targets."
            )


def without_ratings_as_labels(corpus: Corpus, columns: Sequence[str]) -> Corpus:
    judgements = corpus.judgements if corpus.vote.decides else None
    labels = (corpus.table if judgements is None else judgements)["label"]
    if not _are_ratings(labels, columns):
        return corpus
    if not corpus.targets or corpus.vote.decides:
        names = sorted(set(labels.unique()) - {""})
        targets = f"{{rating:[{','.join(columns)}]}}" if len(columns) > 1 else columns[0]
        raise UserError(
            f"The labels {examples(map(repr, names))} look like ratings, and would be "
            f"{len(names)} unrelated classes. Predict them as numbers with "
            f"dataset.targets={targets} instead. If they are classes, list them in "
            "dataset.labels, or group them with dataset.mapping."
        )
    corpus = corpus.with_notes("The labels look like ratings, and are not taken as classes.")
    return replace(corpus, table=corpus.table.assign(label=""))


def _are_ratings(labels: pd.Series, columns: Sequence[str]) -> bool:
    """Whether labels, read from `columns`, are points on a scale rather than codes of classes."""
    names = pd.Series(labels[labels != ""].unique(), dtype="str")
    values, other = parse_numbers(names)
    values = np.unique(values[np.isfinite(values)])
    if other.sum() > len(values) / 4 or len(values) < 3 or names.str.match(r"0\d").any():
        return False
    named = any(_DIMENSION.fullmatch(key(column)) for column in columns)
    return bool((values % 1).any()) or len(values) > (_MOST_LEVELS if named else _MOST_CODES)
