"""Table cells as text, numbers and times, as spreadsheets of any locale write them."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_scalar

from emolab.errors import UserError

_FAILED_FORMULA = r"#(N/A|NV|[A-Z/0]+[!?])"
_INVISIBLE = re.compile("[\0\u200b\u200e\u200f\u2060\ufeff]")

NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
# How Weka, R, pandas, Excel and Praat write a missing value, in lower case.
_MISSING = [
    "",
    "?",
    "-",
    "na",
    "n/a",
    "nan",
    "-nan",
    "nat",
    "null",
    "none",
    "#n/a",
    "--undefined--",
]
# Each thousands separator, and the numbers in which it cannot be a decimal mark.
_GROUPED = {
    ",": r"[+-]?\d{1,3}(,\d{3})+\.\d+",
    r"\.": r"[+-]?\d{1,3}(\.\d{3})+,\d+",
    "[ \u00a0\u202f]": "[+-]?\\d{1,3}([ \u00a0\u202f]\\d{3})+([.,]\\d+)?",
}
_THOUSANDS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_CLOCK = re.compile(r"(?:(\d+) days?,? ?)?(?:(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?))?")
# A lone ? is escaped too, or it would be read back as Weka's missing value.
_FORMULA_START = re.compile(r"['=+\-@\t\r]|\?$")
_NUMBER = re.compile(NUMBER)
_WRAPPED = re.compile(r"""'(.*)'|="(.*)"|\?""")


def cell_text(value: object) -> str:
    """Format a value as a spreadsheet shows it: 3.0 is "3", and a missing value is ""."""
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


def normalize_text(names: pd.Series) -> pd.Series:
    """Remove invisible differences: unusual spaces, and the Unicode form of accents."""
    normalized = {
        name: " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", name)).split())
        for name in names.unique()
    }
    return names.map(normalized).astype("str")


def merge_spellings(names: pd.Series, numbers: bool = True) -> tuple[pd.Series, list[str]]:
    """Merge names that differ only in case, character width or a final full stop.

    The lower-case spelling is kept, or else the most frequent. With `numbers`, 3.0 is merged with
    3. Also returns a description of each merge.
    """
    counts = names.value_counts().to_dict()
    preferred: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (not name.islower(), -counts[name], name)):
        preferred.setdefault(_spelling_key(name), name)
    merged = {name: preferred[_spelling_key(name)] for name in sorted(counts)}
    if numbers:
        integers = {name: re.sub(r"^(-?\d+)[.,]0+$", r"\1", name) for name in counts}
        merged |= {name: bare for name, bare in integers.items() if bare != name and bare in counts}
    return names.map(merged), [f"'{old}' as '{new}'" for old, new in merged.items() if old != new]


def _spelling_key(name: str) -> str:
    return re.sub(r"(?<=\w)\.$", "", unicodedata.normalize("NFKC", name)).casefold()


def unify_spellings(table: pd.DataFrame, column: str) -> tuple[pd.Series, list[str]]:
    """Apply `merge_spellings` to a column, and return it with notes for the user."""
    if (failed := table[column].str.fullmatch(_FAILED_FORMULA)).any():
        raise UserError(
            f"The {column} at {locate_row(table, failed)} is {table[column][failed].iloc[0]}, "
            "a spreadsheet formula that failed. Correct it."
        )
    # Only the user knows whether the speakers 3 and 3.0 are one person.
    names, merged = merge_spellings(table[column], numbers=column != "speaker")
    return names, [f"Merged spellings of a {column}: {', '.join(merged)}."] if merged else []


def locate_row(table: pd.DataFrame, rows: pd.Series) -> str:
    """Describe the first masked row for a message: its line number if known, and its file."""
    first = int(rows.to_numpy().argmax())
    place = f"line {table.index[first]}" if table.index.name == "line" else f"row {first + 1}"
    file = table["file"].iloc[first] if "file" in table else ""
    return f"{place} ({file})" if file else place


def examples(names: Iterable[object], limit: int = 5) -> str:
    """List the first few names for a message."""
    listed = [str(name) for name in names]
    more = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more


def sample_cells(column: pd.Series, size: int = 24) -> list[str]:
    """Return distinct non-empty cells, spread evenly over a column."""
    values = column[column != ""].unique()
    return list(values[:: len(values) // size + 1])


def mostly(conditions: Iterable[object]) -> bool:
    truths = [bool(verdict) for verdict in conditions]
    return 2 * sum(truths) > len(truths)


def parse_numbers(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return correctly rounded float64 values (NaN if missing), and a mask of non-numbers."""
    text = pa.array(cells)
    try:
        plain = pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64())
        return plain.to_numpy(zero_copy_only=False), np.zeros(len(cells), dtype=bool)
    except pa.ArrowInvalid:
        cells = cells.fillna("").str.strip().str.lower().str.replace("−", "-")
        for separator, number in _GROUPED.items():
            if (grouped := cells.str.fullmatch(number)).any():
                cells = cells.mask(grouped, cells.str.replace(separator, "", regex=True))
        cells = cells.str.replace(",", ".")
        valid = cells.str.fullmatch(rf"{NUMBER}|[+-]?inf(inity)?")
        values = pa.array(cells.where(valid)).cast(pa.float64()).to_numpy(zero_copy_only=False)
        return values, (~valid & ~cells.isin(_MISSING)).to_numpy()


def check_decimal_marks(table: pd.DataFrame, columns: list[str]) -> None:
    """Refuse a number such as 1,234 if the columns use both commas and points."""
    marks = (",", ".")
    cells = pa.chunked_array([pa.array(table[name]) for name in columns], pa.large_string())
    if not all(pc.any(pc.match_substring(cells, mark)).as_py() for mark in marks):
        return
    for mark, grouped in zip(marks, (_GROUPED[r"\."], _GROUPED[","]), strict=True):
        if pc.any(pc.match_substring_regex(cells, f"^{grouped}$")).as_py():
            continue  # 1,234.5 shows that the point is the decimal mark
        for name in columns:
            marked = table[name].str.contains(mark, regex=False)
            ambiguous = marked & table[name].str.fullmatch(_THOUSANDS)
            decimal = table[name].str.fullmatch(rf"[^.,]*[{mark}][^.,]*") & ~ambiguous
            if ambiguous.any() and not decimal.any():
                raise UserError(
                    f"'{table[name][ambiguous].iloc[0]}' in column {name} at "
                    f"{locate_row(table, ambiguous)} is ambiguous, as the numbers hold both commas "
                    "and points. Save them with one decimal mark and no thousands separator."
                )


def parse_segment_times(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Parse the text columns `start` and `end` as seconds, and validate them."""
    start, end = parse_seconds(table, "start"), parse_seconds(table, "end")
    check_decimal_marks(table, ["start", "end"])
    if (no_start := pd.Series(np.isnan(start) & ~np.isnan(end))).any():
        raise UserError(
            f"The segment at {locate_row(table, no_start)} has an end but no start. Write 0 if "
            "it starts with the file; dataset.columns.start=NAME names the column."
        )
    impossible = (start < 0) | (end <= start) | np.isinf(start) | np.isinf(end)
    if impossible.any():
        row = impossible.argmax()
        raise UserError(
            f"The segment at {locate_row(table, pd.Series(impossible))} runs from {start[row]:g} "
            f"to {end[row]:g} s. It must start at 0 or later and end after its start; leave "
            "both blank for the whole file."
        )
    return start, end


def parse_times(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Like `parse_numbers`, but also convert clock times to seconds."""
    values, other = parse_numbers(cells)
    values = values.copy()
    values[other] = [_clock_seconds(cell) for cell in cells[other].tolist()]
    return values, other & np.isnan(values)


def parse_seconds(table: pd.DataFrame, column: str) -> np.ndarray:
    values, other = parse_times(table[column])
    if (invalid := pd.Series(other, table.index)).any():
        raise UserError(
            f"The {column} '{table[column][invalid].iloc[0]}' at {locate_row(table, invalid)} is "
            "not a time. Write seconds, such as 61.5, or a clock time, such as 1:01.5; "
            f"dataset.columns.{column}=false leaves the column unused."
        )
    return values


def _clock_seconds(cell: str) -> float:
    """Parse m:ss, h:mm:ss or the "0 days 00:00:01.5" of pandas. Anything else gives NaN."""
    if not (match := _CLOCK.fullmatch(cell.strip())):
        return np.nan
    days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return round(((days * 24 + hours) * 60 + minutes) * 60 + seconds, 9)


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA_START.match(text) and not _NUMBER.fullmatch(text) else text


def unescape_formula(cell: str) -> str:
    """Invert `escape_formula`. Also unwrap Weka's and openSMILE's 'text' and ?, and ="03"."""
    if cell.startswith("'") and _FORMULA_START.match(cell, 1):
        return cell[1:]
    wrapped = _WRAPPED.fullmatch(cell)
    return "".join(wrapped.groups("")) if wrapped else cell
