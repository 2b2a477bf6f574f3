"""Which columns of a feature table are features, and why the others are not."""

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
    examples,
    first_place,
    parse_numbers,
    refuse_thousands,
)
from emolab.corpora.formats.records import VECTOR
from emolab.corpora.headers import named_as_bookkeeping, ratings_by_name
from emolab.errors import UserError

Patterns = Sequence[str] | str


@dataclass
class Measurements:
    """`kept` columns are features whatever they look like, and `ignored` ones never."""

    kept: set[str]
    ignored: set[str]
    left_out: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, cells: pd.DataFrame, keep: Patterns, ignore: Patterns) -> Measurements:
        return cls(matching(cells.columns, keep, "keep"), matching(cells.columns, ignore, "ignore"))

    def among(self, cells: pd.DataFrame, taken: set[str]) -> pd.DataFrame:
        """The columns that have no role, hold numbers and are not named as something else."""
        names = [name for name in cells if name not in taken and name not in self.ignored]
        free = [name for name in names if name not in self.kept]
        ratings = ratings_by_name(free)
        named = [name for name in free if name not in ratings and named_as_bookkeeping(name)]
        aside = {*ratings, *named}
        features, text = _numeric(cells, [name for name in names if name not in aside])
        self.left_out = {"text": text, "ratings": ratings, "bookkeeping": named}
        return features

    def without_giveaways(
        self, features: pd.DataFrame, table: pd.DataFrame, rows: np.ndarray
    ) -> pd.DataFrame:
        """`rows` masks those that will be learned from."""
        gone: list[str] = []
        for reason, mask in giveaways(large.take(features, rows), table[rows]).items():
            settled = self.kept.union(gone)
            self.left_out[reason] = [n for n in features.columns[mask] if n not in settled]
            gone += self.left_out[reason]
        return large.take(features, columns=~features.columns.isin(gone))

    def summary(self) -> str:
        reasons = [
            f"{examples(names, 10)} ({why})" for why, names in self.left_out.items() if names
        ]
        if not reasons:
            return ""
        return f" Not taken as features, unless dataset.keep names them: {'; '.join(reasons)}."


def text_columns(cells: pd.DataFrame) -> set[str]:
    """The first row clears most of thousands of columns at once."""
    first = [cell_text(cell) for row in cells.head(1).to_numpy(object) for cell in row]
    values, _ = parse_numbers(pd.Series(first, dtype="str"))
    doubtful = [name for name, value in zip(cells, values, strict=False) if np.isnan(value)]
    return {
        name
        for name in doubtful
        if cells[name].dtype.kind not in "iuf" and parse_numbers(as_text(cells[name]))[1].any()
    }


def matching(names: Collection[str], patterns: Patterns, option: str | None = None) -> set[str]:
    """With the `option` that gave them, a pattern that matches nothing is refused."""
    found: set[str] = set()
    for pattern in map(str, [patterns] if isinstance(patterns, str) else patterns or ()):
        fitting = {name for name in names if name == pattern or fnmatchcase(name, pattern)}
        if option and not fitting:
            raise UserError(f"dataset.{option}: no column matches {pattern}.")
        found |= fitting
    return found


def _numeric(cells: pd.DataFrame, names: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The columns that hold numbers, and the names of the rest."""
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
        values, other = parse_numbers(column)
        if not other.any():
            numeric[name] = values
        elif column[other].iloc[0].startswith(VECTOR):
            raise _no_columns(name, column)
        elif column[other].str.contains(r"^\W*\d[\d\W]*$").all() or other.mean() < 0.5:
            place = first_place(cells[[]], pd.Series(other))
            raise UserError(
                f"'{column[other].iloc[0]}' in column {name} at {place} is not a plain number. "
                f"Correct it, or leave the column out with dataset.ignore=[{name}]."
            )
        else:
            text.append(name)
    refuse_thousands(cells, [name for name in parsed if name in numeric])
    read = pd.DataFrame(numeric, cells.index, copy=False)
    both = pd.concat([cells, read], axis=1) if numeric else cells
    places = {name: place for place, name in enumerate(both.columns)}  # the last, if it is twice
    kept = np.array([places[name] for name in names if name not in text], dtype=int)
    return large.take(both, columns=kept), text


def _no_columns(name: str, vectors: pd.Series) -> UserError:
    usual = vectors[vectors != ""].mode()[0]
    odd = (vectors != usual) & (vectors != "")
    fault = f"is usually {usual}, but not at {first_place(vectors.to_frame()[[]], odd)}"
    return UserError(
        f"The column {name} {fault if odd.any() else 'holds matrices'}. Give each row one vector "
        f"of one length, or leave the column out with dataset.ignore=[{name}]."
    )


# With fewer rows, a measurement may count upwards, or be constant in each class, by chance.
FEWEST_ROWS = 6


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
