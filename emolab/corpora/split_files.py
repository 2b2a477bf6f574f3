"""dataset.path=[train.csv,test.csv]: several files or folders as the folds of one corpus."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from emolab.corpora.cells import examples
from emolab.corpora.columns.contents import part_of_split
from emolab.corpora.files import Location, existing
from emolab.errors import UserError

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
