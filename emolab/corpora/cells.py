"""Cells as text, and how messages point at them."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd
from pandas.api.types import is_scalar

from emolab.errors import UserError

_FAILED_FORMULA = r"#(N/A|NV|[A-Z/0]+[!?])"
_INVISIBLE = re.compile("[\0\u200b\u200e\u200f\u2060\ufeff]")


def cell_text(value: object) -> str:
    """A value as a spreadsheet shows it: 3.0 is "3", and a missing one is empty."""
    if isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return f"{value:.0f}"
    return "" if is_scalar(value) and pd.isna(value) else str(value)


def as_text(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.StringDtype) or column.isna().all():
        return column.astype("str").fillna("")
    cells = [cell_text(value) for value in column.tolist()]
    return pd.Series(cells, column.index, dtype="str", name=column.name)


def tidy(names: pd.Series) -> pd.Series:
    """Remove the differences that nobody can see: odd spaces and how accents are composed."""
    tidied = {
        name: " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", name)).split())
        for name in names.unique()
    }
    return names.map(tidied).astype("str")


def merge_spellings(names: pd.Series, numbers: bool = True) -> tuple[pd.Series, list[str]]:
    """Unite names that differ in case, width or a full stop.

    The lower-case spelling stays, or else the commonest. With `numbers`, 3.0 also joins 3.
    """
    counts = names.value_counts().to_dict()
    kept: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (not name.islower(), -counts[name], name)):
        kept.setdefault(_plain(name), name)
    merged = {name: kept[_plain(name)] for name in sorted(counts)}
    if numbers:
        whole = {name: re.sub(r"^(-?\d+)[.,]0+$", r"\1", name) for name in counts}
        merged |= {name: bare for name, bare in whole.items() if bare != name and bare in counts}
    return names.map(merged), [f"'{old}' as '{new}'" for old, new in merged.items() if old != new]


def _plain(name: str) -> str:
    return re.sub(r"(?<=\w)\.$", "", unicodedata.normalize("NFKC", name)).casefold()


def one_spelling(table: pd.DataFrame, column: str) -> tuple[pd.Series, list[str]]:
    """A column of names, in which blanks may stand, and notes on what was merged."""
    if (failed := table[column].str.fullmatch(_FAILED_FORMULA)).any():
        raise UserError(
            f"The {column} at {first_place(table, failed)} is {table[column][failed].iloc[0]}, "
            "a spreadsheet formula that failed. Correct it."
        )
    # Whether the speakers 3 and 3.0 are one person is for the user to say.
    names, merged = merge_spellings(table[column], numbers=column != "speaker")
    return names, [f"Merged spellings of a {column}: {', '.join(merged)}."] if merged else []


def first_place(table: pd.DataFrame, rows: pd.Series) -> str:
    """Where the user finds the first of the masked rows: its line if known, and its file."""
    first = int(rows.to_numpy().argmax())
    place = f"line {table.index[first]}" if table.index.name == "line" else f"row {first + 1}"
    file = table["file"].iloc[first] if "file" in table else ""
    return f"{place} ({file})" if file else place


def examples(names: Iterable[object], limit: int = 5) -> str:
    listed = [str(name) for name in names]
    more = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more


def sample(column: pd.Series, size: int = 24) -> list[str]:
    """Different filled cells from all over a column."""
    values = column[column != ""].unique()
    return list(values[:: len(values) // size + 1])


def mostly(verdicts: Iterable[object]) -> bool:
    truths = [bool(verdict) for verdict in verdicts]
    return 2 * sum(truths) > len(truths)
