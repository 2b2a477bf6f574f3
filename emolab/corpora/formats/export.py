"""Writing tables as CSV, Excel, Parquet or ARFF, so that `dataset=table` reads them back."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from emolab._runtime import large
from emolab._runtime.files import write_output
from emolab._runtime.progress import show_progress, tracked
from emolab.corpora.cells import as_text, escape_formula
from emolab.errors import UserError

_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]|^ ')
_CELLS_AT_ONCE, _CELLS_IN_ROW_GROUP = 4_000_000, 100_000_000
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 2**20, 2**14, 2**15 - 1


def check_format(path: Path) -> None:
    """Check early that `write_table` will accept a path."""
    if path.suffix.lower() not in _WRITERS:
        raise UserError(f"Cannot tell the format of {path}: end it in {', '.join(_WRITERS)}.")
    if path.is_dir():
        raise UserError(f"Cannot write {path}: it is a folder.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write the columns without the index. If writing fails, an existing file is unchanged."""
    check_format(path)
    with write_output(path) as stream, show_progress(f"Writing {path.name}", counts=False):
        _WRITERS[path.suffix.lower()](table, stream)


def _write_parquet(table: pd.DataFrame, stream: BinaryIO) -> None:
    import pyarrow.parquet as pq

    schema = pa.Schema.from_pandas(table, preserve_index=False)
    # Dictionaries and statistics only slow down columns of features.
    with pq.ParquetWriter(stream, schema, use_dictionary=False, write_statistics=False) as writer:
        for batch in _batches(table, _CELLS_IN_ROW_GROUP):
            writer.write_table(pa.Table.from_pandas(batch, schema, preserve_index=False))


def _batches(table: pd.DataFrame, cells: int) -> Iterator[pd.DataFrame]:
    step = max(1, cells // table.shape[1])
    for first in tracked(range(0, len(table), step)):
        yield table.iloc[first : first + step]
        large.release()


def _write_csv(table: pd.DataFrame, stream: BinaryIO) -> None:
    stream.write((",".join(_csv_cell(str(name)) for name in table.columns) + "\n").encode())
    _write_rows(table, stream, _csv_cell, missing="")


def _csv_cell(text: str) -> str:
    text = escape_formula(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _write_xlsx(table: pd.DataFrame, stream: BinaryIO) -> None:
    """Cells have the type of their column, so text is never a formula, a number or a link."""
    import xlsxwriter

    if len(table) >= _EXCEL_ROWS or table.shape[1] > _EXCEL_COLUMNS:
        raise UserError(
            f"Excel holds {_EXCEL_ROWS - 1:,} rows of {_EXCEL_COLUMNS:,} columns, and this table "
            f"has {len(table):,} of {table.shape[1]:,}. Write .csv or .parquet."
        )
    with xlsxwriter.Workbook(stream, {"constant_memory": True, "use_zip64": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(map(str, table.columns)):
            sheet.set_column(column, column, min(max(len(name) + 2, 10), 40))
            _write_xlsx_cell(sheet, 0, column, name)
        row = 0
        for batch in _batches(table, _CELLS_AT_ONCE // 10):
            columns = (
                cells if cells.dtype.kind in "iufb" else as_text(cells)
                for _, cells in batch.items()
            )
            for values in zip(*(cells.tolist() for cells in columns), strict=True):
                row += 1
                for column, value in enumerate(values):
                    _write_xlsx_cell(sheet, row, column, value)


def _write_xlsx_cell(sheet: Any, row: int, column: int, value: Any) -> None:
    if value is pd.NA or value != value or value == "":
        return
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    # Excel has no infinity, and would round a long id.
    elif not isinstance(value, str) and abs(value) < (10**15 if isinstance(value, int) else np.inf):
        sheet.write_number(row, column, value)
    elif len(text := str(value)) > _EXCEL_CHARACTERS:
        raise UserError(f"Row {row + 1} has a text that is too long for Excel. Write .csv.")
    elif text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy it as XML
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _write_arff(table: pd.DataFrame, stream: BinaryIO) -> None:
    from emolab.corpora.formats.arff import quote  # lazily, as it imports the readers

    # Weka takes the last attribute as the class.
    table = table.iloc[:, np.argsort(table.columns == "label", kind="stable")]
    lines = ["@relation emolab", ""]
    for name, dtype in table.dtypes.items():
        if _is_number(dtype):
            kind = "numeric"
        else:
            values = [] if name == "file" else sorted(set(as_text(table[name])) - {""})
            kind = f"{{{','.join(map(quote, values))}}}" if values else "string"
        lines.append(f"@attribute {quote(str(name))} {kind}")
    stream.write("\n".join([*lines, "", "@data", ""]).encode())
    _write_rows(table, stream, lambda text: quote(text) if text else "?", missing="?")


def _is_number(dtype: np.dtype) -> bool:
    return dtype.kind in "iuf"


def _write_rows(
    table: pd.DataFrame, stream: BinaryIO, text_cell: Callable[[str], str], missing: str
) -> None:
    """Write text rows. Arrow formats a batch's floats in one call, with round-trip precision."""
    is_float = np.array([dtype.kind == "f" for dtype in table.dtypes], dtype=bool)
    width = len(is_float)
    for batch in _batches(table, _CELLS_AT_ONCE):
        floats = batch.iloc[:, is_float].to_numpy(np.float64, na_value=np.nan).ravel(order="F")
        numbers = pa.array(floats, from_pandas=True).cast(pa.string()).fill_null(missing)
        if np.isinf(floats).any():  # Java's spelling, which other readers accept too
            numbers = pc.replace_substring(numbers, "inf", "Infinity")
        starts = iter(range(0, len(floats), len(batch)))
        columns = [
            numbers.slice(next(starts), len(batch))
            if is_float[place]
            else _other_cells(batch.iloc[:, place], text_cell, missing)
            for place in range(width)
        ]
        lines = pc.binary_join_element_wise(*columns, ",").to_pylist()
        stream.write("\n".join([*lines, ""]).encode())


def _other_cells(column: pd.Series, text_cell: Callable[[str], str], missing: str) -> pa.Array:
    if _is_number(column.dtype):
        return pa.array(column).cast(pa.string()).fill_null(missing)
    return pa.array([text_cell(text) for text in as_text(column).tolist()], pa.string())


_WRITERS = {
    ".csv": _write_csv,
    ".xlsx": _write_xlsx,
    ".parquet": _write_parquet,
    ".arff": _write_arff,
}
