"""Ready-made features, a row per utterance, as emolab, openSMILE, Weka or pandas write them."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from emolab.corpora import manifest as manifests
from emolab.corpora.bookkeeping import giveaways, named_as_bookkeeping
from emolab.corpora.cells import as_text, examples, first_place
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import AUDIO_SUFFIXES, Location, existing
from emolab.corpora.formats import arff
from emolab.corpora.formats.numbers import parse_numbers, refuse_thousands
from emolab.corpora.formats.sheets import read_sheet
from emolab.corpora.headers import Columns, find_roles, with_roles
from emolab.errors import UserError


def load(
    path: Location | None = None,
    *,
    manifest: Location | None = None,
    audio: Location | None = None,
    columns: Columns = None,
    keep: Sequence[str] | str = (),
    ignore: Sequence[str] | str = (),
    sheet: object = None,
    encoding: str | None = None,
) -> Corpus:
    """`keep` and `ignore` overrule which columns are features, by name or by wildcard."""
    source = existing(path, what="FILE")
    cells = _read(source, columns, sheet, encoding)
    kept, ignored = _matching(cells, keep, "keep"), _matching(cells, ignore, "ignore")
    roles = find_roles([name for name in cells if name not in kept | ignored], columns)
    last = cells.columns[-1]
    if source.suffix.lower() == ".arff" and cells[last].dtype == "category" and not manifest:
        roles = ({} if last in roles.values() else {"label": last}) | roles  # Weka's convention
    others = [name for name in cells if name not in {*roles.values()} and name not in ignored]
    named = [name for name in others if name not in kept and named_as_bookkeeping(name)]
    features, text = _numeric(cells, [name for name in others if name not in named])

    table = pd.DataFrame(
        {n: as_text(cells[n]) for n in [*roles.values(), *named, *text]}, cells.index
    )
    if "file" not in roles:
        table["file"], roles["file"] = [str(row) for row in range(1, len(table) + 1)], "file"
    if manifest is not None:
        table = _with_manifest(table, roles, existing(manifest, "dataset.manifest"), audio)
    elif "label" in roles and (table[roles["label"]] != "").any():
        table = with_roles(table, roles, source)
    else:
        raise UserError(
            f"{source} has no labels. Name their column with dataset.columns.label=NAME, or take "
            "them from a list of files, labels and speakers with dataset.manifest=FILE."
        )

    left_out = {"text": text, "bookkeeping by name": named}
    labelled = (table["label"] != "").to_numpy()
    for reason, mask in giveaways(features.to_numpy()[labelled], table[labelled]).items():
        gone = kept.union(*left_out.values())
        left_out[reason] = [name for name in features.columns[mask] if name not in gone]
    features = features.drop(
        columns=[n for names in left_out.values() for n in names], errors="ignore"
    )
    notes = tuple(
        f"Not taken as features ({reason}): {examples(names, 10)}."
        for reason, names in left_out.items()
        if names
    )
    if features.columns.empty:
        raise UserError(
            " ".join([f"{source} has no features.", *notes, "A list of files is dataset=manifest."])
        )
    return Corpus("table", table, features, notes=notes)


def _read(path: Path, columns: Columns, sheet: object, encoding: str | None) -> pd.DataFrame:
    if path.suffix.lower() == ".arff":
        return arff.read(path, encoding)
    if path.suffix.lower() not in (".parquet", ".pq"):
        return read_sheet(path, columns=columns, encoding=encoding, sheet=sheet, short_rows=False)
    try:
        # pandas.read_parquet takes many times the time and memory on thousands of columns.
        with pq.ParquetFile(path) as parquet:
            table = parquet.read().to_pandas()
        table = table.reset_index(drop=not any(table.index.names))  # openSMILE's file, start, end
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(f"Cannot read {path} as Parquet: {error}") from error
    return table.rename(columns=str)


def _matching(cells: pd.DataFrame, patterns: Sequence[str] | str, option: str) -> set[str]:
    found: set[str] = set()
    for pattern in map(str, [patterns] if isinstance(patterns, str) else patterns or ()):
        names = {name for name in cells if name == pattern or fnmatchcase(name, pattern)}
        if not names:
            raise UserError(f"dataset.{option}: no column matches {pattern}.")
        found |= names
    return found


def _numeric(cells: pd.DataFrame, names: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The columns that hold numbers, and the names of the rest."""
    numeric, parsed, text = {}, [], []
    for name in names:
        column = cells[name]
        if column.dtype.kind in "biuf":
            numeric[name] = column.to_numpy(np.float64, na_value=np.nan)
            continue
        if isinstance(column.dtype, pd.CategoricalDtype):
            text.append(name)
            continue
        if isinstance(column.dtype, pd.StringDtype):
            parsed.append(name)
        else:
            column = as_text(column)
        values, other = parse_numbers(column)
        if not other.any():
            numeric[name] = values
        elif column[other].str.contains(r"^\W*\d[\d\W]*$").all() or other.mean() < 0.5:
            place = first_place(cells[[]], pd.Series(other))
            raise UserError(
                f"'{column[other].iloc[0]}' in column {name} at {place} is not a plain number. "
                f"Correct it, or leave the column out with dataset.ignore=[{name}]."
            )
        else:
            text.append(name)
    refuse_thousands(cells, [name for name in parsed if name in numeric])
    values = np.array(list(numeric.values())).reshape(len(numeric), len(cells)).T
    return pd.DataFrame(values, columns=list(numeric), copy=False), text


def _with_manifest(
    table: pd.DataFrame, roles: dict[str, str], path: Path, audio: Location | None
) -> pd.DataFrame:
    """openSMILE knows no labels or speakers: look each row up by its file's bare name."""
    listed = manifests.load(path, audio=audio).table
    listed = listed[listed["file"] != ""].drop(columns=["start", "end"], errors="ignore")
    listed = listed.set_axis(listed["file"].map(_bare_name)).drop_duplicates()
    if not listed.index.is_unique:
        twice = listed.index[listed.index.duplicated()][0]
        raise UserError(f"{path} lists {twice} twice, so features cannot be matched to it by name.")
    files = table[roles["file"]]
    names = files.map(_bare_name)
    if not (known := names.isin(listed.index)).all():
        raise UserError(f"{path} does not list {examples(files[~known].unique())}.")
    times = {role: table[roles[role]] for role in ("start", "end") if role in roles}
    return listed.loc[names].set_axis(table.index).assign(file=files, **times)


def _bare_name(file: str) -> str:
    path = PureWindowsPath(file)  # which splits at both kinds of slash
    return path.stem if path.suffix.lower() in AUDIO_SUFFIXES else path.name
