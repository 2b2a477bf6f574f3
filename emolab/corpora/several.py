"""dataset.path=[train.csv,test.csv]: several files or folders as the folds of one corpus."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from emolab.corpora.cells import examples
from emolab.corpora.columns.contents import part_of_split
from emolab.corpora.files import Location, existing
from emolab.errors import UserError

Locations = Location | Sequence[Location] | None


def sources(path: Locations, what: str = "FILE") -> list[Path]:
    listed = path if isinstance(path, Sequence) and not isinstance(path, str) else [path]
    found = [existing(one, what=what) for one in listed or [None]]
    if len(set(found)) < len(found):
        raise UserError("dataset.path names one file twice.")
    return found


def joined(tables: Sequence[pd.DataFrame], paths: Sequence[Path]) -> tuple[pd.DataFrame, list[str]]:
    """Several files as one table. A file without a fold column is a fold, named after it."""
    if len(tables) == 1:
        return tables[0], []
    folds = dict(zip(paths, _fold_names(paths), strict=True))
    parts, said = [], []
    for table, (path, fold) in zip(tables, folds.items(), strict=True):
        parts.append(table if "fold" in table else table.assign(fold=fold))
        said.append(
            f"{path.name} with its own folds" if "fold" in table else f"{path.name} as fold {fold}"
        )
    return pd.concat(parts).fillna(""), [f"Joined {examples(said, 10)}."]


def _fold_names(paths: Sequence[Path]) -> Sequence[str]:
    stems, folders = [path.stem for path in paths], [path.parent.name for path in paths]
    for names in (stems, folders):
        parts = [part_of_split(name) or name for name in names]
        if any(map(part_of_split, names)) and len(set(parts)) > 1:
            return parts
    distinct = [names for names in (stems, folders) if len(set(names)) == len(paths)]
    return distinct[0] if distinct else [str(number + 1) for number in range(len(paths))]
