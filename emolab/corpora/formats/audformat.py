"""A database in audEERING's audformat: `db.yaml`, and a `db.NAME.csv` or `.parquet` per table."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from emolab.corpora.cells import as_text, cell_text
from emolab.corpora.formats.sheet import TextFile
from emolab.corpora.formats.spreadsheets import read_text
from emolab.corpora.headers import Columns, assigned_columns, find_roles_by_name, normalize_name
from emolab.errors import UserError, unknown

_SEGMENT = ["file", "start", "end"]


def is_database(path: Path) -> bool:
    if path.is_dir():
        return (path / "db.yaml").is_file()
    return path.name.startswith("db.") and path.with_name("db.yaml").is_file()


def read(path: Path, chosen: object, columns: Columns) -> pd.DataFrame:
    """Read the labelled rows, with their speaker and sex from the other tables.

    `path` is the folder, its `db.yaml` or one table's file. `chosen` names one table or several;
    with several, their splits are the folds.
    """
    folder = path if path.is_dir() else path.parent
    try:
        header = yaml.safe_load((folder / "db.yaml").read_bytes())
        tables = {name: dict(table) for name, table in header["tables"].items()}
    except (yaml.YAMLError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{folder / 'db.yaml'} lists no audformat tables.") from error
    if chosen is None and path.is_file() and path.name != "db.yaml":
        chosen = path.stem.removeprefix("db.")
    if chosen is None:
        chosen = _labelled_tables(tables, columns)
    names = [str(name) for name in (chosen if isinstance(chosen, list | tuple) else [chosen])]
    parts = []
    for name in names:
        if name not in tables:
            raise unknown("table", name, tables)
        parts.append(_read_table(folder, name))
        if len(names) > 1 and "split_id" in tables[name]:
            split = tables[name]["split_id"]
            parts[-1]["fold"] = header.get("splits", {}).get(split, {}).get("type", split)
    table = pd.concat(parts, ignore_index=True).fillna("")
    for role in ("speaker", "sex"):
        table = _merge_role(table, role, folder, tables, columns)
    return _add_speaker_sex(table, folder, header)


def _find_roles(names: Iterable[object], columns: Columns) -> dict[str, str]:
    """Find the roles in one table, which need not have every column that the user named."""
    names = [str(name) for name in names]
    keys = {normalize_name(name) for name in names}
    present = {
        role: name
        for role, name in assigned_columns(columns).items()
        if normalize_name(name) in keys
    }
    absent = assigned_columns(columns).keys() - present.keys()
    return {r: name for r, name in find_roles_by_name(names, present).items() if r not in absent}


def _labelled_tables(tables: dict[str, Any], columns: Columns) -> list[str]:
    """Choose the table named `emotion`, the only labelled table, or one table per split."""
    labelled = [
        name for name in tables if "label" in _find_roles(tables[name].get("columns", ()), columns)
    ]
    if "emotion" in labelled:
        return ["emotion"]
    splits = {tables[name].get("split_id") for name in labelled}
    if len(labelled) == 1 or (labelled and None not in splits and len(splits) == len(labelled)):
        return labelled
    raise UserError(
        "Choose the database's labelled table with dataset.sheet=NAME, or several with "
        f"dataset.sheet=[TRAIN,TEST]. It has {', '.join(labelled or tables)}."
    )


def _read_table(folder: Path, name: str) -> pd.DataFrame:
    if (parquet := folder / f"db.{name}.parquet").is_file():
        table = pd.read_parquet(parquet)
        return pd.DataFrame({column: as_text(table[column]) for column in table.columns})
    return read_text(TextFile(folder / f"db.{name}.csv", "utf-8")).cells


def _merge_role(
    table: pd.DataFrame, role: str, folder: Path, tables: dict[str, Any], columns: Columns
) -> pd.DataFrame:
    """Add the column for `role` from the tables that have it, by segment or by file."""
    if role in _find_roles(table.columns, columns):
        return table
    for index in (_SEGMENT, ["file"]):
        kind = "segmented" if index == _SEGMENT else "filewise"
        parts = []
        for name, spec in tables.items():
            column = _find_roles(spec.get("columns", ()), columns).get(role)
            if column and spec.get("type") == kind and set(index) <= set(table.columns):
                parts.append(_read_table(folder, name)[[*index, column]])
        if parts:
            known = pd.concat(parts).drop_duplicates(index)
            return table.merge(known, how="left", on=index).fillna("")
    return table


def _add_speaker_sex(table: pd.DataFrame, folder: Path, header: Any) -> pd.DataFrame:
    """Add the sex from the scheme `speaker`, which lists the speakers or names a table of them."""
    scheme = header.get("schemes", {}).get("speaker", {}).get("labels")
    if "speaker" not in table or "sex" in _find_roles(table.columns, None):
        return table
    if isinstance(scheme, str):
        listed = _read_table(folder, scheme)
        speakers = listed.set_index(listed.columns[0])
    elif isinstance(scheme, dict):
        attributes = {cell_text(name): row for name, row in scheme.items() if isinstance(row, dict)}
        speakers = pd.DataFrame.from_dict(attributes, orient="index")
    else:
        return table
    sex = next(
        (name for name in speakers.columns if normalize_name(name) in ("sex", "gender")), None
    )
    return table.assign(sex=table["speaker"].map(speakers[sex])) if sex else table
