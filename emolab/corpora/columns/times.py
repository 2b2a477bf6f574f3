"""Finding the columns that hold segment times, and converting them to seconds."""

import itertools
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from emolab.corpora.cells import (
    check_decimal_marks,
    examples,
    locate_row,
    mostly,
    parse_seconds,
    parse_times,
)
from emolab.corpora.files import try_read_header
from emolab.corpora.headers import (
    columns_named_as,
    denotes_role,
    is_rating_name,
    is_role_name,
    mentions_role,
    single_candidate,
    split_words,
)
from emolab.errors import UserError, unknown

_MIN_MS = 200
_MIN_ROWS = 5  # with fewer, one column lies below another by chance
_MIN_FRAMES = 10
_MAX_FRAME_SECONDS, _MAX_CLASS_FRAME_SECONDS = 0.5, 0.1
_TIME = r"(\d[\d:]*(?:[.,]\d+)?)"
_RANGE = rf"^[\[(]? *{_TIME}(?: *(?:-+>?|–|;) *|, |,(?=[\d.]+[\])])){_TIME} *[\])]?$"

TIMES = ("start", "end", "duration")
_UNITS = {
    "s": {"s", "ss", "sec", "secs", "seconds"},
    "ms": {"ms", "msec", "millis", "milliseconds"},
    "samples": {"sample", "samples"},
}
_HEADERS_READ = 40
_MIN_SECONDS = 0.02


def find_named_times(
    free: pd.DataFrame, known: Mapping[str, pd.Series], disabled: set[str]
) -> dict[str, str]:
    """Find columns whose names refer to a start, an end or a duration, and that hold times."""
    roles: dict[str, str] = {}
    hinted = _parse_time_columns(
        free, (n for n in free if any(mentions_role(n, role) for role in TIMES))
    )
    for role in {"start", "end"} - disabled - {*known}:
        usual = columns_named_as(free, role) or columns_named_as(hinted, role, vague=True)
        if name := _single_time_column(usual, hinted, role):
            roles[role] = name
    fixed = {role: free[name] for role, name in roles.items()} | dict(known)

    def candidates(role: str) -> dict[str, np.ndarray]:
        if role in fixed:
            return {str(fixed[role].name): parse_times(fixed[role])[0]}
        rest = {n: t for n, t in hinted.items() if n not in roles.values() and role not in disabled}
        return {name: times for name, times in rest.items() if mentions_role(name, role)}

    starts, ends = candidates("start"), candidates("end")
    pairs = [(a, b) for a in starts for b in ends if _are_ordered(starts[a], ends[b], leeway=0.1)]
    if pairs and "duration" not in known:
        pairs = [pair for pair in pairs if denotes_role(pair[0], "start")] or pairs
        for role, names in zip(("start", "end"), zip(*pairs, strict=True), strict=True):
            if role not in fixed:
                roles[role] = str(_single_time_column(list(dict.fromkeys(names)), hinted, role))
    elif "start" not in fixed and (
        name := _single_time_column(
            [n for n in starts if denotes_role(n, "start")], hinted, "start"
        )
    ):
        roles["start"] = name
    found = {*roles, *known}
    if "start" in found and not {"end", "duration"} & (found | disabled):
        lengths = [name for name in candidates("duration") if denotes_role(name, "duration")]
        if name := _single_time_column(lengths, hinted, "duration"):
            roles["duration"] = name
    return roles


def find_unnamed_times(free: pd.DataFrame, files: pd.Series, start: str | None) -> dict[str, str]:
    """Find two adjacent columns that hold segment times, whatever their names are.

    They are used if they divide files that appear on several rows. Otherwise they might be
    anything, and the user is asked.
    """
    times = _parse_time_columns(free, (name for name in free if not is_rating_name(name)))
    for a, b in itertools.pairwise(times):
        if not (start in (None, a) and _are_ordered(times[a], times[b])):
            continue
        if denotes_role(b, "duration") or np.nanmax(times[b]) <= 1:
            continue
        lengths = _file_durations(files)
        ends = times[b][list(lengths)]
        if (ends > np.array(list(lengths.values())) + 0.1).any():
            continue
        if files.duplicated().any():
            if _are_consecutive(files, times[a], times[b]):
                return {"start": a, "end": b}
        elif (
            lengths
            and len(files) >= _MIN_ROWS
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
        _check_short_durations(times, files)
    else:
        _check_open_ends(free[start], files, {n: t for n, t in times.items() if n != start})
    return {}


def _check_short_durations(times: Mapping[str, np.ndarray], files: pd.Series) -> None:
    """Ask about durations far below those of the files, after a column that may be a start."""
    for a, b in itertools.pairwise(times):
        if (
            denotes_role(b, "duration")
            and (times[a] % 1 > 0).any()
            and (lengths := _file_durations(files))
        ):
            rows, durations = list(lengths), np.array(list(lengths.values()))
            fits = (times[a] + times[b])[rows] <= durations + 0.1
            if fits.all() and mostly(times[b][rows] < 0.8 * durations):
                raise UserError(
                    f"The columns {a} and {b} look like the times of segments. Cut there with "
                    f"dataset.columns.start={a}, or set dataset.columns.start=false."
                )


def _check_open_ends(start: pd.Series, files: pd.Series, others: Mapping[str, np.ndarray]) -> None:
    """Accept starts without ends only with one start per file and no possible duration column."""
    several = start.groupby(files.to_numpy()).nunique().max() > 1
    lengths = [name for name, times in others.items() if several or (times % 1 > 0).any()]
    if several or (lengths and (parse_times(start)[0] > 0).any()):
        question = f"do they end by {examples(lengths)}" if lengths else "where do they end"
        raise UserError(
            f"The segments start at {start.name}, but {question}? Set "
            "dataset.columns.end=NAME or dataset.columns.duration=NAME; with "
            "dataset.columns.end=false each runs to the end of its file."
        )


def check_no_trace_column(cells: pd.DataFrame, files: pd.Series) -> None:
    """Refuse a continuous annotation, in which a column gives the time of each frame."""
    for name, times in _parse_time_columns(cells, cells).items():
        step = _regular_step(pd.Series(times).groupby(files.to_numpy()).diff())
        if 0 < step <= _MAX_FRAME_SECONDS:
            raise _trace_error(name, step)


def check_no_trace_segments(table: pd.DataFrame, name: str, *, has_ratings: bool) -> None:
    """Refuse a continuous annotation in which each frame has a start and an end, in seconds."""
    start, end = parse_times(table["start"])[0], parse_times(table["end"])[0]
    frames = table[["file"]].assign(start=start, length=end - start)
    frames = frames.drop_duplicates(["file", "start"]).sort_values("start")
    step = _regular_step(frames.groupby("file")["start"].diff())
    # Sliding windows advance in small steps too, but they are long.
    longest = _MAX_FRAME_SECONDS if has_ratings else _MAX_CLASS_FRAME_SECONDS
    if step >= 0.001 and max(step, frames["length"].median()) <= longest + 1e-6:
        raise _trace_error(name, step)


def _regular_step(steps: pd.Series) -> float:
    """Return the median step if nearly all steps are close to it, and otherwise 0."""
    steps = steps[steps.abs() > 0]  # a frame may have a row for each rater
    step = steps.median() if len(steps) >= _MIN_FRAMES else 0
    return step if ((steps - step).abs() < step / 4).mean() > 0.9 else 0


def _trace_error(name: str, step: float) -> UserError:
    return UserError(
        f"The annotations are continuous traces: {name} has a row every {step:g} s. Aggregate "
        "them over segments of a few seconds first, and list each segment with its start, end "
        "and mean ratings or label."
    )


def split_ranges(cells: pd.DataFrame) -> pd.DataFrame:
    """Add two columns for each column of ranges such as `1.5-3.2` or `[0:01, 0:04]`."""
    for name in [name for name in cells if cells[name].head(20).str.match(_RANGE).all()]:
        ends = cells[name].str.extract(_RANGE).add_prefix(f"{name}_")
        if ends.notna().all(axis=None) and ends.columns.intersection(cells.columns).empty:
            cells = pd.concat([cells, ends], axis=1)
    return cells


def are_not_times(start: pd.Series, end: pd.Series, files: pd.Series) -> bool:
    """Whether a pair such as age_from and age_to cannot be segment times in any unit."""
    name = str(start.name)
    if is_role_name(name) or denotes_role(name, "start") or files.duplicated().any():
        return False
    spans = parse_times(end)[0] - parse_times(start)[0]
    if not start.str.contains(":").any() and not mostly(spans < _MIN_MS):
        return False
    return bool(_locate_times_outside(pd.DataFrame({"file": files, "start": start, "end": end})))


def _parse_time_columns(cells: pd.DataFrame, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Return the columns in which every non-empty cell could be a time, with ms as seconds."""
    found = {}
    for name in names:
        if parse_times(cells[name].head(20))[1].any():
            continue
        times, other = parse_times(cells[name])
        if not other.any() and not np.isnan(times).all() and not (times < 0).any():
            found[name] = times / 1000 if _unit_of(name, cells[name]) == "ms" else times
    return found


def _single_time_column(names: list[str], times: Mapping[str, np.ndarray], role: str) -> str | None:
    """Like `single_candidate`, but equal times count as one: ELAN writes several notations."""
    if names and all(name in times for name in names):
        first = times[names[0]]
        if all(np.allclose(times[name], first, atol=0.002, equal_nan=True) for name in names):
            return names[0]
    return single_candidate(names, role)


def _are_ordered(start: np.ndarray, end: np.ndarray, leeway: float = 0) -> bool:
    """Whether starts precede ends. A `leeway` fraction may be typos, which are reported later."""
    both = ~np.isnan(start + end)
    return bool(both.any() and (start >= end)[both].mean() <= leeway)


def _are_consecutive(files: pd.Series, start: np.ndarray, end: np.ndarray) -> bool:
    rows = pd.DataFrame({"file": files.to_numpy(), "start": start, "end": end}).sort_values("start")
    rows = rows.drop_duplicates()  # a row for each rater
    gaps = (rows["start"] - rows.groupby("file")["end"].shift()).dropna()
    return bool((gaps > -0.05).mean() > 0.8)


def convert_to_seconds(
    table: pd.DataFrame, roles: Mapping[str, str], unit: str | None
) -> pd.DataFrame:
    """Express `start` and `end` in seconds, converting from any unit or from a duration."""
    if unit is not None and unit not in _UNITS:
        raise unknown("dataset.time_unit", unit, _UNITS)
    if unit is None and split_words(roles.get("start", "")) & {"frame", "frames"}:
        raise UserError(
            f"The column {roles['start']} counts frames of unknown length. Give seconds, or set "
            "dataset.time_unit=samples or dataset.columns.start=false."
        )
    units = {role: unit or _unit_of(roles[role], table[role]) for role in TIMES if role in roles}
    if "duration" not in roles and set(units.values()) <= {"s"}:
        return table
    check_decimal_marks(table, list(units))
    seconds = {
        role: parse_seconds(table, role) / _units_per_second(units[role], table) for role in units
    }
    if "duration" in seconds:
        start = seconds.setdefault("start", np.zeros(len(table)))
        seconds.setdefault("end", np.round(start + seconds.pop("duration"), 9))
    text = {role: pd.Series(times, table.index).astype("str") for role, times in seconds.items()}
    return table.assign(**{role: cells.fillna("") for role, cells in text.items()})


def check_times_within_files(table: pd.DataFrame, roles: Mapping[str, str]) -> None:
    """Refuse times if most lie outside their files. A few such rows are reported later."""
    spans = parse_times(table["end"])[0] - parse_times(table["start"])[0] if "end" in table else []
    if mostly(0 < span < _MIN_SECONDS for span in spans):
        raise UserError(
            f"The segments from {roles['start']} last under {_MIN_SECONDS} s, so the times are "
            "not seconds. If a spreadsheet stored them as parts of a day, multiply them by 86400."
        )
    if row := _locate_times_outside(table):
        raise UserError(
            f"The times in {roles['start']} lie outside the recordings, as at {row}. If the clips "
            "are already cut, set dataset.columns.start=false. If the times are not seconds, set "
            "dataset.time_unit=ms or samples."
        )


def _locate_times_outside(table: pd.DataFrame) -> str | None:
    """Describe a segment that lies outside its file, if most segments do."""
    lengths = _file_durations(table["file"])
    rows = table.iloc[list(lengths)].reindex(columns=["file", "start", "end"], fill_value="")
    seconds = np.array(list(lengths.values()))
    late = (parse_times(rows["start"])[0] >= seconds) | (parse_times(rows["end"])[0] > 20 * seconds)
    if late.sum() < 2 or not mostly(late):
        return None
    return f"{locate_row(rows, pd.Series(late))}, which lasts {seconds[late][0]:.1f} s"


def _file_durations(files: pd.Series) -> dict[int, float]:
    """Return durations in seconds by row number, for a sample of the readable files."""
    rows = range(0, len(files), len(files) // _HEADERS_READ + 1)
    headers = {file: try_read_header(file, with_length=True) for file in files.iloc[rows].unique()}
    return {row: found.seconds for row in rows if (found := headers[files.iloc[row]])}


def _unit_of(name: str, cells: pd.Series) -> str:
    stated = [unit for unit, spellings in _UNITS.items() if split_words(name) & spellings]
    return stated[0] if stated and not cells.str.contains(":").any() else "s"


def _units_per_second(unit: str, table: pd.DataFrame) -> np.ndarray | float:
    if unit != "samples":
        return 1000 if unit == "ms" else 1
    headers = {file: try_read_header(file) for file in table["file"].unique()}
    if unread := [file for file, found in headers.items() if file and not found]:
        raise UserError(
            f"The times count samples, but the rate of {examples(unread, 3)} cannot be read. Give "
            "them in seconds, or set dataset.columns.start=false."
        )
    return table["file"].map({f: found.rate for f, found in headers.items() if found}).to_numpy()
