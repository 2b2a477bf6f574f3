"""Which columns cut segments."""

import itertools
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from emolab.corpora.cells import (
    examples,
    first_place,
    mostly,
    parse_times,
    refuse_thousands,
    seconds_in,
)
from emolab.corpora.files import header
from emolab.corpora.headers import (
    means,
    mentions,
    named,
    named_as_rating,
    names_a_role,
    only,
    words,
)
from emolab.errors import UserError, unknown

_SHORTEST_MS = 200
_FEWEST_ROWS = 5  # with fewer, one column lies below another by chance
_FEWEST_FRAMES, _LONGEST_FRAME_SECONDS = 10, 0.5
_TIME = r"(\d[\d:]*(?:[.,]\d+)?)"
_RANGE = rf"^[\[(]? *{_TIME}(?: *(?:-+>?|–|;) *|, |,(?=[\d.]+[\])])){_TIME} *[\])]?$"


def named_times(
    free: pd.DataFrame, known: Mapping[str, pd.Series], off: set[str]
) -> dict[str, str]:
    """Columns whose names speak of a start, an end or a duration, and whose cells agree."""
    roles: dict[str, str] = {}
    hinted = _times(free, (n for n in free if any(mentions(n, role) for role in TIMES)))
    for role in {"start", "end"} - off - {*known}:
        usual = named(free, role) or named(hinted, role, vague=True)
        if name := _one_of(usual, hinted, role):
            roles[role] = name
    fixed = {role: free[name] for role, name in roles.items()} | dict(known)

    def candidates(role: str) -> dict[str, np.ndarray]:
        if role in fixed:
            return {str(fixed[role].name): parse_times(fixed[role])[0]}
        rest = {n: t for n, t in hinted.items() if n not in roles.values() and role not in off}
        return {name: times for name, times in rest.items() if mentions(name, role)}

    starts, ends = candidates("start"), candidates("end")
    pairs = [(a, b) for a in starts for b in ends if _ordered(starts[a], ends[b], leeway=0.1)]
    if pairs and "duration" not in known:
        pairs = [pair for pair in pairs if means(pair[0], "start")] or pairs
        for role, names in zip(("start", "end"), zip(*pairs, strict=True), strict=True):
            if role not in fixed:
                roles[role] = str(_one_of(list(dict.fromkeys(names)), hinted, role))
    elif "start" not in fixed and (
        name := _one_of([n for n in starts if means(n, "start")], hinted, "start")
    ):
        roles["start"] = name
    found = {*roles, *known}
    if "start" in found and not {"end", "duration"} & (found | off):
        lengths = [name for name in candidates("duration") if means(name, "duration")]
        if name := _one_of(lengths, hinted, "duration"):
            roles["duration"] = name
    return roles


def unnamed_times(free: pd.DataFrame, files: pd.Series, start: str | None) -> dict[str, str]:
    """Two columns side by side that hold stretches of the files, whatever they are called.

    They are used where they divide files that stand on several rows. Elsewhere they might be
    anything, and the user has to say.
    """
    times = _times(free, (name for name in free if not named_as_rating(name)))
    for a, b in itertools.pairwise(times):
        if not (start in (None, a) and _ordered(times[a], times[b])):
            continue
        if means(b, "duration") or np.nanmax(times[b]) <= 1:
            continue
        lengths = file_lengths(files)
        ends = times[b][list(lengths)]
        if (ends > np.array(list(lengths.values())) + 0.1).any():
            continue
        if files.duplicated().any():
            if _follow_each_other(files, times[a], times[b]):
                return {"start": a, "end": b}
        elif (
            lengths
            and len(files) >= _FEWEST_ROWS
            and (times[a] % 1 > 0).any()
            and (ends % 1 > 0).any()
        ):
            role = "end" if start else "start"
            raise UserError(
                f"The columns {a} and {b} look like the times of segments. Cut there with "
                f"dataset.columns.start={a} dataset.columns.end={b}, or set "
                f"dataset.columns.{role}=false."
            )
    if not start:
        _refuse_short_durations(times, files)
    else:
        _refuse_open_ends(free[start], files, {n: t for n, t in times.items() if n != start})
    return {}


def _refuse_short_durations(times: Mapping[str, np.ndarray], files: pd.Series) -> None:
    """A duration well below its file's shows a segment, if the column before it may be a start."""
    for a, b in itertools.pairwise(times):
        if means(b, "duration") and (times[a] % 1 > 0).any() and (lengths := file_lengths(files)):
            rows, whole = list(lengths), np.array(list(lengths.values()))
            fits = (times[a] + times[b])[rows] <= whole + 0.1
            if fits.all() and mostly(times[b][rows] < 0.8 * whole):
                raise UserError(
                    f"The columns {a} and {b} look like the times of segments. Cut there with "
                    f"dataset.columns.start={a}, or set dataset.columns.start=false."
                )


def _refuse_open_ends(start: pd.Series, files: pd.Series, others: Mapping[str, np.ndarray]) -> None:
    """To the end of the file is meant only if it has one start, and no column may be the length."""
    several = start.groupby(files.to_numpy()).nunique().max() > 1
    lengths = [name for name, times in others.items() if several or (times % 1 > 0).any()]
    if several or (lengths and (parse_times(start)[0] > 0).any()):
        question = f"do they end by {examples(lengths)}" if lengths else "where do they end"
        raise UserError(
            f"The segments start at {start.name}, but {question}? Set "
            "dataset.columns.end=NAME or dataset.columns.duration=NAME; with "
            "dataset.columns.end=false each runs to the end of its file."
        )


def refuse_traces(cells: pd.DataFrame, files: pd.Series) -> None:
    """A row for each frame of a continuous annotation is not an utterance."""
    for name, times in _times(cells, cells).items():
        steps = pd.Series(times).groupby(files.to_numpy()).diff().dropna()
        step = steps.median() if len(steps) >= _FEWEST_FRAMES else 0
        if 0 < step <= _LONGEST_FRAME_SECONDS and ((steps - step).abs() < step / 4).mean() > 0.9:
            raise UserError(
                f"The ratings are continuous traces: {name} has a row every {step:g} s. Average "
                "them over segments of a few seconds first, and list each segment with its start, "
                "end and mean ratings."
            )


def with_ranges_split(cells: pd.DataFrame) -> pd.DataFrame:
    """A column of such as `1.5-3.2` or `[0:01, 0:04]` is followed by two of its ends."""
    for name in [name for name in cells if cells[name].head(20).str.match(_RANGE).all()]:
        ends = cells[name].str.extract(_RANGE).add_prefix(f"{name}_")
        if ends.notna().all(axis=None) and ends.columns.intersection(cells.columns).empty:
            cells = pd.concat([cells, ends], axis=1)
    return cells


def of_something_else(start: pd.Series, end: pd.Series, files: pd.Series) -> bool:
    """Whether a pair such as age_from and age_to could cut the files in no unit at all."""
    name = str(start.name)
    if names_a_role(name) or means(name, "start") or files.duplicated().any():
        return False
    spans = parse_times(end)[0] - parse_times(start)[0]
    if not start.str.contains(":").any() and not mostly(spans < _SHORTEST_MS):
        return False
    return bool(first_outside(pd.DataFrame({"file": files, "start": start, "end": end})))


def _times(cells: pd.DataFrame, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Those columns in which every filled cell could be a time; milliseconds as seconds."""
    found = {}
    for name in names:
        if parse_times(cells[name].head(20))[1].any():
            continue
        times, other = parse_times(cells[name])
        if not other.any() and not np.isnan(times).all() and not (times < 0).any():
            found[name] = times / 1000 if unit_of(name, cells[name]) == "ms" else times
    return found


def _one_of(names: list[str], times: Mapping[str, np.ndarray], role: str) -> str | None:
    """ELAN writes each time in several notations, which is no choice."""
    if names and all(name in times for name in names):
        first = times[names[0]]
        if all(np.allclose(times[name], first, atol=0.002, equal_nan=True) for name in names):
            return names[0]
    return only(names, role)


def _ordered(start: np.ndarray, end: np.ndarray, leeway: float = 0) -> bool:
    """`leeway` is the share of rows that may be mistyped, to be reported with their lines."""
    both = ~np.isnan(start + end)
    return bool(both.any() and (start >= end)[both].mean() <= leeway)


def _follow_each_other(files: pd.Series, start: np.ndarray, end: np.ndarray) -> bool:
    rows = pd.DataFrame({"file": files.to_numpy(), "start": start, "end": end}).sort_values("start")
    rows = rows.drop_duplicates()  # a row for each rater
    gaps = (rows["start"] - rows.groupby("file")["end"].shift()).dropna()
    return bool((gaps > -0.05).mean() > 0.8)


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
