"""`dataset=manifest`: recordings that are listed in a table or in annotation files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from emolab._runtime import large
from emolab._runtime.progress import show_progress
from emolab.corpora.cells import as_text, examples
from emolab.corpora.columns.layout import check_no_unnamed_raters, drop_repeated_rows, find_layout
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location, Recordings, existing, existing_folder
from emolab.corpora.formats.reading import read
from emolab.corpora.formats.sheet import Sheet
from emolab.corpora.headers import (
    Columns,
    assigned_columns,
    resolve_columns,
    split_part,
    suggests_role,
)
from emolab.errors import UserError

#: In a large table, more columns of floats than this are features.
_MAX_FLOAT_COLUMNS = 200

type Locations = Location | pd.DataFrame | Sequence[Location | pd.DataFrame] | None


def load(
    path: Locations = None,
    *,
    audio: Location | None = None,
    columns: Columns = None,
    sheet: object = None,
    encoding: str | None = None,
    time_unit: str | None = None,
    first_channel: int | None = None,
    pattern: str | None = None,
    rated: Sequence[str] = (),
    filtered: Sequence[str] = (),
    unlabelled: bool = False,
) -> Corpus:
    """Read one manifest or several. conf/dataset/manifest.yaml explains the options.

    `rated` names the columns of ratings and votes, which are returned unchanged and make a label
    column optional. `filtered` names the columns that rows will be filtered by. With
    `unlabelled`, no column is taken as the label.
    """
    if unlabelled:
        columns = {**(columns or {}), "label": False}
    listed, reasons = [], []
    paths, tables, notes, text_only = [], [], [], False
    for source in resolve_sources(path):
        with show_progress("Reading the list"):
            parsed = read(source, columns=columns, sheet=sheet, encoding=encoding, rated=rated)
        paths.append(parsed.source)
        folder = parsed.source if parsed.source.is_dir() else parsed.source.parent
        recordings = Recordings(
            folder if audio is None else existing_folder(audio, "dataset.audio"),
            is_given=audio is not None,
        )
        cells = _as_text(parsed, columns, rated)
        layout = find_layout(parsed, cells, columns, rated, recordings, pattern, filtered)
        if "label" not in layout.roles and not rated:
            reasons.append(parsed.why_unlabelled or _no_label_column(parsed))
        listed += [parsed.cells] if parsed.is_table else []
        table, dropped = drop_repeated_rows(layout, layout.to_table(time_unit, first_channel))
        check_no_unnamed_raters(layout, table)
        tables.append(table)
        text_only |= not layout.has_audio
        notes += [layout.summary() + layout.describe_unused(), *layout.notes, *dropped]
    table, fold_notes = concatenate_folds(tables, paths)
    has_labels = bool(rated) or table["label"].any()
    if reasons and has_labels:
        raise UserError(reasons[0])
    keeps_cells = not has_labels and len(listed) == len(tables)
    return Corpus(
        "manifest",
        table,
        notes=(*notes, *fold_notes),
        text_only=text_only,
        why_unlabelled=next(iter(reasons), ""),
        listed=pd.concat(listed, ignore_index=True) if keeps_cells else None,
    )


def _no_label_column(sheet: Sheet) -> str:
    return (
        f"{sheet.source} has no label column; it has {examples(sheet.cells, 12)}. Name it with "
        "dataset.columns.label=NAME. For ratings, use dataset.targets; for a column of classes per "
        "rater, dataset.raters; for votes per class, dataset.votes."
    )


def _as_text(sheet: Sheet, columns: Columns, rated: Sequence[str]) -> pd.DataFrame:
    """Convert cells to text, except the features of a large table, which are not needed."""
    cells = sheet.cells
    floats = [name for name, kind in cells.dtypes.items() if kind.kind == "f"]
    if len(floats) > _MAX_FLOAT_COLUMNS and large.is_large(cells.shape):
        requested = resolve_columns(
            cells, [*assigned_columns(columns).values(), *sheet.roles.values(), *rated]
        )
        features = {name for name in floats if name not in requested and not suggests_role(name)}
        return pd.DataFrame({name: as_text(cells[name]) for name in cells if name not in features})
    return cells.apply(as_text)


def as_list(path: Locations) -> Sequence[Any]:
    listed = path if isinstance(path, Sequence) and not isinstance(path, str) else [path]
    return listed or [None]


def resolve_sources(path: Locations) -> list[Path | pd.DataFrame]:
    return [
        one if isinstance(one, pd.DataFrame) else existing(one, placeholder="FILE")
        for one in as_list(path)
    ]


def concatenate_folds(
    tables: Sequence[pd.DataFrame], paths: Sequence[Path]
) -> tuple[pd.DataFrame, list[str]]:
    """Concatenate the tables of several files. A file without a fold column becomes one fold."""
    if len(tables) == 1:
        return tables[0], []
    if len(set(paths)) < len(paths) and paths[0].exists():
        raise UserError("dataset.path names one file twice.")
    parts, descriptions = [], []
    for table, path, fold in zip(tables, paths, _fold_names(paths), strict=True):
        inner_folds = table["fold"].unique() if "fold" in table else []
        # Folds within train.csv are for tuning, and must not override the split in its name.
        if any(inner_folds) and (any(map(split_part, inner_folds)) or not split_part(fold)):
            parts.append(table)
            descriptions.append(f"{path.name} with its own folds")
        else:
            parts.append(table.rename(columns={"fold": "fold_within"}).assign(fold=fold))
            descriptions.append(f"{path.name} as fold {fold}")
    return pd.concat(parts).fillna(""), [f"Joined {examples(descriptions, 10)}."]


def _fold_names(paths: Sequence[Path]) -> Sequence[str]:
    stems, folders = [path.stem for path in paths], [path.parent.name for path in paths]
    for names in (stems, folders):
        parts = [split_part(name) or name for name in names]
        if any(map(split_part, names)) and len(set(parts)) > 1:
            return parts
    distinct = [names for names in (stems, folders) if len(set(names)) == len(paths)]
    return distinct[0] if distinct else [str(number + 1) for number in range(len(paths))]
