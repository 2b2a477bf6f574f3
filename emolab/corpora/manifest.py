"""One's own recordings, listed in a spreadsheet."""

import os
import re
from pathlib import Path

import pandas as pd

from emolab.corpora.cells import first_place
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import Location, existing, existing_folder
from emolab.corpora.formats import audformat
from emolab.corpora.formats.sheets import read_sheet
from emolab.corpora.headers import Columns, find_roles, key, with_roles
from emolab.errors import UserError

# Columns that would cut segments, but not in the way that `start` and `end` do.
_OTHER_TIMES = re.compile(
    r"(segment)?(start|begin|onset|end|stop)(time)?(in)?(ms|msec|samples?)|offset"
)
_LENGTHS = re.compile(r"(duration|dur|length)(s|secs?|seconds)?")


def load(
    path: Location | None = None,
    *,
    audio: Location | None = None,
    columns: Columns = None,
    sheet: object = None,
    encoding: str | None = None,
) -> Corpus:
    source = existing(path, what="FILE")
    folder = source if source.is_dir() else source.parent
    if audformat.is_database(source):
        table = audformat.read(source, sheet, columns)
    elif source.is_dir():
        raise UserError(f"{source} is a folder. Name the manifest in it, or use dataset=folder.")
    else:
        table = read_sheet(source, columns=columns, encoding=encoding, sheet=sheet)
    roles = find_roles(table.columns, columns)
    table = with_roles(table, roles, source)
    _refuse_unread_times(table, source)
    if audio is not None:
        folder = existing_folder(audio, "dataset.audio")
    table["file"] = _paths(table, folder)
    corpus = Corpus("manifest", table)
    if renamed := [f"{name} as {role}" for role, name in roles.items() if key(name) != role]:
        corpus = corpus.noting(f"Read the column {', '.join(renamed)}.")
    if not any(map(os.path.exists, table["file"])):
        corpus = corpus.noting(
            f"None of the files exists. Paths are taken as relative to {folder}; "
            "dataset.audio=FOLDER changes that."
        )
    return corpus


def _paths(table: pd.DataFrame, folder: Path) -> list[str]:
    files = table["file"].str.replace("\\", "/")
    if os.name != "nt" and (foreign := files.str.match("[A-Za-z]:/")).any():
        raise UserError(
            f"The path at {first_place(table, foreign)} names a Windows drive. Make the paths "
            "relative, and give their folder with dataset.audio=FOLDER."
        )
    # pathlib is many times slower.
    join, expand, base = os.path.join, os.path.expanduser, str(folder)
    return [file and join(base, expand(file)) for file in files.tolist()]


def _refuse_unread_times(table: pd.DataFrame, source: Path) -> None:
    """Analysing whole files in place of the segments would give a plausible, wrong score."""
    if "end" in table:
        return
    for name in table.columns:
        if _OTHER_TIMES.fullmatch(key(name)) or (
            "start" in table and _LENGTHS.fullmatch(key(name))
        ):
            raise UserError(
                f"{source} seems to cut segments with the column {name}. Give them as the "
                "columns start and end, in seconds."
            )
