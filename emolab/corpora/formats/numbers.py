"""Numbers and times as spreadsheets of any locale write them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from emolab.corpora.cells import first_place
from emolab.errors import UserError

NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
# From Weka, R, pandas, Excel and Praat, in lower case.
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
# Thousands separators, and the numbers in which they can be nothing else.
_GROUPED = {
    ",": r"[+-]?\d{1,3}(,\d{3})+\.\d+",
    r"\.": r"[+-]?\d{1,3}(\.\d{3})+,\d+",
    "[ \u00a0\u202f]": "[+-]?\\d{1,3}([ \u00a0\u202f]\\d{3})+([.,]\\d+)?",
}
_THOUSANDS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_CLOCK = re.compile(r"(?:(\d+) days?,? ?)?(?:(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?))?")


def parse_numbers(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Correctly rounded float64 values (NaN if missing), and a mask of cells that are no number."""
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


def refuse_thousands(table: pd.DataFrame, columns: list[str]) -> None:
    """Where both marks occur, 1,234 may mean a thousand times as much as it seems to."""
    marks = (",", ".")
    cells = pa.chunked_array([pa.array(table[name]) for name in columns], pa.large_string())
    if not all(pc.any(pc.match_substring(cells, mark)).as_py() for mark in marks):
        return
    for mark, grouped in zip(marks, (_GROUPED[r"\."], _GROUPED[","]), strict=True):
        if pc.any(pc.match_substring_regex(cells, f"^{grouped}$")).as_py():
            continue  # 1,234.5 shows that the point is the decimal mark
        for name in columns:
            marked = table[name].str.contains(mark, regex=False)
            doubtful = marked & table[name].str.fullmatch(_THOUSANDS)
            decimal = table[name].str.fullmatch(rf"[^.,]*[{mark}][^.,]*") & ~doubtful
            if doubtful.any() and not decimal.any():
                raise UserError(
                    f"'{table[name][doubtful].iloc[0]}' in column {name} at "
                    f"{first_place(table, doubtful)} is ambiguous, as the numbers hold both commas "
                    "and points. Save them with one decimal mark and no thousands separator."
                )


def segment_times(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The text columns `start` and `end` in seconds."""
    start, end = seconds_in(table, "start"), seconds_in(table, "end")
    refuse_thousands(table, ["start", "end"])
    if (startless := pd.Series(np.isnan(start) & ~np.isnan(end))).any():
        raise UserError(
            f"The segment at {first_place(table, startless)} has an end but no start. Write 0 if "
            "it starts with the file; dataset.columns.start=NAME names the column."
        )
    impossible = (start < 0) | (end <= start) | np.isinf(start) | np.isinf(end)
    if impossible.any():
        row = impossible.argmax()
        raise UserError(
            f"The segment at {first_place(table, pd.Series(impossible))} runs from {start[row]:g} "
            f"to {end[row]:g} s. It must start at 0 or later and end after its start; leave "
            "both blank for the whole file."
        )
    return start, end


def parse_times(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """As `parse_numbers`, with clock times as seconds."""
    values, other = parse_numbers(cells)
    values = values.copy()
    values[other] = [_clock_seconds(cell) for cell in cells[other].tolist()]
    return values, other & np.isnan(values)


def seconds_in(table: pd.DataFrame, column: str) -> np.ndarray:
    values, other = parse_times(table[column])
    if (unread := pd.Series(other, table.index)).any():
        raise UserError(
            f"The {column} '{table[column][unread].iloc[0]}' at {first_place(table, unread)} is "
            "not a time. Write seconds, such as 61.5, or a clock time, such as 1:01.5; "
            f"dataset.columns.{column}=false leaves the column unused."
        )
    return values


def _clock_seconds(cell: str) -> float:
    """m:ss, h:mm:ss, or the "0 days 00:00:01.5" of pandas; NaN for anything else."""
    if not (match := _CLOCK.fullmatch(cell.strip())):
        return np.nan
    days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return round(((days * 24 + hours) * 60 + minutes) * 60 + seconds, 9)
