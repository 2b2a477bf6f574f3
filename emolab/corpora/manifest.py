"""One's own recordings, listed in a spreadsheet or marked in annotation files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from emolab._runtime import large
from emolab._runtime.progress import show_progress
from emolab.corpora.cells import as_text, examples
from emolab.corpora.columns.listing import Listing
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location, Recordings, existing, existing_folder
from emolab.corpora.formats.reading import read
from emolab.corpora.formats.rows import Sheet
from emolab.corpora.headers import Columns, asked_for, given, part_of_split, speaks_of_a_role
from emolab.errors import UserError

#: More columns of floats than this, in a large table, are features and describe no recording.
MOST_FLOATS = 200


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
) -> Corpus:
    """`rated` names columns of ratings, which come back as they are and stand in for a label.

    `filtered` names the columns that rows will be filtered by.
    """
    paths, tables, notes = [], [], []
    for one in sources(path):
        with show_progress("Reading the list"):
            found = read(one, columns=columns, sheet=sheet, encoding=encoding, rated=rated)
        paths.append(source := found.source)
        folder = source if source.is_dir() else source.parent
        recordings = Recordings(
            folder if audio is None else existing_folder(audio, "dataset.audio")
        )
        cells = _as_text(found, columns, rated)
        listing = Listing(found, cells, columns, rated, recordings, pattern, filtered)
        if "label" not in listing.roles and not rated:
            raise UserError(
                f"{source} has no label column; it has {examples(found.cells, 12)}. Name it with "
                "dataset.columns.label=NAME. Columns of ratings are dataset.targets, of each "
                "rater's class dataset.raters, and of votes per class dataset.votes."
            )
        tables.append(listing.without_repeats(listing.table(time_unit, first_channel)))
        notes += [listing.summary() + listing.unused(), *listing.notes]
    table, joining = joined(tables, paths)
    return Corpus("manifest", table, notes=(*notes, *joining))


def _as_text(found: Sheet, columns: Columns, rated: Sequence[str]) -> pd.DataFrame:
    cells = found.cells
    floats = [name for name, kind in cells.dtypes.items() if kind.kind == "f"]
    if len(floats) > MOST_FLOATS and large.is_large(cells.shape):
        asked = asked_for(cells, [*given(columns).values(), *found.roles.values(), *rated])
        features = {name for name in floats if name not in asked and not speaks_of_a_role(name)}
        return pd.DataFrame({name: as_text(cells[name]) for name in cells if name not in features})
    return cells.apply(as_text)


type Locations = Location | pd.DataFrame | Sequence[Location | pd.DataFrame] | None


def each(path: Locations) -> Sequence[Any]:
    listed = path if isinstance(path, Sequence) and not isinstance(path, str) else [path]
    return listed or [None]


def sources(path: Locations) -> list[Path | pd.DataFrame]:
    return [
        one if isinstance(one, pd.DataFrame) else existing(one, what="FILE") for one in each(path)
    ]


def joined(tables: Sequence[pd.DataFrame], paths: Sequence[Path]) -> tuple[pd.DataFrame, list[str]]:
    """Several files as one table. A file without a fold column is a fold, named after it."""
    if len(tables) == 1:
        return tables[0], []
    if len(set(paths)) < len(paths) and paths[0].exists():
        raise UserError("dataset.path names one file twice.")
    parts, said = [], []
    for table, path, fold in zip(tables, paths, _fold_names(paths), strict=True):
        own = table["fold"].unique() if "fold" in table else []
        # Folds within train.csv are for tuning, and must not hide what the file's name says.
        if any(own) and (any(map(part_of_split, own)) or not part_of_split(fold)):
            parts.append(table)
            said.append(f"{path.name} with its own folds")
        else:
            parts.append(table.rename(columns={"fold": "fold_within"}).assign(fold=fold))
            said.append(f"{path.name} as fold {fold}")
    return pd.concat(parts).fillna(""), [f"Joined {examples(said, 10)}."]


def _fold_names(paths: Sequence[Path]) -> Sequence[str]:
    stems, folders = [path.stem for path in paths], [path.parent.name for path in paths]
    for names in (stems, folders):
        parts = [part_of_split(name) or name for name in names]
        if any(map(part_of_split, names)) and len(set(parts)) > 1:
            return parts
    distinct = [names for names in (stems, folders) if len(set(names)) == len(paths)]
    return distinct[0] if distinct else [str(number + 1) for number in range(len(paths))]
