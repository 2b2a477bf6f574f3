"""A CSV, TSV or Excel file as a table of text, however it was saved."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from emolab.corpora.files import AUDIO_SUFFIX
from emolab.corpora.formats.guard import unguard
from emolab.corpora.formats.rows import (
    Row,
    TextFile,
    as_frame,
    delimited_rows,
    gather,
    workbook_rows,
)
from emolab.corpora.headers import Columns, given_names, key, names_a_role
from emolab.errors import UserError

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30  # rows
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


def read_sheet(
    path: Path,
    *,
    columns: Columns = None,
    encoding: str | None = None,
    sheet: object = None,
    short_rows: bool = True,
) -> pd.DataFrame:
    """The rows below the header, as stripped text indexed by line number.

    `columns` helps to recognise the header. `short_rows` lets a row omit its last cells.
    """
    given = given_names(columns)
    try:
        if path.suffix.lower() in WORKBOOKS:
            header, rows = _best_sheet(path, None if sheet is None else str(sheet), given)
        else:
            header, rows = _best_delimiter(TextFile(path, encoding), given)
        if not header.width:
            raise UserError(f"{path} is empty.")
        rows = itertools.islice(rows, header.position, None)
        _, names = next(rows)
        cells, lines = gather(_body(rows, names, path, short_rows), len(names))
    except csv.Error as error:
        raise UserError(f'Cannot read {path}: {error}. Is a quote (") left open?') from error
    if lines.empty:
        raise UserError(f"{path} has no rows below its header.")
    names = [unguard(name.strip().lstrip("\ufeff")) for name in names]
    unnamed = [f"Unnamed: {place}" for place, name in enumerate(names) if not name]
    names = [name or f"Unnamed: {place}" for place, name in enumerate(names)]
    table = as_frame(_plain(cells), lines, names, path)
    return table.drop(columns=[name for name in unnamed if (table[name] == "").all()])


def _best_delimiter(text: TextFile, given: set[str]) -> tuple[_Header, Iterator[Row]]:
    headers = {mark: _find_header(delimited_rows(text, mark), given) for mark in _DELIMITERS}
    best = max(headers, key=headers.__getitem__)
    return headers[best], delimited_rows(text, best)


def _best_sheet(path: Path, sheet: str | None, given: set[str]) -> tuple[_Header, Iterator[Row]]:
    sheets = workbook_rows(path, sheet) or {"": []}
    headers = {name: _find_header(rows, given) for name, rows in sheets.items()}
    best = max(headers, key=headers.__getitem__)
    rivals = [name for name in sheets if headers[name].roles == headers[best].roles > 0]
    if len(rivals) > 1:
        raise UserError(
            f"The sheets {' and '.join(rivals)} of {path} each hold a table. Join them, or "
            f"choose, as in dataset.sheet={rivals[0]}."
        )
    return headers[best], iter(sheets[best])


def _find_header(rows: Iterable[Row], given: set[str]) -> _Header:
    candidates = [_Header(0, 0, 0)]
    try:
        for position, (_, cells) in enumerate(itertools.islice(rows, _HEADER_WITHIN)):
            filled = [cell for cell in cells if cell.strip()]
            words = {cell for cell in filled if not cell[-1].isdigit() or given}
            roles = sum(names_a_role(word) or key(word) in given for word in words)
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
    plain = [unguard(cell) for cell in cells.filter(marked).to_pylist()]
    return pc.replace_with_mask(cells, marked, pa.array(plain, cells.type)) if plain else cells
