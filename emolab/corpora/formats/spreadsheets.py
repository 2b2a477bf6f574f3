"""Reading CSV, TSV and workbooks as text, with detection of the delimiter and the header."""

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
from emolab.corpora.formats.sheet import (
    Row,
    Sheet,
    TextFile,
    as_frame,
    collect_cells,
    delimited_rows,
    workbook_rows,
)
from emolab.corpora.headers import is_role_name, normalize_name
from emolab.errors import UserError

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30  # rows
_FRACTION = re.compile(r"-?\d+[.,]\d{3,}(e[-+]?\d+)?")
_SWALLOWED_ROW = re.compile(rf"[\r\n].*{AUDIO_SUFFIX}")


@dataclass(frozen=True, order=True)
class _Header:
    """A candidate header row, ranked by the roles that it names, its width and its position."""

    roles: int
    width: int
    earliness: int

    @property
    def position(self) -> int:
        return -self.earliness


def read_text(text: TextFile, expected: Sequence[str] = (), short_rows: bool = True) -> Sheet:
    """Read the rows below the header as stripped text, indexed by line number.

    `expected` names help to recognise the header. `short_rows` lets a row omit its last cells.
    """
    expected_names = set(map(normalize_name, expected))
    headers = {
        delimiter: _find_header(delimited_rows(text, delimiter), expected_names)
        for delimiter in _DELIMITERS
    }
    best = max(headers, key=headers.__getitem__)
    if not headers[best].roles:
        best = max(
            "\t;|, ", key=lambda delimiter: _count_consistent_rows(delimited_rows(text, delimiter))
        )
    try:
        header = _find_header(delimited_rows(text, best), expected_names)
        return _build_sheet(text.path, header, delimited_rows(text, best), short_rows)
    except csv.Error as error:
        raise UserError(f'Cannot read {text.path}: {error}. Is a quote (") left open?') from error


def read_workbook(path: Path, sheet: object, expected: Sequence[str]) -> Sheet:
    sheets = workbook_rows(path, None if sheet is None else str(sheet)) or {"": []}
    headers = {
        name: _find_header(rows, set(map(normalize_name, expected)))
        for name, rows in sheets.items()
    }
    best = max(headers, key=headers.__getitem__)
    candidates = [name for name in sheets if headers[name].roles == headers[best].roles > 0]
    if len(candidates) > 1:
        raise UserError(
            f"The sheets {' and '.join(candidates)} of {path} each hold a table. Join them, or "
            f"choose, as in dataset.sheet={candidates[0]}."
        )
    return _build_sheet(path, headers[best], iter(sheets[best]), short_rows=True)


def _build_sheet(path: Path, header: _Header, rows: Iterator[Row], short_rows: bool) -> Sheet:
    if not header.width:
        raise UserError(f"{path} is empty.")
    top = list(itertools.islice(rows, header.position + _HEADER_WITHIN))
    names, below = top[header.position][1], top[header.position + 1 :]
    rest = [cells for _, cells in below]
    no_header = (not header.roles or _recurs_below(names, rest)) and _is_data(names, rest)
    if no_header:
        names = [f"column{place}" for place in range(1, len(names) + 1)]
        below = list(itertools.dropwhile(lambda row: _is_title(row[1]), top))
    cells, lines = collect_cells(
        _data_rows(itertools.chain(below, rows), names, path, short_rows), len(names)
    )
    if lines.empty:
        raise UserError(f"{path} has no rows below its header.")
    names = [unescape_formula(name.strip().lstrip("\ufeff")) for name in names]
    unnamed = [f"Unnamed: {place}" for place, name in enumerate(names) if not name]
    names = [name or f"Unnamed: {place}" for place, name in enumerate(names)]
    table = as_frame(_clean_cells(cells), lines, names, path)
    table = table.drop(
        columns=[n for n in (names if no_header else unnamed) if (table[n] == "").all()]
    )
    if not no_header:
        return Sheet(path, table)
    note = f"{path.name} has no header, so its columns are called column1, column2 and so on."
    return Sheet(
        path, table, (note,), default_label=table.columns[-1] if table.shape[1] == 2 else None
    )


def _recurs_below(first: list[str], below: list[list[str]]) -> bool:
    """Whether the role names in a row are repeated below it, like ELAN's tier name `emotion`."""
    places = [place for place, cell in enumerate(first) if is_role_name(cell)]
    others = [cells for cells in below if cells != first]
    return bool(places) and all(any(c[p : p + 1] == [first[p]] for c in others) for p in places)


def _is_data(first: list[str], below: list[list[str]]) -> bool:
    """Whether a row is data and no header: it names a recording, or resembles the rows below."""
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


def _count_consistent_rows(rows: Iterable[Row]) -> int:
    """Count how many of the first rows a delimiter splits into the same number of cells."""
    try:
        widths = Counter(len(cells) for _, cells in itertools.islice(rows, _HEADER_WITHIN))
    except csv.Error:
        return 0
    return max((count for width, count in widths.items() if width > 1), default=0)


def _find_header(rows: Iterable[Row], expected_names: set[str]) -> _Header:
    candidates = [_Header(0, 0, 0)]
    file_columns: set[int] = set()
    try:
        for position, (_, cells) in enumerate(itertools.islice(rows, _HEADER_WITHIN)):
            filled = [cell for cell in cells if cell.strip()]
            words = {cell for cell in filled if not cell[-1].isdigit() or expected_names}
            roles = sum(
                is_role_name(word) or normalize_name(word) in expected_names for word in words
            )
            # A row is data if it names a recording in the same column as an earlier row.
            audio_cells = {place for place, cell in enumerate(cells) if is_audio_name(cell.strip())}
            roles, file_columns = (
                0 if audio_cells & file_columns else roles,
                file_columns | audio_cells,
            )
            candidates.append(_Header(roles, len(filled), -position))
    except csv.Error:  # with the wrong delimiter, a line of features is one overlong cell
        pass
    return max(candidates)


def _data_rows(
    rows: Iterable[Row], names: list[str], path: Path, short_rows: bool
) -> Iterator[Row]:
    """Yield rows padded to the header's width, skipping blanks, comments and repeated headers."""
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


def _clean_cells(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    escaped = pc.or_(pc.starts_with(cells, "'"), pc.starts_with(cells, "="))
    escaped = pc.or_(escaped, pc.equal(cells, "?"))
    plain = [unescape_formula(cell) for cell in cells.filter(escaped).to_pylist()]
    return pc.replace_with_mask(cells, escaped, pa.array(plain, cells.type)) if plain else cells
