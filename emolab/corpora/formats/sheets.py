"""A CSV, TSV or Excel file as a table of text, however it was saved."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from emolab.corpora.cells import unescape_formula
from emolab.corpora.classes import COMMON
from emolab.corpora.files import AUDIO_SUFFIX, is_audio_name
from emolab.corpora.formats.rows import (
    Row,
    Sheet,
    TextFile,
    as_frame,
    delimited_rows,
    gather,
    workbook_rows,
)
from emolab.corpora.headers import key, names_a_role
from emolab.errors import UserError

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30  # rows
_FRACTION = re.compile(r"-?\d+[.,]\d{3,}(e[-+]?\d+)?")
_SWALLOWED_ROW = re.compile(rf"[\r\n].*{AUDIO_SUFFIX}")


@dataclass(frozen=True, order=True)
class _Header:
    """A candidate for the header. The best names the most roles, is the widest, and comes first."""

    roles: int
    width: int
    earliness: int

    @property
    def position(self) -> int:
        return -self.earliness


def read_text(text: TextFile, expected: Sequence[str] = (), short_rows: bool = True) -> Sheet:
    """The rows below the header, as stripped text indexed by line number.

    `expected` names help to recognise the header. `short_rows` lets a row omit its last cells.
    """
    given = set(map(key, expected))
    headers = {mark: _find_header(delimited_rows(text, mark), given) for mark in _DELIMITERS}
    best = max(headers, key=headers.__getitem__)
    if not headers[best].roles:
        best = max("\t;|, ", key=lambda mark: _steadiness(delimited_rows(text, mark)))
    try:
        header = _find_header(delimited_rows(text, best), given)
        return _sheet(text.path, header, delimited_rows(text, best), short_rows)
    except csv.Error as error:
        raise UserError(f'Cannot read {text.path}: {error}. Is a quote (") left open?') from error


def read_workbook(path: Path, sheet: object, expected: Sequence[str]) -> Sheet:
    sheets = workbook_rows(path, None if sheet is None else str(sheet)) or {"": []}
    headers = {name: _find_header(rows, set(map(key, expected))) for name, rows in sheets.items()}
    best = max(headers, key=headers.__getitem__)
    rivals = [name for name in sheets if headers[name].roles == headers[best].roles > 0]
    if len(rivals) > 1:
        raise UserError(
            f"The sheets {' and '.join(rivals)} of {path} each hold a table. Join them, or "
            f"choose, as in dataset.sheet={rivals[0]}."
        )
    return _sheet(path, headers[best], iter(sheets[best]), short_rows=True)


def _sheet(path: Path, header: _Header, rows: Iterator[Row], short_rows: bool) -> Sheet:
    if not header.width:
        raise UserError(f"{path} is empty.")
    top = list(itertools.islice(rows, header.position + _HEADER_WITHIN))
    names, below = top[header.position][1], top[header.position + 1 :]
    rest = [cells for _, cells in below]
    headless = (not header.roles or _recurs(names, rest)) and _is_data(names, rest)
    if headless:
        names = [f"column{place}" for place in range(1, len(names) + 1)]
        below = list(itertools.dropwhile(lambda row: _is_title(row[1]), top))
    cells, lines = gather(_body(itertools.chain(below, rows), names, path, short_rows), len(names))
    if lines.empty:
        raise UserError(f"{path} has no rows below its header.")
    names = [unescape_formula(name.strip().lstrip("\ufeff")) for name in names]
    unnamed = [f"Unnamed: {place}" for place, name in enumerate(names) if not name]
    names = [name or f"Unnamed: {place}" for place, name in enumerate(names)]
    table = as_frame(_plain(cells), lines, names, path)
    table = table.drop(
        columns=[n for n in (names if headless else unnamed) if (table[n] == "").all()]
    )
    if not headless:
        return Sheet(path, table)
    note = f"{path.name} has no header, so its columns are called column1, column2 and so on."
    return Sheet(
        path, table, (note,), last_resort=table.columns[-1] if table.shape[1] == 2 else None
    )


def _recurs(first: list[str], below: list[list[str]]) -> bool:
    """Whether the roles that a row names fill their columns, as a tier `emotion` does in ELAN."""
    places = [place for place, cell in enumerate(first) if names_a_role(cell)]
    others = [cells for cells in below if cells != first]
    return bool(places) and all(any(c[p : p + 1] == [first[p]] for c in others) for p in places)


def _is_data(first: list[str], below: list[list[str]]) -> bool:
    """Whether a row is like those below it: it names a recording, or has a value of its column."""
    for place, cell in enumerate(map(str.strip, first)):
        column = {cells[place].strip().casefold() for cells in below if place < len(cells)}
        if is_audio_name(cell) and (not below or any(map(is_audio_name, column))):
            return True
        if _FRACTION.fullmatch(cell):
            return True
        if cell.casefold() in COMMON and not column.isdisjoint(COMMON):
            return True
        if cell[:1].isalpha() and cell.casefold() in column and first not in below:
            return True
    return False


def _is_title(cells: list[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    return len(filled) < 2 and not any(map(is_audio_name, filled))


def _steadiness(rows: Iterable[Row]) -> int:
    """How many of the first rows a separator divides into the same number of cells."""
    try:
        widths = Counter(len(cells) for _, cells in itertools.islice(rows, _HEADER_WITHIN))
    except csv.Error:
        return 0
    return max((count for width, count in widths.items() if width > 1), default=0)


def _find_header(rows: Iterable[Row], given: set[str]) -> _Header:
    candidates = [_Header(0, 0, 0)]
    listed: set[int] = set()
    try:
        for position, (_, cells) in enumerate(itertools.islice(rows, _HEADER_WITHIN)):
            filled = [cell for cell in cells if cell.strip()]
            words = {cell for cell in filled if not cell[-1].isdigit() or given}
            roles = sum(names_a_role(word) or key(word) in given for word in words)
            # Below a row that names a recording, another that does is no header.
            naming = {place for place, cell in enumerate(cells) if is_audio_name(cell.strip())}
            roles, listed = 0 if naming & listed else roles, listed | naming
            candidates.append(_Header(roles, len(filled), -position))
    except csv.Error:  # split at the wrong mark, a line of features is one overlong cell
        pass
    return max(candidates)


def _body(rows: Iterable[Row], names: list[str], path: Path, short_rows: bool) -> Iterator[Row]:
    """Rows as wide as the header, without blank ones, comments and repeats of the header."""
    width = len(names)
    needed = max(place for place, name in enumerate(names, 1) if name.strip())
    for line, cells in rows:
        joined = "".join(cells)
        if not joined.strip() or cells == names or (len(cells) == 1 and joined.startswith("#")):
            continue
        if ("\n" in joined or "\r" in joined) and any(map(_SWALLOWED_ROW.search, cells)):
            raise UserError(f'A quote (") on line {line} of {path} is left open. Close it.')
        if "".join(cells[width:]).strip() or (len(cells) < needed and not short_rows):
            raise UserError(
                f"Line {line} of {path} has {len(cells)} cells, but the header has {width}. Is "
                "the line cut short, or does a cell hold the separator, such as a decimal comma, "
                "without being in double quotes?"
            )
        yield line, cells if len(cells) == width else [*cells, *[""] * width][:width]


def _plain(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    marked = pc.or_(pc.starts_with(cells, "'"), pc.starts_with(cells, "="))
    marked = pc.or_(marked, pc.equal(cells, "?"))
    plain = [unescape_formula(cell) for cell in cells.filter(marked).to_pylist()]
    return pc.replace_with_mask(cells, marked, pa.array(plain, cells.type)) if plain else cells
