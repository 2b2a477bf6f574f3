"""JSON and DataFrames, whose cells may hold lists or nested records."""

import json
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_number

from emolab.corpora.cells import as_text
from emolab.corpora.contents import holds_emotions
from emolab.corpora.files import is_audio_name
from emolab.corpora.formats.sheet import Sheet, TextFile
from emolab.corpora.headers import columns_named_as, denotes_role, normalize_name
from emolab.errors import UserError

#: A cell with this many numbers holds features. If they cannot be expanded, it starts with VECTOR.
LONG_VECTOR, VECTOR = 64, "a vector of length"
_SPACE = re.compile(r"\s*")
_REGIONS = r'\[\s*\{.*"start"\s*:'


def read_json(text: TextFile) -> Sheet:
    """Read a list of records, JSON Lines, records keyed by id, or what pandas writes."""
    content, documents, offset = "".join(text).strip(), [], 0
    decoder = json.JSONDecoder()
    try:
        while offset < len(content):
            document, offset = decoder.raw_decode(content, offset)
            documents.append(document)
            offset = _SPACE.match(content, offset).end()  # type: ignore[union-attr]
    except (json.JSONDecodeError, RecursionError) as error:
        raise UserError(f"{text.path} is not valid JSON: {error}.") from error
    found = _records(documents[0]) if len(documents) == 1 else documents
    if not found or not all(isinstance(record, dict) for record in found):
        raise UserError(f'{text.path} holds no records, such as {{"file": …, "label": …}}.')
    if {"annotations", "data"} <= found[0].keys():
        raise UserError(f"{text.path} is Label Studio's full export. Export as CSV or JSON-MIN.")
    cells = flatten(pd.DataFrame(found, dtype=object))
    is_whisper = isinstance(documents[0], dict) and documents[0].get("segments") is found
    has_words = is_whisper and "text" in cells and not holds_emotions(as_text(cells["text"]))
    return Sheet(text.path, cells, roles={"transcript": "text"} if has_words else {})


def _records(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else []
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
    lists = {
        k: v for k, v in document.items() if isinstance(v, list) and v and isinstance(v[0], dict)
    }
    if "segments" in lists:  # WhisperX lists the words beside them
        return lists["segments"]
    if len(lists) > 1:  # such as {"train": [...], "test": [...]}
        return [{"part": part, **record} for part in lists for record in lists[part]]
    if lists:
        return next(iter(lists.values()))
    if all(isinstance(value, dict) for value in values):
        if values and all(map(str.isdecimal, values[0])):
            return pd.DataFrame(document, dtype=object).to_dict("records")
        return [{"id": name, **record} for name, record in document.items()]
    if all(isinstance(value, list) for value in values) and len(set(map(len, values))) == 1:
        return pd.DataFrame(document, dtype=object).to_dict("records")
    if all(map(is_audio_name, document)):
        return [{"file": file, "label": label} for file, label in document.items()]
    return [document]


def read_frame(frame: pd.DataFrame) -> Sheet:
    """Treat a DataFrame like a file in the current folder."""
    if frame.empty:
        raise UserError("The DataFrame is empty.")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise UserError(f"The DataFrame has two columns named {repeated}. Rename or drop one.")
    return Sheet(Path.cwd() / "DataFrame", flatten(index_to_columns(frame)))


def index_to_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Turn a meaningful index, such as openSMILE's file, start and end, into columns."""
    is_meaningful = any(table.index.names) or table.index.dtype.kind not in "iu"
    repeats = any(name in table for name in table.index.names if name is not None)
    return table.reset_index(drop=repeats or not is_meaningful).rename(columns=str)


def flatten(table: pd.DataFrame) -> pd.DataFrame:
    """Make a column of each field of a nested record, and of each element of a vector."""
    if not (table.dtypes == "object").any():
        return table
    parts = []
    for name, column in table.items():
        filled = column.dropna() if column.dtype == object else column.iloc[:0]
        if len(filled) and all(isinstance(cell, dict) for cell in filled):
            inner = pd.DataFrame(filled.tolist(), filled.index, dtype=object)
            inner = inner.drop(columns="array", errors="ignore")  # decoded audio is no feature
            # A field keeps its plain name where that is free, so that its role is found.
            vague = {*table, "id", "name"}
            inner.columns = [f"{name}.{n}" if n in vague else n for n in inner]
            parts.append(flatten(inner).reindex(table.index))
        elif len(filled) and all(map(is_list_like, filled)):
            parts.append(_spread(str(name), filled).reindex(table.index))
        else:
            parts.append(as_text(column).str.strip() if len(filled) else column)
    flat = pd.concat(parts, axis=1)
    is_repeated = flat.columns.duplicated()
    return flat.set_axis([f"{n}.{i}" if is_repeated[i] else n for i, n in enumerate(flat)], axis=1)


def _spread(name: str, lists: pd.Series) -> pd.DataFrame:
    first = next((cell[0] for cell in lists if len(cell)), None)
    if isinstance(first, dict):
        return lists.map(lambda cell: json.dumps(list(cell), default=str)).to_frame(name)
    if first is not None and all(not len(cell) or _is_batch_of_one(cell) for cell in lists):
        return _spread(name, lists.map(lambda cell: cell[0] if len(cell) else []))
    if is_number(first) or first is None:
        lengths = lists.map(len)
        if lengths[lengths > 0].nunique() == 1 and lengths.max() > 1:
            vectors = lists[lengths > 0]
            return pd.DataFrame(vectors.tolist(), vectors.index).add_prefix(f"{name}_")
    return lists.map(_join_values).to_frame(name)


def _is_batch_of_one(values: Any) -> bool:
    return len(values) == 1 and isinstance(values[0], list | np.ndarray)


def _join_values(values: Any) -> str:
    first = next(iter(values), "")
    size = len(first) if is_list_like(first) else is_number(first)
    if size * len(values) >= LONG_VECTOR:
        return f"{VECTOR} {len(values)}"
    return "+".join(map(str, values))


def expand_regions(sheet: Sheet, requested: Collection[str]) -> Sheet:
    """Make a row of each segment that Label Studio stores as JSON in one cell.

    Segments with no labels and no `requested` columns, such as word timings, are not expanded.
    """
    cells = sheet.cells
    if len(cells.columns) > 100:  # a feature table
        return sheet
    text = cells.select_dtypes("str")
    for name in [name for name in text if text[name].str.match(_REGIONS).any()]:
        try:
            regions = cells[name].fillna("").map(lambda cell: json.loads(cell or "[]") or [{}])
            rows = pd.DataFrame({"region": regions}).explode("region")["region"]
            fields = flatten(pd.DataFrame(rows.tolist(), dtype=object)).set_axis(rows.index)
        except (ValueError, TypeError) as error:
            raise UserError(
                f"The column {name} of {sheet.source} holds segments as Label Studio writes them, "
                f"but not in every cell: {error}."
            ) from error
        if not any(_is_annotation(str(field), fields[field], requested) for field in fields):
            continue
        # Label Studio's channel refers to its display, and is always 0.
        fields = fields.drop(columns="channel", errors="ignore")
        rest = cells.drop(columns=[name, *fields], errors="ignore").loc[rows.index]
        return replace(sheet, cells=rest.assign(**{str(n): fields[n].array for n in fields}))
    return sheet


def _is_annotation(name: str, cells: pd.Series, requested: Collection[str]) -> bool:
    if normalize_name(name) in set(map(normalize_name, requested)) - {"start", "end", "speaker"}:
        return True
    return (
        bool(columns_named_as([name], "label"))
        or denotes_role(name, "label")
        or holds_emotions(as_text(cells))
    )
