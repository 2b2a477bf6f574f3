"""JSON, Parquet and DataFrames, whose cells may hold lists, further records, or the audio."""

import hashlib
import json
import re
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from emolab.atomic import replacing
from emolab.corpora.cells import as_text
from emolab.corpora.columns.lookup import is_audio_name
from emolab.corpora.formats.rows import Sheet, TextFile
from emolab.errors import UserError
from emolab.locations import cache_folder

_SPACE = re.compile(r"\s*")
_REGIONS = r'\[\s*\{.*"start"\s*:'
_CLIPS_AT_ONCE = 64


def read_json(text: TextFile) -> Sheet:
    """A list of records, a record per line, records by their ids, or pandas' columns."""
    content, documents, place = "".join(text).strip(), [], 0
    decoder = json.JSONDecoder()
    try:
        while place < len(content):
            document, place = decoder.raw_decode(content, place)
            documents.append(document)
            place = _SPACE.match(content, place).end()  # type: ignore[union-attr]
    except (json.JSONDecodeError, RecursionError) as error:
        raise UserError(f"{text.path} is not valid JSON: {error}.") from error
    found = _records(documents[0]) if len(documents) == 1 else documents
    if not found or not all(isinstance(record, dict) for record in found):
        raise UserError(f'{text.path} holds no records, such as {{"file": …, "label": …}}.')
    if {"annotations", "data"} <= found[0].keys():
        raise UserError(f"{text.path} is Label Studio's full export. Export as CSV or JSON-MIN.")
    return Sheet(text.path, _flat(pd.DataFrame(found, dtype=object)))


def _records(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else []
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
    lists = {
        k: v for k, v in document.items() if isinstance(v, list) and v and isinstance(v[0], dict)
    }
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


def read_parquet(path: Path) -> Sheet:
    """Audio that the file holds goes to the cache folder, under names made from its content."""
    try:
        # pandas.read_parquet takes many times the time and memory on thousands of columns.
        with pq.ParquetFile(path) as parquet:
            schema = parquet.schema_arrow
            audio = [field.name for field in schema if _holds_bytes(field.type)]
            others = [name for name in schema.names if name not in audio] if audio else None
            table = _without_index(parquet.read(others).to_pandas())
            for name in audio:
                batches = parquet.iter_batches(_CLIPS_AT_ONCE, columns=[name])
                table[name] = [_stored(clip) for batch in batches for clip in batch[0].to_pylist()]
        described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    except UserError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(f"Cannot read {path} as Parquet: {error}") from error
    for name, feature in described.get("info", {}).get("features", {}).items():
        if name in table and isinstance(feature, dict) and "names" in feature:
            table[name] = table[name].map(dict(enumerate(feature["names"])))
    return Sheet(path, _flat(table), roles={"file": audio[0]} if len(audio) == 1 else {})


def read_frame(frame: pd.DataFrame) -> Sheet:
    """As if it were a file in the current folder."""
    if frame.empty:
        raise UserError("The DataFrame is empty.")
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise UserError(f"The DataFrame has two columns named {twice}. Rename or drop one.")
    return Sheet(Path.cwd() / "DataFrame", _flat(_without_index(frame)))


def _without_index(table: pd.DataFrame) -> pd.DataFrame:
    """An index that says something becomes columns, as do openSMILE's file, start and end."""
    says = any(table.index.names) or table.index.dtype.kind not in "iu"
    repeats = any(name in table for name in table.index.names if name is not None)
    return table.reset_index(drop=repeats or not says).rename(columns=str)


def _holds_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return "bytes" in kind.names
    return pa.types.is_binary(kind) or pa.types.is_large_binary(kind)


def _stored(clip: dict[str, Any] | bytes | None) -> str:
    record: dict[str, Any] = clip if isinstance(clip, dict) else {"bytes": clip}
    content, name = record["bytes"], record.get("path") or ""
    if not content:
        return name
    own = PureWindowsPath(name if is_audio_name(name) else "clip.wav")
    stem = re.sub(r"[^\w-]", "_", own.stem)[:50]
    path = (
        cache_folder() / "audio" / f"{stem}-{hashlib.sha256(content).hexdigest()[:24]}{own.suffix}"
    )
    if not path.is_file() or path.stat().st_size != len(content):
        with replacing(path) as stream:
            stream.write(content)
    return str(path.absolute())


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """A column for each field of a nested record, and for each number of a vector."""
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
            parts.append(_flat(inner).reindex(table.index))
        elif len(filled) and all(map(pd.api.types.is_list_like, filled)):
            parts.append(_spread(str(name), filled).reindex(table.index))
        else:
            parts.append(as_text(column).str.strip() if len(filled) else column)
    flat = pd.concat(parts, axis=1)
    twice = flat.columns.duplicated()
    return flat.set_axis([f"{n}.{i}" if twice[i] else n for i, n in enumerate(flat)], axis=1)


def _spread(name: str, lists: pd.Series) -> pd.DataFrame:
    first = next((cell[0] for cell in lists if len(cell)), None)
    if pd.api.types.is_number(first) and len(set(map(len, lists))) == 1 and len(lists.iloc[0]) > 1:
        return pd.DataFrame(lists.tolist(), lists.index).add_prefix(f"{name}_")
    if isinstance(first, dict):
        return lists.map(lambda cell: json.dumps(list(cell), default=str)).to_frame(name)
    return lists.map(lambda cell: "+".join(map(str, cell))).to_frame(name)


def with_regions(sheet: Sheet) -> Sheet:
    """Label Studio keeps a recording's segments as JSON in one cell: give each its row."""
    cells = sheet.cells
    if len(cells.columns) > 100:  # features
        return sheet
    text = cells.select_dtypes("str")
    for name in [name for name in text if text[name].str.match(_REGIONS).any()][:1]:
        try:
            regions = cells[name].fillna("").map(lambda cell: json.loads(cell or "[]") or [{}])
            rows = pd.DataFrame({"region": regions}).explode("region")["region"]
            fields = _flat(pd.DataFrame(rows.tolist(), dtype=object)).set_axis(rows.index)
        except (ValueError, TypeError) as error:
            raise UserError(
                f"The column {name} of {sheet.source} holds segments as Label Studio writes them, "
                f"but not in every cell: {error}."
            ) from error
        # Its channel is that of the display, and always 0.
        fields = fields.drop(columns="channel", errors="ignore")
        rest = cells.drop(columns=[name, *fields], errors="ignore").loc[rows.index]
        return replace(sheet, cells=rest.assign(**{str(n): fields[n].array for n in fields}))
    return sheet
