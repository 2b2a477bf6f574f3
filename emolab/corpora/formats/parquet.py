"""Parquet files, which may hold the audio itself, or more features than fit in memory."""

import hashlib
import json
import re
from collections.abc import Collection
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from emolab import large
from emolab.atomic import replacing
from emolab.corpora.columns.bookkeeping import named_as_bookkeeping, ratings_by_name
from emolab.corpora.columns.headers import key, speaks_of_a_role, template_parts
from emolab.corpora.columns.lookup import is_audio_name
from emolab.corpora.formats.records import flat, without_index
from emolab.corpora.formats.rows import Sheet
from emolab.errors import UserError
from emolab.locations import cache_folder
from emolab.progress import tracked

_CLIPS_AT_ONCE = 64
#: Fewer would write less than a page of each row at a time.
_FEWEST_COLUMNS = 64


def read(path: Path, asked: Collection[str] = ()) -> Sheet:
    """Audio that the file holds goes to the cache folder, under names made from its content.

    The columns `asked` for by name keep all their digits.
    """
    try:
        # pandas.read_parquet takes many times the time and memory on thousands of columns.
        with pq.ParquetFile(path, pre_buffer=False) as parquet:
            schema = parquet.schema_arrow
            audio = [field.name for field in schema if _holds_bytes(field.type)]
            bulk = _bulk(schema, parquet.metadata.num_rows, asked)
            apart = {*audio, *bulk}
            others = [name for name in schema.names if name not in apart] if apart else None
            table = without_index(parquet.read(others).to_pandas())
            for name in audio:
                batches = parquet.iter_batches(_CLIPS_AT_ONCE, columns=[name])
                table[name] = [_stored(clip) for batch in batches for clip in batch[0].to_pylist()]
            measurements = _on_disk(parquet, bulk) if bulk else None
        described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    except UserError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(f"Cannot read {path} as Parquet: {error}") from error
    for name, feature in described.get("info", {}).get("features", {}).items():
        if name in table and isinstance(feature, dict) and "names" in feature:
            table[name] = table[name].map(dict(enumerate(feature["names"])))
    cells = flat(table) if measurements is None else _woven(flat(table), measurements, schema.names)
    return Sheet(path, cells, roles={"file": audio[0]} if len(audio) == 1 else {})


def _bulk(schema: pa.Schema, rows: int, asked: Collection[str]) -> list[str]:
    """The columns that can only be features, if they make a large table."""
    names = [field.name for field in schema if pa.types.is_floating(field.type)]
    if not large.is_large((rows, len(names))) or len(set(schema.names)) < len(schema):
        return []
    fields = [field for name in asked for field in template_parts(name)[1::2]]
    wanted = set(map(key, [*asked, *fields, *ratings_by_name(names)]))
    names = [
        name
        for name in names
        if not (key(name) in wanted or named_as_bookkeeping(name) or speaks_of_a_role(name))
    ]
    return names if large.is_large((rows, len(names))) else []


def _on_disk(parquet: pq.ParquetFile, names: list[str]) -> pd.DataFrame:
    """A row group can be the whole file, so it is read some columns at a time."""
    values = large.empty((parquet.metadata.num_rows, len(names)))
    sizes = [parquet.metadata.row_group(n).num_rows for n in range(parquet.num_row_groups)]
    at_once = min(values.size // 16, 8 * large.BLOCK_SIZES[1])
    for group in tracked(range(len(sizes)), sizes):
        own = values[sum(sizes[:group]) :][: sizes[group]]
        step = max(at_once // max(len(own), 1), _FEWEST_COLUMNS)
        for first in tracked(range(0, len(names), step)):
            found = parquet.read_row_group(group, names[first : first + step], use_threads=False)
            columns = np.array([column.to_numpy() for column in found.columns])
            for rows in large.row_slices(values.shape, len(own)):
                with np.errstate(over="ignore"):
                    own[rows, first : first + step] = columns[:, rows].T
                large.release()
    return pd.DataFrame(values, columns=names, copy=False)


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
        with replacing(path) as stream:
            stream.write(content)
    return str(path.absolute())
