"""Finding and parsing the column that selects each row's audio channel."""

import pandas as pd

from emolab.corpora.cells import locate_row, sample_cells
from emolab.corpora.files import try_read_header
from emolab.corpora.headers import denotes_role, mentions_role, single_candidate
from emolab.errors import UserError

_SIDES = {"left": 0, "l": 0, "links": 0, "gauche": 0, "right": 1, "r": 1, "rechts": 1, "droite": 1}
_LETTERS = {letter: number for number, letter in enumerate("abcdefgh")}
_NUMBER = r"^(?:ch|chan|channel)?[ _]?(\d{1,2})(?:\.0)?$"


def find_channel_column(free: pd.DataFrame, files: pd.Series, repeated: bool) -> str | None:
    """Find the channel column among the `free` columns.

    `channel` may also be a broadcaster, and left and right may be handedness. So a name counts only
    if the cells are channels, and the cells alone count only if rows are `repeated` without them.
    """
    found = [
        name
        for name in free
        if (
            denotes_role(name, "channel")
            and (repeated or not _all_mono(files))
            and _is_channel(free[name])
        )
        or (repeated and mentions_role(name, "channel") and _is_channel(free[name]))
        or (repeated and _holds_sides(free[name]))
    ]
    return single_candidate(found, "channel")


def check_unused_channel_columns(free: pd.DataFrame, files: pd.Series) -> None:
    """Ask about an unused column that may select a channel of multi-channel files."""
    for name in [
        name for name in free if denotes_role(name, "channel") or _holds_sides(free[name])
    ]:
        values = sample_cells(free[name])
        if 0 < len(values) <= 2 and any(
            h.channels > 1 for h in map(try_read_header, sample_cells(files)) if h
        ):
            raise UserError(
                f"The column {name} holds {' and '.join(values)}, and the files have several "
                f"channels. Use it with dataset.columns.channel={name}, as left and right or the "
                "channels' numbers, or set dataset.columns.channel=false."
            )


def _holds_sides(cells: pd.Series) -> bool:
    return bool(cells.str.lower().isin(_SIDES).all())


def parse_channels(table: pd.DataFrame, first: int | None) -> pd.Series:
    """Convert the column `channel` to "", "0", "1" ... `first` is the first channel's number."""
    if first not in (None, 0, 1):
        raise UserError(f"dataset.first_channel is 0 or 1, not {first}.")
    sides, numbers, other = _parse_cells(table["channel"])
    if other.any():
        raise UserError(
            f"The channel '{table['channel'][other].iloc[0]}' at {locate_row(table, other)} is "
            "not a number, a letter, left or right. Correct it, or set "
            "dataset.columns.channel=false."
        )
    if first is None:
        first = _infer_first_channel(table["file"], numbers)
    if (below := numbers < first).any():
        raise UserError(f"dataset.first_channel=1, but {locate_row(table, below)} has channel 0.")
    return sides.fillna(numbers - first).astype("Int64").astype("str").fillna("")


def _parse_cells(cells: pd.Series) -> tuple[pd.Series, pd.Series, pd.Series]:
    """Return the channels given as words, those given as numbers, and a mask of other cells."""
    cells = cells.str.lower()
    sides = cells.map(_SIDES | _LETTERS).astype(float)
    numbers = cells.str.extract(_NUMBER)[0].astype(float)
    return sides, numbers, sides.isna() & numbers.isna() & ~cells.isin(["", "mono", "both"])


def _is_channel(cells: pd.Series) -> bool:
    sides, numbers, other = _parse_cells(cells)
    return sides.count() + numbers.count() > other.sum()


def _all_mono(files: pd.Series) -> bool:
    """Whether all files are mono. A channel column then only describes their source."""
    counts = (found.channels for found in map(try_read_header, files.unique()) if found)
    return next(counts, None) == 1 and all(count == 1 for count in counts)


def _infer_first_channel(files: pd.Series, numbers: pd.Series) -> int:
    if not numbers.min() > 0:
        return 0
    spans = numbers.groupby(files.to_numpy()).agg(["min", "max"]).dropna().nlargest(50, "max")
    counts = pd.Series(
        {file: found.channels for file in spans.index if (found := try_read_header(file))}
    )
    spans = spans.loc[counts.index]
    # A number equal to its file's channel count shows 1-based numbering, unless all numbers are.
    is_channel_count = numbers.max() > 1 and (spans["min"] == counts).all()
    if (spans["max"] == counts).any() and not is_channel_count:
        return 1
    raise UserError(
        "The channels could be counted from 0 or from 1. Say which with dataset.first_channel=0 "
        "or 1, or set dataset.columns.channel=false."
    )
