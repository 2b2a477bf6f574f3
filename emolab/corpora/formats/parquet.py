"""Parquet files, which may hold the audio itself, or more features than fit in memory."""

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
from emolab.corpora.formats.records import LONG_VECTOR, flat, without_index
from emolab.corpora.formats.rows import Sheet
from emolab.corpora.headers import (
    key,
    named_as_bookkeeping,
    part_of_split,
    ratings_by_name,
    speaks_of_a_role,
    template_parts,
)
from emolab.errors import UserError

_CLIPS_AT_ONCE = 64
#: Without a buffer, a column of vectors is read whole before its first row is given.
_BUFFER_BYTES = 2**20
#: Fewer would write less than a page of each row at a time.
_FEWEST_COLUMNS = 64
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


class _UnevenError(Exception):
    """The vectors of a column differ in length, and so make no columns."""


def read(path: Path, asked: Collection[str] = ()) -> Sheet:
    """Audio that the file holds goes to the cache folder, under names made from its content.

    The columns `asked` for by name keep all their digits.
    """
    try:
        # pandas.read_parquet takes many times the time and memory on thousands of columns.
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=_BUFFER_BYTES) as parquet:
            schema = parquet.schema_arrow
            audio = [field.name for field in schema if _holds_bytes(field.type)]
            bulk = _bulk(parquet, asked)
            apart = {*audio, *bulk}
            others = [name for name in schema.names if name not in apart] if apart else None
            table = without_index(parquet.read(others).to_pandas())
            for name in audio:
                batches = parquet.iter_batches(_CLIPS_AT_ONCE, columns=[name])
                table[name] = [_stored(clip) for batch in batches for clip in batch[0].to_pylist()]
            measurements = _on_disk(parquet, bulk) if bulk else None
        described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    except _UnevenError as error:
        return read(path, [*asked, *error.args])
    except UserError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(f"Cannot read {path} as Parquet: {error}") from error
    for name, feature in described.get("info", {}).get("features", {}).items():
        if name in table and isinstance(feature, dict) and "names" in feature:
            table[name] = table[name].map(dict(enumerate(feature["names"])))
    cells = flat(table)
    if measurements is not None:
        order = [own for name in schema.names for own in bulk.get(name, [name])]
        cells = _woven(cells, measurements, order)
    return Sheet(path, cells, roles={"file": audio[0]} if len(audio) == 1 else {})


def shards(folder: Path) -> list[Path]:
    """The Parquet files below a folder, without hidden ones such as those of a download's cache."""
    found = sorted(folder.rglob("*.parquet"))
    return [file for file in found if not any(p[0] == "." for p in file.relative_to(folder).parts)]


def read_shards(folder: Path, asked: Collection[str] = ()) -> Sheet:
    """One table in several files, whose names may give the split, as on Hugging Face."""
    files = shards(folder)
    if len({f.parent.parent if part_of_split(f.parent.name) else f.parent for f in files}) > 1:
        raise UserError(f"{folder} has Parquet files in several folders. Name one of those.")
    sheets = [read(file, asked) for file in files]
    if len({frozenset(sheet.cells.columns) for sheet in sheets}) > 1:
        raise UserError(f"The Parquet files in {folder} have different columns. Name one file.")
    parts = [part_of_split(file.stem) or part_of_split(file.parent.name) for file in files]
    cells = pd.concat([sheet.cells for sheet in sheets], ignore_index=True)
    roles = sheets[0].roles
    if len(set(parts)) > 1:
        names = [part or file.stem for part, file in zip(parts, files, strict=True)]
        cells["shard_split"] = np.repeat(names, [len(sheet.cells) for sheet in sheets])
        roles = roles | {"fold": "shard_split"}
    return Sheet(folder, cells, (f"Read {len(files)} Parquet file(s) in {folder.name}.",), roles)


def _bulk(parquet: pq.ParquetFile, asked: Collection[str]) -> dict[str, list[str]]:
    """The columns that can only be features, with those features, if they make a large table."""
    schema, rows = parquet.schema_arrow, parquet.metadata.num_rows
    found = {field.name: own for field in schema if (own := _floats_in(field, parquet))}
    names = list(itertools.chain(*found.values()))
    if not large.is_large((rows, len(names))):
        return {}
    fields = [field for name in asked for field in template_parts(name)[1::2]]
    wanted = set(map(key, [*asked, *fields, *ratings_by_name(names)]))
    uses = Counter([*schema.names, *(n for name, own in found.items() for n in own if n != name)])

    def is_feature(name: str) -> bool:
        return not (key(name) in wanted or named_as_bookkeeping(name) or speaks_of_a_role(name))

    found = {name: own for name, own in found.items() if all(map(is_feature, {name, *own}))}
    is_large = large.is_large((rows, sum(map(len, found.values()))))
    return found if is_large and max(uses.values()) == 1 else {}


def _floats_in(field: pa.Field, parquet: pq.ParquetFile) -> list[str]:
    """Its name if it holds floats, and a name for each place if it holds long vectors of them."""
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
    """A batch of one vector is that vector."""
    while isinstance(column.type.value_type, _LISTS):
        if ((lengths := _lengths(column)) > 1).any():
            return pa.nulls(len(column), pa.list_(pa.float32()))
        column = column.flatten().take(pa.array(lengths.cumsum() - 1, mask=lengths == 0))
    return column


def _lengths(lists: pa.Array) -> np.ndarray:
    return lists.value_lengths().fill_null(0).to_numpy()


def _on_disk(parquet: pq.ParquetFile, bulk: dict[str, list[str]]) -> pd.DataFrame:
    features = list(itertools.chain(*bulk.values()))
    values, first = large.empty((parquet.metadata.num_rows, len(features))), 0
    # Neighbouring columns of floats are read together, and each column of vectors by itself.
    runs = [list(run) for _, run in itertools.groupby(bulk, lambda n: bulk[n] == [n] or n)]
    widths = [sum(len(bulk[name]) for name in run) for run in runs]
    for run, width in tracked(list(zip(runs, widths, strict=True)), widths):
        own = values[:, first : (first := first + width)]
        with np.errstate(over="ignore"):
            if width == len(run):
                _read_columns(parquet, run, own)
            else:
                _read_vectors(parquet, run[0], own)
    return pd.DataFrame(values, columns=features, copy=False)


def _read_columns(parquet: pq.ParquetFile, names: list[str], values: np.ndarray) -> None:
    """A row group can be the whole file, so it is read some columns at a time."""
    sizes = [parquet.metadata.row_group(n).num_rows for n in range(parquet.num_row_groups)]
    at_once = min(values.size // 16, 8 * large.BLOCK_SIZES[1])
    for group in tracked(range(len(sizes)), sizes):
        own = values[sum(sizes[:group]) :][: sizes[group]]
        step = max(at_once // max(len(own), 1), _FEWEST_COLUMNS)
        for first in tracked(range(0, len(names), step)):
            found = parquet.read_row_group(group, names[first : first + step], use_threads=False)
            columns = np.array([column.to_numpy() for column in found.columns])
            for rows in large.row_slices(values.shape, len(own)):
                own[rows, first : first + step] = columns[:, rows].T
                large.release()


def _read_vectors(parquet: pq.ParquetFile, name: str, values: np.ndarray) -> None:
    width, done = values.shape[1], 0
    for batch in parquet.iter_batches(large.row_slices(values.shape)[0].stop, columns=[name]):
        vectors, own = _vectors(batch[0]), values[done : (done := done + len(batch))]
        given = _lengths(batch[0]) > 0
        if (_lengths(vectors)[given] != width).any():
            raise _UnevenError(name)
        own[given] = vectors.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
        own[~given] = np.nan
        large.release()
        advance(done / len(values))


def _woven(others: pd.DataFrame, bulk: pd.DataFrame, order: list[str]) -> pd.DataFrame:
    """In the file's `order`, by which ratings are told from features. Nothing is copied."""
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
        with write_output(path) as stream:
            stream.write(content)
    return str(path.absolute())
