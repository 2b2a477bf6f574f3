"""Reading a file of any format as a `Sheet`. The content decides the format."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from emolab.corpora.files import is_audio_name
from emolab.corpora.formats import arff, audformat, kaldi, parquet, records, segments, spreadsheets
from emolab.corpora.formats.sheet import Sheet, TextFile
from emolab.corpora.headers import Columns, assigned_columns
from emolab.errors import UserError

_ZIP_OR_OLE = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UNSUPPORTED = {
    **dict.fromkeys([".zip", ".xz", ".tar", ".7z", ".rar"], "an archive. Unpack it"),
    **dict.fromkeys(
        [".pkl", ".pickle", ".feather", ".arrow", ".npy", ".npz", ".mat", ".h5", ".sav", ".rds"],
        "in a format that emolab does not read. Save it as CSV or Parquet",
    ),
}
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*[\[\]]')


def read(
    path: Path | pd.DataFrame,
    *,
    columns: Columns = None,
    sheet: object = None,
    encoding: str | None = None,
    rated: Sequence[str] = (),
    short_rows: bool = True,
) -> Sheet:
    """Read a table or annotations. `columns` and `rated` help to find the header or the tier."""
    if isinstance(path, pd.DataFrame):
        return records.read_frame(path)
    expected = [*assigned_columns(columns).values(), *map(str, rated)]
    if audformat.is_database(path):
        return Sheet(path, audformat.read(path, sheet, columns))
    if kaldi.is_data_folder(path):
        return kaldi.read(path, encoding)
    if path.is_dir():
        if files := segments.find_annotation_files(path):
            return segments.read(path, files, columns, rated, encoding)
        if parquet.find_shards(path):
            return parquet.read_shards(path, expected)
        raise UserError(
            f"{path} is a folder, and holds no annotation files named like their recordings. Name "
            "the list in it, or use dataset=folder."
        )
    if is_audio_name(path.name):
        raise UserError(
            f"{path} is a recording. dataset.path takes the file that lists the labels."
        )
    magic, suffix = _first_bytes(path), path.suffix.lower()
    if magic == b"PAR1" or suffix in (".parquet", ".pq"):
        return parquet.read(path, expected)
    if suffix in _UNSUPPORTED:
        raise UserError(f"{path} is {_UNSUPPORTED[suffix]}.")
    if magic in _ZIP_OR_OLE or suffix in (".xlsx", ".xlsm", ".ods"):
        return records.expand_regions(spreadsheets.read_workbook(path, sheet, expected), expected)
    text = TextFile(path, encoding)
    if segments.is_annotation(text):
        return segments.read(path, [path], columns, rated, encoding)
    lines = (line for line in text if line.strip() and not line.lstrip().startswith("%"))
    opening = "".join(line[:200] for line in itertools.islice(lines, 3))
    if suffix == ".arff" or opening.lstrip().lower().startswith("@relation"):
        found = arff.read(text)
    elif suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(opening):
        found = records.expand_regions(records.read_json(text), expected)
    else:
        found = records.expand_regions(spreadsheets.read_text(text, expected, short_rows), expected)
    return replace(found, notes=(*found.notes, *text.notes()))


def _first_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(4)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
