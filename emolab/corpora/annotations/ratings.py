"""Parsing and validating ratings, and telling them from class labels."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from emolab.corpora.cells import check_decimal_marks, examples, locate_row, parse_numbers
from emolab.corpora.corpus import Corpus
from emolab.corpora.headers import normalize_name
from emolab.errors import UserError

# What questionnaires and statistics programs write for "no answer".
MISSING_CODES = [
    sign * code
    for sign in (1, -1)
    for code in (9, 66, 77, 88, 97, 98, 99, 666, 777, 888, 997, 998, 999, 9999, 99999)
]
_DIMENSION = re.compile(
    r".*(arousal|activation|valence|dominance|potency|intensity|rating|score).*"
    r"|(emo)?(act|aro|val|dom)(mean|avg)?"
)
_NUMBER, _WORDS = r"([-+−]?\d+(?:[.,]\d+)?)", r"[^\W\d]\D+"
_LABEL_STUDIO_RATING = re.compile(rf'\[?\{{\s*"(?:rating|number)":\s*{_NUMBER}\s*\}}\]?')
# `1 - calm`, `calm (1)` or `calm - 1`. In `calm -1`, the dash may be a sign, so it does not match.
_NAMED_POINT = re.compile(
    rf"{_NUMBER}\s*[-–—=:(. ]\s*{_WORDS}|{_WORDS}\({_NUMBER}\)|{_WORDS}(?:[-–—] |[=:])\s*{_NUMBER}"
)
_NO_ANSWER = re.compile(
    r"(?i)\b(?:(?:do ?n.?t|can.?n?o?t|unable to|hard to) (?:know|say|tell|judge|rate|decide|hear)"
    r"|not (?:applicable|rated|sure)|does ?n.?t apply|prefer not|n/?a|dk|unsure|unknown|missing"
    r"|no (?:answer|opinion|idea|response|rating|speech|audio)|skip(?:ped)?|inaudible"
    r"|wei(?:ß|ss) nicht|keine angabe|sais pas|no (?:lo )?s[eé]|nie wiem)\b"
)
# `NA` and `None` may be classes.
_NO_LABEL = re.compile(
    rf"(?i)(?!na$)(?:i )?(?:{_NO_ANSWER.pattern.removeprefix('(?i)')}|nan|\?+|(?:un|not )label?led)"
)
# A dimension that is binned into low, medium and high is a set of classes.
_MAX_LEVELS = 3
_MAX_CLASS_CODES = 20


def blank_missing(cells: pd.Series, missing: Sequence[str]) -> pd.Series:
    """Blank the cells that equal an entry of `dataset.missing`, as a word or as a number."""
    if not missing:
        return cells
    codes, _ = parse_numbers(pd.Series(missing, dtype="str"))
    is_word = cells.str.strip().str.casefold().isin([word.casefold() for word in missing])
    return cells.mask(is_word | np.isin(parse_numbers(cells)[0], codes), "")


def parse_ratings(
    cells: pd.DataFrame,
    columns: list[str],
    levels: object,
    missing: Sequence[str],
    *,
    has_scale: bool,
) -> pd.DataFrame:
    """Parse one target's columns as tools export them. `levels` maps words to numbers."""
    if not isinstance(levels := levels or {}, Mapping):
        raise UserError("dataset.levels pairs words with numbers, as in {low:1,medium:2,high:3}.")
    stated = {str(word).casefold(): str(number) for word, number in levels.items()}
    stated |= dict.fromkeys(map(str.casefold, missing), "")

    numbers, named_points = {}, {}
    for cell in {cell for name in columns for cell in cells[name].unique()}:
        text = cell.strip()
        if text.casefold() in stated:
            numbers[cell] = stated[text.casefold()]
        elif match := _LABEL_STUDIO_RATING.fullmatch(text):
            numbers[cell] = match[1]
        elif match := _NAMED_POINT.fullmatch(text):
            numbers[cell] = named_points[text] = match[match.lastindex or 0]
        else:
            numbers[cell] = cell
    cells = cells.assign(**{name: cells[name].map(numbers).astype("str") for name in columns})
    ratings = parse_numeric_columns(cells, columns, missing)
    if named_points:
        points = blank_missing(pd.Series(named_points, dtype="str").sort_index(), missing)
        values = pd.Series(parse_numbers(points)[0], points.index).dropna()
        _check_named_points(values, ratings, has_scale=has_scale or bool(levels))
    return ratings


def _check_named_points(points: pd.Series, ratings: pd.DataFrame, *, has_scale: bool) -> None:
    """Refuse an answer such as `6 - don't know`, which has a number but is not on the scale.

    `points` maps the cells that have both words and a number to that number.
    """
    if points.empty:
        return
    suspects = points[[bool(_NO_ANSWER.search(cell)) for cell in points.index]]
    low, high = ratings.min(axis=None), ratings.max(axis=None)
    # In any language: a scale names its points symmetrically, such as both ends or all of them.
    if suspects.empty and not has_scale and not ratings.stack().dropna().isin(points).all():
        unpaired = points[~(low + high - points).isin(points)]
        if len(unpaired):
            suspects = points[points == (high if unpaired.mean() > (low + high) / 2 else low)]
    if len(suspects):
        cell, number = suspects.index[0], suspects.iloc[0]
        is_word = bool(_NO_ANSWER.search(cell))
        raise UserError(
            f"'{cell}' in column {examples(ratings, 3)} may mean that no rating was given. If so, "
            f"set dataset.missing=[{number:g}]. If it is a point of the scale, "
            + ("list it in dataset.levels." if is_word else "set dataset.scale=[LOW,HIGH].")
        )


def parse_numeric_columns(
    cells: pd.DataFrame, columns: list[str], missing: Sequence[str]
) -> pd.DataFrame:
    """Parse text columns as float64, with NaN for blank cells."""
    cells = cells.assign(**{name: blank_missing(cells[name], missing) for name in columns})
    numbers = {}
    for name in columns:
        numbers[name], not_numeric = parse_numbers(cells[name])
        if (invalid := pd.Series(not_numeric | np.isinf(numbers[name]))).any():
            word = cells[name].iloc[invalid.argmax()].strip()
            message = (
                f"'{word}' in column {name} at {locate_row(cells, invalid)} is not a number. "
                f"If it is a point of the scale, set 'dataset.levels={{{word}:NUMBER,...}}'."
            )
            if np.isnan(numbers[name]).all():
                message += (
                    " If the column holds classes, name it in dataset.raters or "
                    "dataset.columns.label."
                )
            # Blanking a cell such as `calm 1` would delete real ratings.
            elif _NO_ANSWER.search(word) or not re.search(r"\d", word):
                message += f" If it means no answer, set dataset.missing=[{word}]."
            raise UserError(message)
    check_decimal_marks(cells, columns)
    return pd.DataFrame(numbers, cells.index)


def check_rating_range(
    ratings: pd.DataFrame, cells: pd.DataFrame, scale: tuple[float, float] | None
) -> None:
    """Refuse ratings outside the stated scale or, without one, likely missing-value codes."""
    values = ratings.to_numpy()
    if scale:
        invalid = (values < scale[0]) | (values > scale[1])
        cause = f"is off the scale of {scale[0]:g} to {scale[1]:g}"
    else:
        codes = find_missing_codes(values)
        if not codes:
            return
        invalid, rest = np.isin(values, codes), np.setdiff1d(values[~np.isnan(values)], codes)
        cause = (
            f"looks like a code for a missing rating, as the others run from {rest[0]:g} to "
            f"{rest[-1]:g}"
        )
    if invalid.any():
        row, column = np.argwhere(invalid)[0]
        found = ",".join(f"{value:g}" for value in np.unique(values[invalid])[:5])
        raise UserError(
            f"{values[row, column]:g} in column {ratings.columns[column]} at "
            f"{locate_row(cells, pd.Series(invalid.any(axis=1)))} {cause}. Take it as blank with "
            f"dataset.missing=[{found}], or state the true scale with dataset.scale=[LOW,HIGH]."
        )


def find_missing_codes(values: np.ndarray) -> list[float]:
    """Return the values that look like codes for "no answer", as they lie apart from the rest."""
    seen, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    rest = np.setdiff1d(seen, [*MISSING_CODES, -1])
    if not len(rest):
        return []
    margin = 0.75 * max(rest[-1] - rest[0], 1)
    is_far = (seen <= rest[0] - margin) | (seen >= rest[-1] + margin)
    is_code = np.isin(seen, MISSING_CODES) & is_far
    # A scale that runs through zero has other negative values, or is just -1, 0 and 1.
    if rest[0] >= 0 and (rest[-1] > 1 or len(rest) > 3):
        is_code |= seen < 0
    # Ratings thin out towards the end of a scale, so few lie beyond points that nobody chose.
    points, counts = seen[~is_code], counts[~is_code]
    steps = np.diff(points)
    if not (points % 1).any() and (steps > 1).any():
        n_below = (steps > 1).argmax() + 1
        is_unlikely = counts[n_below:].sum() * np.log(steps[n_below - 1]) > np.log(20)
        if n_below >= 4 and points[0] <= 1 and len(points) - n_below <= 3 and is_unlikely:
            is_code |= seen >= points[n_below]
    return seen[is_code].tolist()


def check_labels_are_answers(corpus: Corpus, mapping: object) -> None:
    """Refuse a label or vote such as `don't know` or -1, unless `mapping` names it."""
    judgements = corpus.judgements if corpus.vote.decides else None
    labels = (corpus.table if judgements is None else judgements)["label"]
    names = pd.Series(labels[labels != ""].unique(), dtype="str")
    numbers, is_word = parse_numbers(names)
    codes = [*MISSING_CODES, -1] if is_word.mean() > 0.5 else find_missing_codes(numbers)
    # The codes of classes need not be consecutive, so 9 may be one.
    is_code = np.isin(numbers, codes) & ((numbers < 0) | (numbers >= 66))
    stated = {str(name).casefold() for name in mapping} if isinstance(mapping, Mapping) else ()
    suspects = sorted(
        name
        for name, coded in zip(names, is_code, strict=True)
        if (coded or _NO_LABEL.fullmatch(name)) and name.casefold() not in stated
    )
    if suspects:
        listed = ",".join(n if re.fullmatch(r"[\w-]+", n) else f'"{n}"' for n in suspects)
        option = f"dataset.missing=[{listed}]"
        option = json.dumps(option, ensure_ascii=False) if '"' in option else option  # for a shell
        raise UserError(
            f"The label(s) {examples(map(repr, suspects))} may mean that no answer was given. If "
            f"so, set {option}. If they are classes, list all the classes in "
            "dataset.labels, or set dataset.mapping={}."
        )


def check_targets_vary(table: pd.DataFrame, targets: Sequence[str]) -> None:
    for target in targets:
        seen = table[target].dropna().unique()
        if len(seen) < 2:
            found = f"is {seen[0]:g} on every rated row" if len(seen) else "is blank on every row"
            raise UserError(
                f"The target {target} {found}, so there is nothing to predict. Leave it out of "
                "dataset.targets."
            )


def check_labels_are_classes(corpus: Corpus, columns: Sequence[str]) -> Corpus:
    """Refuse labels that look like ratings. If there are targets, ignore such labels instead."""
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
    values, not_numeric = parse_numbers(names)
    values = np.unique(values[np.isfinite(values)])
    if not_numeric.sum() > len(values) / 4 or len(values) < 3 or names.str.match(r"0\d").any():
        return False
    is_dimension = any(_DIMENSION.fullmatch(normalize_name(column)) for column in columns)
    return bool((values % 1).any()) or len(values) > (
        _MAX_LEVELS if is_dimension else _MAX_CLASS_CODES
    )
