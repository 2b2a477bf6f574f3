"""Which channel of its file each row is, counted from 0."""

import pandas as pd

from emolab.corpora.cells import first_place, sample
from emolab.corpora.files import header
from emolab.corpora.headers import means, mentions, only
from emolab.errors import UserError

_SIDES = {"left": 0, "l": 0, "links": 0, "gauche": 0, "right": 1, "r": 1, "rechts": 1, "droite": 1}
_LETTERS = {letter: number for number, letter in enumerate("abcdefgh")}
_NUMBER = r"^(?:ch|chan|channel)?[ _]?(\d{1,2})(?:\.0)?$"


def channel_column(free: pd.DataFrame, files: pd.Series, repeated: bool) -> str | None:
    """`channel` may also be a broadcaster, and left and right the speakers' hands.

    So a name counts only if the cells are channels, and cells alone only if rows are `repeated`
    without them.
    """
    found = [
        name
        for name in free
        if (
            means(name, "channel")
            and (repeated or not _all_mono(files))
            and _is_channel(free[name])
        )
        or (repeated and mentions(name, "channel") and _is_channel(free[name]))
        or (repeated and _holds_sides(free[name]))
    ]
    return only(found, "channel")


def refuse_unread_channels(free: pd.DataFrame, files: pd.Series) -> None:
    """In files with several channels, a column of that name, or of sides, may pick one."""
    for name in [name for name in free if means(name, "channel") or _holds_sides(free[name])]:
        values = sample(free[name])
        if 0 < len(values) <= 2 and any(h.channels > 1 for h in map(header, sample(files)) if h):
            raise UserError(
                f"The column {name} holds {' and '.join(values)}, and the files have several "
                f"channels. Use it with dataset.columns.channel={name}, as left and right or the "
                "channels' numbers, or set dataset.columns.channel=false."
            )


def _holds_sides(cells: pd.Series) -> bool:
    return bool(cells.str.lower().isin(_SIDES).all())


def from_zero(table: pd.DataFrame, first: int | None) -> pd.Series:
    """The column `channel` as "", "0", "1" ... `first` is the number of the first channel."""
    if first not in (None, 0, 1):
        raise UserError(f"dataset.first_channel is 0 or 1, not {first}.")
    sides, numbers, other = _parsed(table["channel"])
    if other.any():
        raise UserError(
            f"The channel '{table['channel'][other].iloc[0]}' at {first_place(table, other)} is "
            "not a number, a letter, left or right. Correct it, or set "
            "dataset.columns.channel=false."
        )
    if first is None:
        first = _first_number(table["file"], numbers)
    if (below := numbers < first).any():
        raise UserError(f"dataset.first_channel=1, but {first_place(table, below)} has channel 0.")
    return sides.fillna(numbers - first).astype("Int64").astype("str").fillna("")


def _parsed(cells: pd.Series) -> tuple[pd.Series, pd.Series, pd.Series]:
    """Channels given in words, those given as numbers, and a mask of cells that are neither."""
    cells = cells.str.lower()
    sides = cells.map(_SIDES | _LETTERS).astype(float)
    numbers = cells.str.extract(_NUMBER)[0].astype(float)
    return sides, numbers, sides.isna() & numbers.isna() & ~cells.isin(["", "mono", "both"])


def _is_channel(cells: pd.Series) -> bool:
    sides, numbers, other = _parsed(cells)
    return sides.count() + numbers.count() > other.sum()


def _all_mono(files: pd.Series) -> bool:
    """Then the column says where the clips were cut from, or counts their channels."""
    counts = (found.channels for found in map(header, files.unique()) if found)
    return next(counts, None) == 1 and all(count == 1 for count in counts)


def _first_number(files: pd.Series, numbers: pd.Series) -> int:
    if not numbers.min() > 0:
        return 0
    spans = numbers.groupby(files.to_numpy()).agg(["min", "max"]).dropna().nlargest(50, "max")
    counts = pd.Series({file: found.channels for file in spans.index if (found := header(file))})
    spans = spans.loc[counts.index]
    # A file's last channel shows that they count from 1, unless the column just counts them.
    just_counts = numbers.max() > 1 and (spans["min"] == counts).all()
    if (spans["max"] == counts).any() and not just_counts:
        return 1
    raise UserError(
        "The channels could be counted from 0 or from 1. Say which with dataset.first_channel=0 "
        "or 1, or set dataset.columns.channel=false."
    )
