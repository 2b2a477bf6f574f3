"""Columns of times as seconds that lie within their files."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from emolab.corpora.cells import examples, first_place, mostly
from emolab.corpora.columns.headers import words
from emolab.corpora.columns.lookup import header
from emolab.corpora.formats.numbers import parse_times, refuse_thousands, seconds_in
from emolab.errors import UserError, unknown

TIMES = ("start", "end", "duration")
_UNITS = {
    "s": {"s", "ss", "sec", "secs", "seconds"},
    "ms": {"ms", "msec", "millis", "milliseconds"},
    "samples": {"sample", "samples"},
}
_HEADERS_READ = 40
_SHORTEST_SECONDS = 0.02


def in_seconds(table: pd.DataFrame, roles: Mapping[str, str], unit: str | None) -> pd.DataFrame:
    """With `start` and `end` in seconds, from any unit and from a duration."""
    if unit is not None and unit not in _UNITS:
        raise unknown("dataset.time_unit", unit, _UNITS)
    if unit is None and words(roles.get("start", "")) & {"frame", "frames"}:
        raise UserError(
            f"The column {roles['start']} counts frames of unknown length. Give seconds, or set "
            "dataset.time_unit=samples or dataset.columns.start=false."
        )
    units = {role: unit or unit_of(roles[role], table[role]) for role in TIMES if role in roles}
    if "duration" not in roles and set(units.values()) <= {"s"}:
        return table
    refuse_thousands(table, list(units))
    seconds = {role: seconds_in(table, role) / _per_second(units[role], table) for role in units}
    if "duration" in seconds:
        start = seconds.setdefault("start", np.zeros(len(table)))
        seconds.setdefault("end", np.round(start + seconds.pop("duration"), 9))
    text = {role: pd.Series(times, table.index).astype("str") for role, times in seconds.items()}
    return table.assign(**{role: cells.fillna("") for role, cells in text.items()})


def refuse_times_outside(table: pd.DataFrame, roles: Mapping[str, str]) -> None:
    """A few segments past the end are bad rows. Where most are, the times mean something else."""
    spans = parse_times(table["end"])[0] - parse_times(table["start"])[0] if "end" in table else []
    if mostly(0 < span < _SHORTEST_SECONDS for span in spans):
        raise UserError(
            f"The segments from {roles['start']} last under {_SHORTEST_SECONDS} s, so these are no "
            "seconds. A spreadsheet keeps times as parts of a day: multiply those by 86400."
        )
    if row := first_outside(table):
        raise UserError(
            f"The times in {roles['start']} lie outside the recordings, as at {row}. If the clips "
            "are already cut, set dataset.columns.start=false. If the times are not seconds, set "
            "dataset.time_unit=ms or samples."
        )


def first_outside(table: pd.DataFrame) -> str | None:
    """The place of a segment that lies outside its file, if most do."""
    lengths = file_lengths(table["file"])
    rows = table.iloc[list(lengths)].reindex(columns=["file", "start", "end"], fill_value="")
    seconds = np.array(list(lengths.values()))
    late = (parse_times(rows["start"])[0] >= seconds) | (parse_times(rows["end"])[0] > 20 * seconds)
    if late.sum() < 2 or not mostly(late):
        return None
    return f"{first_place(rows, pd.Series(late))}, which lasts {seconds[late][0]:.1f} s"


def file_lengths(files: pd.Series) -> dict[int, float]:
    """Seconds by row number, for readable files from all over the table."""
    rows = range(0, len(files), len(files) // _HEADERS_READ + 1)
    headers = {file: header(file, with_length=True) for file in files.iloc[rows].unique()}
    return {row: found.seconds for row in rows if (found := headers[files.iloc[row]])}


def unit_of(name: str, cells: pd.Series) -> str:
    stated = [unit for unit, spellings in _UNITS.items() if words(name) & spellings]
    return stated[0] if stated and not cells.str.contains(":").any() else "s"


def _per_second(unit: str, table: pd.DataFrame) -> np.ndarray | float:
    if unit != "samples":
        return 1000 if unit == "ms" else 1
    headers = {file: header(file) for file in table["file"].unique()}
    if unread := [file for file, found in headers.items() if file and not found]:
        raise UserError(
            f"The times count samples, but the rate of {examples(unread, 3)} cannot be read. Give "
            "them in seconds, or set dataset.columns.start=false."
        )
    return table["file"].map({f: found.rate for f, found in headers.items() if found}).to_numpy()
