"""Separating the features of a feature table from its text, ratings and metadata."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from emolab._runtime import large
from emolab.blocks import Blocks
from emolab.corpora.cells import (
    as_text,
    cell_text,
    check_decimal_marks,
    examples,
    locate_row,
    parse_numbers,
)
from emolab.corpora.formats.records import VECTOR
from emolab.corpora.headers import find_rating_columns, is_metadata_name
from emolab.errors import UserError

Patterns = Sequence[str] | str

#: With fewer rows, a feature may increase, or be constant in each class, by chance.
MIN_ROWS = 6


@dataclass
class FeatureColumns:
    """Selects feature columns. `forced` columns are always features, and `ignored` ones never."""

    forced: set[str]
    ignored: set[str]
    left_out: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, cells: pd.DataFrame, keep: Patterns, ignore: Patterns) -> FeatureColumns:
        return cls(
            match_patterns(cells.columns, keep, "keep"),
            match_patterns(cells.columns, ignore, "ignore"),
        )

    def select(self, cells: pd.DataFrame, taken: set[str]) -> pd.DataFrame:
        """Return the numeric columns that are not `taken`, nor named like ratings or metadata."""
        names = [name for name in cells if name not in taken and name not in self.ignored]
        free = [name for name in names if name not in self.forced]
        ratings = find_rating_columns(free)
        metadata = [name for name in free if name not in ratings and is_metadata_name(name)]
        excluded = {*ratings, *metadata}
        features, text = _parse_numeric(cells, [name for name in names if name not in excluded])
        self.left_out = {"text": text, "ratings": ratings, "metadata": metadata}
        return features

    def drop_metadata(
        self, features: pd.DataFrame, table: pd.DataFrame, rows: np.ndarray
    ) -> pd.DataFrame:
        """Drop the columns whose values show them to be metadata. `rows` masks the rows in use."""
        dropped: list[str] = []
        for reason, mask in _find_metadata_by_value(
            large.take(features, rows), table[rows]
        ).items():
            settled = self.forced.union(dropped)
            self.left_out[reason] = [n for n in features.columns[mask] if n not in settled]
            dropped += self.left_out[reason]
        return large.take(features, columns=~features.columns.isin(dropped))

    def summary(self) -> str:
        reasons = [
            f"{examples(names, 10)} ({why})" for why, names in self.left_out.items() if names
        ]
        if not reasons:
            return ""
        return f" Not taken as features, unless dataset.keep names them: {'; '.join(reasons)}."


def text_columns(cells: pd.DataFrame) -> set[str]:
    """Find the non-numeric columns. Checking the first row rules out most columns quickly."""
    first = [cell_text(cell) for row in cells.head(1).to_numpy(object) for cell in row]
    values, _ = parse_numbers(pd.Series(first, dtype="str"))
    candidates = [name for name, value in zip(cells, values, strict=False) if np.isnan(value)]
    return {
        name
        for name in candidates
        if cells[name].dtype.kind not in "iuf" and parse_numbers(as_text(cells[name]))[1].any()
    }


def match_patterns(
    names: Collection[str], patterns: Patterns, option: str | None = None
) -> set[str]:
    """Match names against wildcards. With `option`, refuse a pattern that matches nothing."""
    found: set[str] = set()
    for pattern in map(str, [patterns] if isinstance(patterns, str) else patterns or ()):
        matches = {name for name in names if name == pattern or fnmatchcase(name, pattern)}
        if option and not matches:
            raise UserError(f"dataset.{option}: no column matches {pattern}.")
        found |= matches
    return found


def _parse_numeric(cells: pd.DataFrame, names: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """Return the numeric columns, and the names of the others."""
    numeric, parsed, text = {}, [], []
    kinds = dict(cells.dtypes.items())
    for name in (name for name in names if kinds[name].kind not in "biuf"):
        column = cells[name]
        if isinstance(column.dtype, pd.CategoricalDtype):
            text.append(name)
            continue
        if isinstance(column.dtype, pd.StringDtype):
            parsed.append(name)
        else:
            column = as_text(column)
        values, not_numeric = parse_numbers(column)
        if not not_numeric.any():
            numeric[name] = values
        elif column[not_numeric].iloc[0].startswith(VECTOR):
            raise _vector_error(name, column)
        elif column[not_numeric].str.contains(r"^\W*\d[\d\W]*$").all() or not_numeric.mean() < 0.5:
            place = locate_row(cells[[]], pd.Series(not_numeric))
            raise UserError(
                f"'{column[not_numeric].iloc[0]}' in column {name} at {place} is not a plain "
                f"number. Correct it, or leave the column out with dataset.ignore=[{name}]."
            )
        else:
            text.append(name)
    check_decimal_marks(cells, [name for name in parsed if name in numeric])
    converted = pd.DataFrame(numeric, cells.index, copy=False)
    both = pd.concat([cells, converted], axis=1) if numeric else cells
    places = {name: place for place, name in enumerate(both.columns)}  # the parsed one wins
    positions = np.array([places[name] for name in names if name not in text], dtype=int)
    return large.take(both, columns=positions), text


def _vector_error(name: str, vectors: pd.Series) -> UserError:
    usual = vectors[vectors != ""].mode()[0]
    odd = (vectors != usual) & (vectors != "")
    fault = f"is usually {usual}, but not at {locate_row(vectors.to_frame()[[]], odd)}"
    return UserError(
        f"The column {name} {fault if odd.any() else 'holds matrices'}. Give each row one vector "
        f"of one length, or leave the column out with dataset.ignore=[{name}]."
    )


def _find_metadata_by_value(features: pd.DataFrame, table: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return masks of the columns that are metadata, keyed by the reason."""
    values = features.to_numpy()
    if len(values) < MIN_ROWS:
        return {}
    found = {"numbering the rows": _are_row_numbers(values)}
    for role in table.filter(["speaker", "fold"]):
        found[f"constant within each {role}"] = constant_within(values, table[role])
    return found


def _are_row_numbers(values: np.ndarray) -> np.ndarray:
    """Find columns of integers that increase, or are a shuffled range such as 0 to n − 1."""
    first = np.sort(values[:200], axis=0)
    found = (first == np.floor(first)).all(axis=0) & (first[1:] > first[:-1]).all(axis=0)
    for position in np.flatnonzero(found & np.isfinite(values[0])).tolist():
        column = np.nan_to_num(_column(values, position).to_numpy(), nan=0.5, posinf=0, neginf=0)
        counts = (np.diff(column) > 0).all() or (np.diff(np.sort(column)) == 1).all()
        found[position] = counts and not (column % 1).any()
    return found & np.isfinite(values[0])


def _column(values: np.ndarray, position: int) -> pd.Series:
    parts = [values[rows, position].astype(float) for rows in large.by_rows(values.shape)]
    return pd.Series(np.concatenate(parts))


def constant_within(values: np.ndarray, groups: pd.Series) -> np.ndarray:
    """Find columns that differ between groups but never within one. Groups may be missing."""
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
    # Real features are ruled out after the first few rows, so this loop is short.
    for rows in large.by_rows(values.shape):
        for row, group in zip(values[rows], members[rows], strict=True) if len(columns) else ():
            if group >= 0:
                found, wanted = row[columns], expected[group, columns]
                expected[group, columns] = np.fmax(found, wanted)
                n_repeats[columns] += found == wanted
                columns = columns[~(found < wanted) & ~(found > wanted)]
    is_constant = np.isin(np.arange(values.shape[1]), columns)
    return is_constant & varies() & (n_repeats > 1.5 * len(firsts))
