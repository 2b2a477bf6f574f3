"""Parquet files, which may contain audio, or more features than fit in memory."""

import hashlib
import itertools
import json
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from emolab._runtime import large
from emolab._runtime.files import cache_folder, write_output
from emolab._runtime.progress import advance, tracked
from emolab.corpora.files import is_audio_name
from emolab.corpora.formats.records import LONG_VECTOR, flatten, index_to_columns
from emolab.corpora.formats.sheet import Sheet
from emolab.corpora.headers import (
    find_rating_columns,
    is_metadata_name,
    normalize_name,
    split_part,
    split_template,
    suggests_role,
)
from emolab.errors import UserError

_CLIPS_AT_ONCE = 64
#: Without a buffer, a column of vectors is read completely before its first row is returned.
_BUFFER_BYTES = 2**20
#: With fewer columns at a time, each write would cover less than a memory page per row.
_MIN_COLUMNS = 64
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


class _UnevenError(Exception):
    """The vectors of a column differ in length, so they cannot be expanded into columns."""


def read(path: Path, requested: Collection[str] = ()) -> Sheet:
    """Read a file. Embedded audio is written to the cache folder, named by its digest.

    In a large table, features are read as float32, but `requested` columns keep full precision.
    """
    try:
        # pandas.read_parquet takes many times the time and memory on thousands of columns.
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=_BUFFER_BYTES) as parquet:
            schema = parquet.schema_arrow
            audio = [field.name for field in schema if _holds_bytes(field.type)]
            bulk = _find_bulk_columns(parquet, requested)
            special = {*audio, *bulk}
            others = [name for name in schema.names if name not in special] if special else None
            table = index_to_columns(parquet.read(others).to_pandas())
            for name in audio:
                batches = parquet.iter_batches(_CLIPS_AT_ONCE, columns=[name])
                table[name] = [
                    _cache_audio(clip) for batch in batches for clip in batch[0].to_pylist()
                ]
            measurements = _read_bulk(parquet, bulk) if bulk else None
        metadata = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    except _UnevenError as error:
        return read(path, [*requested, *error.args])
    except UserError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(f"Cannot read {path} as Parquet: {error}") from error
    for name, feature in metadata.get("info", {}).get("features", {}).items():
        if name in table and isinstance(feature, dict) and "names" in feature:
            table[name] = table[name].map(dict(enumerate(feature["names"])))
    cells = flatten(table)
    if measurements is not None:
        order = [column for name in schema.names for column in bulk.get(name, [name])]
        cells = _interleave(cells, measurements, order)
    return Sheet(path, cells, roles={"file": audio[0]} if len(audio) == 1 else {})


def find_shards(folder: Path) -> list[Path]:
    """List the Parquet files below a folder, except hidden ones such as a download cache."""
    found = sorted(folder.rglob("*.parquet"))
    return [file for file in found if not any(p[0] == "." for p in file.relative_to(folder).parts)]


def read_shards(folder: Path, requested: Collection[str] = ()) -> Sheet:
    """Read one table from several files, whose names may give the split, as on Hugging Face."""
    files = find_shards(folder)
    if len({f.parent.parent if split_part(f.parent.name) else f.parent for f in files}) > 1:
        raise UserError(f"{folder} has Parquet files in several folders. Name one of those.")
    sheets = [read(file, requested) for file in files]
    if len({frozenset(sheet.cells.columns) for sheet in sheets}) > 1:
        raise UserError(f"The Parquet files in {folder} have different columns. Name one file.")
    parts = [split_part(file.stem) or split_part(file.parent.name) for file in files]
    cells = pd.concat([sheet.cells for sheet in sheets], ignore_index=True)
    roles = sheets[0].roles
    if len(set(parts)) > 1:
        names = [part or file.stem for part, file in zip(parts, files, strict=True)]
        cells["shard_split"] = np.repeat(names, [len(sheet.cells) for sheet in sheets])
        roles = roles | {"fold": "shard_split"}
    return Sheet(folder, cells, (f"Read {len(files)} Parquet file(s) in {folder.name}.",), roles)


def _find_bulk_columns(parquet: pq.ParquetFile, requested: Collection[str]) -> dict[str, list[str]]:
    """For a large table, map each column that can only hold features to its feature names."""
    schema, rows = parquet.schema_arrow, parquet.metadata.num_rows
    found = {
        field.name: expanded
        for field in schema
        if (expanded := _float_column_names(field, parquet))
    }
    names = list(itertools.chain(*found.values()))
    if not large.is_large((rows, len(names))):
        return {}
    fields = [field for name in requested for field in split_template(name)[1::2]]
    wanted = set(map(normalize_name, [*requested, *fields, *find_rating_columns(names)]))
    uses = Counter(
        [*schema.names, *(n for name, expanded in found.items() for n in expanded if n != name)]
    )

    def is_feature(name: str) -> bool:
        return not (normalize_name(name) in wanted or is_metadata_name(name) or suggests_role(name))

    found = {
        name: expanded
        for name, expanded in found.items()
        if all(map(is_feature, {name, *expanded}))
    }
    is_large = large.is_large((rows, sum(map(len, found.values()))))
    return found if is_large and max(uses.values()) == 1 else {}


def _float_column_names(field: pa.Field, parquet: pq.ParquetFile) -> list[str]:
    """Return one name for a column of floats, and one per element for long float vectors."""
    if pa.types.is_floating(field.type):
        return [field.name]
    kind = field.type
    while isinstance(kind, _LISTS):
        kind = kind.value_type
    if not pa.types.is_floating(kind):
        return []
    batches = parquet.iter_batches(_CLIPS_AT_ONCE, columns=[field.name])
    width = next(filter(None, (_lengths(_vectors(batch[0])).max() for batch in batches)), 0)
    return [f"{field.name}_{place}" for place in range(width)] if width >= LONG_VECTOR else []


def _vectors(column: pa.Array) -> pa.Array:
    """Unwrap vectors of shape (1, n) to shape (n,)."""
    while isinstance(column.type.value_type, _LISTS):
        if ((lengths := _lengths(column)) > 1).any():
            return pa.nulls(len(column), pa.list_(pa.float32()))
        column = column.flatten().take(pa.array(lengths.cumsum() - 1, mask=lengths == 0))
    return column


def _lengths(lists: pa.Array) -> np.ndarray:
    return lists.value_lengths().fill_null(0).to_numpy()


def _read_bulk(parquet: pq.ParquetFile, bulk: dict[str, list[str]]) -> pd.DataFrame:
    features = list(itertools.chain(*bulk.values()))
    values, first = large.empty((parquet.metadata.num_rows, len(features))), 0
    # Neighbouring columns of floats are read together, and each column of vectors by itself.
    runs = [list(run) for _, run in itertools.groupby(bulk, lambda n: bulk[n] == [n] or n)]
    widths = [sum(len(bulk[name]) for name in run) for run in runs]
    for run, width in tracked(list(zip(runs, widths, strict=True)), widths):
        block = values[:, first : (first := first + width)]
        with np.errstate(over="ignore"):
            if width == len(run):
                _read_columns(parquet, run, block)
            else:
                _read_vectors(parquet, run[0], block)
    return pd.DataFrame(values, columns=features, copy=False)


def _read_columns(parquet: pq.ParquetFile, names: list[str], values: np.ndarray) -> None:
    """Read a few columns at a time, because one row group can span the whole file."""
    sizes = [parquet.metadata.row_group(n).num_rows for n in range(parquet.num_row_groups)]
    at_once = min(values.size // 16, 8 * large.BLOCK_SIZES[1])
    for group in tracked(range(len(sizes)), sizes):
        block = values[sum(sizes[:group]) :][: sizes[group]]
        step = max(at_once // max(len(block), 1), _MIN_COLUMNS)
        for first in tracked(range(0, len(names), step)):
            found = parquet.read_row_group(group, names[first : first + step], use_threads=False)
            columns = np.array([column.to_numpy() for column in found.columns])
            for rows in large.row_slices(values.shape, len(block)):
                block[rows, first : first + step] = columns[:, rows].T
                large.release()


def _read_vectors(parquet: pq.ParquetFile, name: str, values: np.ndarray) -> None:
    width, done = values.shape[1], 0
    for batch in parquet.iter_batches(large.row_slices(values.shape)[0].stop, columns=[name]):
        vectors, block = _vectors(batch[0]), values[done : (done := done + len(batch))]
        is_filled = _lengths(batch[0]) > 0
        if (_lengths(vectors)[is_filled] != width).any():
            raise _UnevenError(name)
        block[is_filled] = vectors.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
        block[~is_filled] = np.nan
        large.release()
        advance(done / len(values))


def _interleave(others: pd.DataFrame, bulk: pd.DataFrame, order: list[str]) -> pd.DataFrame:
    """Restore the file's column `order`, which the leakage check uses. Nothing is copied."""
    before = dict(zip(order, np.cumsum(pd.Index(order).isin(bulk.columns)), strict=True))
    # An index, or a part of a nested column, stays ahead of the column that follows it.
    places = np.minimum.accumulate([before.get(n, bulk.shape[1]) for n in others.columns[::-1]])
    parts, done = [], 0
    for place in np.unique(places).tolist():
        parts += [bulk.iloc[:, done:place], others.loc[:, places[::-1] == place]]
        done = place
    return pd.concat([*parts, bulk.iloc[:, done:]], axis=1)


def _holds_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return "bytes" in kind.names
    return pa.types.is_binary(kind) or pa.types.is_large_binary(kind)


def _cache_audio(clip: dict[str, Any] | bytes | None) -> str:
    record: dict[str, Any] = clip if isinstance(clip, dict) else {"bytes": clip}
    content, name = record["bytes"], record.get("path") or ""
    if not content:
        return name
    original = PureWindowsPath(name if is_audio_name(name) else "clip.wav")
    stem = re.sub(r"[^\w-]", "_", original.stem)[:50]
    path = (
        cache_folder()
        / "audio"
        / f"{stem}-{hashlib.sha256(content).hexdigest()[:24]}{original.suffix}"
    )
    if not path.is_file() or path.stat().st_size != len(content):
        with write_output(path) as stream:
            stream.write(content)
    return str(path.absolute())
