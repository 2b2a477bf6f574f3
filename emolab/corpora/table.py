"""`dataset=table`: precomputed features, as emolab, openSMILE, Weka or pandas write them."""

import functools
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import pandas as pd

from emolab._runtime import large
from emolab._runtime.progress import show_progress
from emolab.corpora import headers
from emolab.corpora.cells import as_text, examples
from emolab.corpora.columns.features import FeatureColumns, Patterns, text_columns
from emolab.corpora.columns.layout import Layout, find_layout
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location, existing, is_audio_name
from emolab.corpora.formats.reading import read
from emolab.corpora.formats.sheet import Sheet
from emolab.corpora.headers import Columns, normalize_name
from emolab.corpora.manifest import Locations, concatenate_folds, resolve_sources
from emolab.errors import UserError

#: Rows with equal values in this column, which `extract` writes, hold the same audio.
SAME_AUDIO = "same_audio"
# What openSMILE calls every row unless it is given a name.
_NO_NAME = ("unknown", "noname")


def load(
    path: Locations = None,
    *,
    manifest: Location | None = None,
    audio: Location | None = None,
    columns: Columns = None,
    keep: Patterns = (),
    ignore: Patterns = (),
    sheet: object = None,
    encoding: str | None = None,
    time_unit: str | None = None,
    first_channel: int | None = None,
    pattern: str | None = None,
    rated: Sequence[str] = (),
) -> Corpus:
    """Read one feature table or several. conf/dataset/table.yaml explains the options.

    `keep` and `ignore` override which columns are features, by name or by wildcard. No recording is
    opened, so `audio` is unused.
    """
    read_sheet = functools.partial(read, columns=columns, encoding=encoding, rated=rated)
    manifest_sheet = (
        None if manifest is None else read_sheet(existing(manifest, "dataset.manifest"))
    )
    sources, paths, tables, feature_tables, notes = resolve_sources(path), [], [], [], []
    for number, location in enumerate(sources, 1):
        with show_progress("Reading the feature table"):
            parsed = read_sheet(location, sheet=sheet, short_rows=False)
        paths.append(source := parsed.source)
        selection = FeatureColumns.of(parsed.cells, keep, ignore)
        table_options, manifest_options = (
            _divide_options(parsed, columns, rated) if manifest_sheet else ((columns, rated), None)
        )
        layout = _find_table_layout(
            parsed, *table_options, pattern, selection.forced | selection.ignored
        )
        features = selection.select(
            parsed.cells, {*layout.roles.values(), *layout.annotations.values(), SAME_AUDIO}
        )
        table = layout.to_table(time_unit, first_channel or 0)
        table = table.drop(
            columns=features.columns.difference(["file", "label", *layout.roles]), errors="ignore"
        )
        metadata = [
            n for names in selection.left_out.values() for n in names if n not in layout.cells
        ]
        metadata += [SAME_AUDIO] if SAME_AUDIO in parsed.cells else []
        table = table.assign(**{name: as_text(parsed.cells[name]) for name in metadata})
        notes += [layout.summary(), *layout.notes]
        if manifest_sheet and manifest_options:
            manifest_layout = find_layout(
                manifest_sheet, manifest_sheet.cells.apply(as_text), *manifest_options
            )
            table = _merge_manifest(
                table,
                manifest_layout.to_table(time_unit, first_channel or 0),
                manifest_sheet.source,
            )
            notes += [manifest_layout.summary(), *manifest_layout.notes]
        if not rated and (table["label"] == "").all():
            raise UserError(
                f"{source} has no labels. Name their column with dataset.columns.label=NAME, or "
                "take them from a list of files, labels and speakers with dataset.manifest=FILE."
            )
        if "file" not in layout.roles or table["file"].isin(_NO_NAME).all():
            prefix = f"{number}:" if len(sources) > 1 else ""
            table["file"] = [f"{prefix}{row}" for row in range(1, len(table) + 1)]
        tables.append(table)
        feature_tables.append(features)
    if audio is not None:
        notes.append("dataset.audio is unused: a feature table opens no recording.")
    table, fold_notes = concatenate_folds(tables, paths)
    annotated = (table["label"] != "").to_numpy() | bool(rated)
    features = selection.drop_metadata(_stack_features(feature_tables, paths), table, annotated)
    if features.columns.empty:
        raise UserError(
            f"{source} has no features.{selection.summary()} A list of files is dataset=manifest."
        )
    notes[0] += selection.summary()
    return Corpus("table", table, features, notes=(*dict.fromkeys(notes), *fold_notes))


def _divide_options(
    sheet: Sheet, columns: Columns, rated: Sequence[str]
) -> tuple[tuple[Columns, Sequence[str]], tuple[Columns, Sequence[str]]]:
    """Divide `columns` and `rated` into those that the table has and those for its manifest."""
    present = set(map(normalize_name, sheet.cells))
    for_manifest = {
        role: n
        for role, n in headers.assigned_columns(columns).items()
        if normalize_name(n) not in present
    }
    for_table = {role: name for role, name in (columns or {}).items() if role not in for_manifest}
    disabled = dict.fromkeys(headers.disabled_roles(columns), False)
    table_ratings = [name for name in rated if normalize_name(name) in present]
    return (for_table, table_ratings), (
        disabled | for_manifest,
        [name for name in rated if name not in table_ratings],
    )


def _find_table_layout(
    sheet: Sheet, columns: Columns, rated: Sequence[str], pattern: str | None, unwanted: set[str]
) -> Layout:
    """Find the roles. For speed, only text columns and those named like a role are considered."""
    cells = sheet.cells
    requested = headers.resolve_columns(
        cells, [*headers.assigned_columns(columns).values(), *sheet.roles.values(), *rated]
    )
    likely = text_columns(cells) | {sheet.default_label} | set(filter(headers.suggests_role, cells))
    wanted = requested | (likely - unwanted - {SAME_AUDIO})
    text = {name: as_text(cells[name]) for name in cells if name in wanted}
    return find_layout(sheet, pd.DataFrame(text, cells.index), columns, rated, pattern=pattern)


def _stack_features(tables: list[pd.DataFrame], paths: list[Path]) -> pd.DataFrame:
    for table, path in zip(tables[1:], paths[1:], strict=True):
        if len(differing := table.columns.symmetric_difference(tables[0].columns)):
            raise UserError(
                f"Only one of {paths[0].name} and {path.name} has the features "
                f"{examples(differing)}. Give both the same columns."
            )
    return tables[0] if len(tables) == 1 else large.vstack(tables)


def _merge_manifest(table: pd.DataFrame, manifest: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Add the manifest's labels and speakers, matching rows by file name without the extension."""
    if len(table) > 1 and table["file"].isin(_NO_NAME).all():
        raise UserError(
            f"Every row of the table is named '{table['file'].iloc[0]}', so none can be found in "
            f"{path.name}. Run openSMILE with -instname NAME for each file."
        )
    manifest = manifest[manifest["file"] != ""].drop(columns=["start", "end"], errors="ignore")
    manifest = manifest.set_axis(manifest["file"].map(_bare_name)).drop_duplicates()
    if not manifest.index.is_unique:
        repeated = manifest.index[manifest.index.duplicated()][0]
        raise UserError(
            f"{path} lists {repeated} twice, so features cannot be matched to it by name."
        )
    names = table["file"].map(_bare_name)
    if not (known := names.isin(manifest.index)).all():
        raise UserError(f"{path} does not list {examples(table['file'][~known].unique())}.")
    from_table = [name for name in table if name == "file" or name not in manifest]
    return (
        manifest.loc[names]
        .set_axis(table.index)
        .assign(**{name: table[name] for name in from_table})
    )


def _bare_name(file: str) -> str:
    path = PureWindowsPath(file)  # which splits at both kinds of slash
    return path.stem if is_audio_name(file) else path.name
