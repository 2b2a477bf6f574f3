"""The `Sheet` that every reader returns, and row access to text files and workbooks."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import chardet
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from emolab.corpora.cells import cell_text
from emolab.errors import UserError, unknown

Row = tuple[int, list[str]]  # the line's number, and its cells

# Detection is limited to these, because it is unreliable for short texts.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table of named columns, with the roles that its format defines."""

    source: Path
    cells: pd.DataFrame
    notes: tuple[str, ...] = ()
    roles: dict[str, str] = field(default_factory=dict)
    #: The label column by the format's convention, used if no other column is a candidate.
    default_label: str | None = None
    #: Whether the cells are a table that the user wrote, and not made from annotation files.
    is_table: bool = True
    #: If the format shows that there are no labels, what to tell a user who needs them.
    why_unlabelled: str = ""


class TextFile:
    """A text file whose lines can be iterated repeatedly. The encoding is detected if not given."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        try:
            with pa.input_stream(path) as stream:  # which unpacks .gz, .bz2 and .zst
                self.raw = stream.read()
        except OSError as error:
            raise UserError(f"Cannot read {path}: {error}.") from error
        self.guessed = not encoding
        self.encoding = (
            encoding
            or chardet.detect(self.raw, max_bytes=len(self.raw) + 1, include_encodings=_ENCODINGS)[
                "encoding"
            ]
        )

    def __iter__(self) -> Iterator[str]:
        try:
            yield from io.TextIOWrapper(io.BytesIO(self.raw), str(self.encoding), newline="")
        except (UnicodeError, LookupError) as error:
            raise UserError(
                f"{self.path} is not {self.encoding or 'plain'} text. Save it as UTF-8 CSV, or "
                "name its encoding, as in dataset.encoding=cp1250."
            ) from error

    def notes(self) -> list[str]:
        """Ask the user to check a guessed code page, which cannot be detected reliably."""
        if not self.guessed or str(self.encoding).lower().startswith("utf") or self.raw.isascii():
            return []
        word = re.findall(
            r"\w{0,20}[^\0-\x7f]{1,20}\w{0,20}", next(s for s in self if not s.isascii())
        )[0]
        return [
            f"{self.path.name} is not Unicode and was read as Windows-1252. If '{word}' is not "
            "what it says, name its encoding, as in dataset.encoding=cp1251 or gb18030."
        ]


def delimited_rows(text: TextFile, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        yield line, cells
        line = reader.line_num + 1


def workbook_rows(path: Path, sheet: str | None) -> dict[str, list[Row]]:
    """Read the named sheet, or all visible ones. A merged cell repeats in each of its rows."""
    try:
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise unknown("sheet", sheet, book.sheet_names)
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            wanted = [sheet] if sheet else shown
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=True) for name in wanted}
    except (CalamineError, OSError) as error:
        raise UserError(f"Cannot read {path} as a workbook ({error}). Save it again.") from error
    found = {}
    for name, content in sheets.items():
        values = content.to_python(skip_empty_area=False, preserve_errors=True)
        grid = [list(map(cell_text, row)) for row in values]
        for (top, left), (bottom, _) in content.merged_cell_ranges:
            for row in grid[top + 1 : bottom + 1]:
                row[left : left + 1] = grid[top][left : left + 1]
        found[name] = list(enumerate(grid, 1))
    return found


def collect_cells(rows: Iterable[Row], width: int) -> tuple[pa.Array, pd.Index]:
    """Return the cells of equally wide rows in row-major order, and the rows' line numbers.

    They are moved to Arrow in batches, because a feature table would not fit in memory as Python
    strings.
    """
    lines: list[int] = []
    batches = []
    rows = iter(rows)
    while batch := list(itertools.islice(rows, 1 + 100_000 // width)):
        lines += [line for line, _ in batch]
        cells = list(itertools.chain.from_iterable(cells for _, cells in batch))
        batches.append(pa.array(cells, pa.large_string()))
    flat = pa.chunked_array(batches, pa.large_string()).combine_chunks()
    return flat, pd.Index(lines, name="line", dtype=int)


def as_frame(cells: pa.Array, lines: pd.Index, names: list[str], source: Path) -> pd.DataFrame:
    """Convert the result of `collect_cells` to a table of text columns."""
    if repeated := pd.Index(names)[pd.Index(names).duplicated()].tolist():
        raise UserError(f"{source} has two columns named {repeated[0]}. Rename or delete one.")
    firsts = pd.RangeIndex(len(lines)).to_numpy() * len(names)
    columns = [cells.take(firsts + column) for column in range(len(names))]
    return pa.table(columns, names=names).to_pandas().set_axis(lines)
