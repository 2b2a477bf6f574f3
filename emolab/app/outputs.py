"""Where commands write. An output replaces only an unchanged earlier output of its kind."""

import functools
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from emolab._runtime import files
from emolab.app import inputs
from emolab.app.tracking.database import database_file
from emolab.app.tracking.logger import tracking_uri
from emolab.corpora.files import AUDIO_SUFFIXES
from emolab.corpora.formats.export import check_format
from emolab.errors import UserError


def output_path(out: str | Path | None, config: Mapping[str, Any], kind: str) -> Path:
    """Where to write an output of `kind`, which is any noun: "model", "comparison".

    Not even `overwrite` allows a recording, a store, or a file that the command reads.
    """
    if not out:
        raise UserError("Say where to write, with out=FILE.")
    path = Path(out).expanduser()
    _check(path, config, kind)
    files.write_guards[path.resolve()] = functools.partial(_writing, path, config, kind)
    return path


def table_path(config: Mapping[str, Any], kind: str) -> Path:
    if config["out"]:
        check_format(Path(config["out"]))
    return output_path(config["out"], config, kind)


def objection(path: Path, kind: str) -> str | None:
    with inputs.watching(False):  # taking its digest does not make the file an input
        return files.overwrite_conflict(path, kind)


@contextmanager
def _writing(path: Path, config: Mapping[str, Any], kind: str) -> Iterator[None]:
    # Since the first check, the file may have been read as an input, or edited.
    _check(path, config, kind)
    yield
    with inputs.watching(False):
        files.record_output(path, kind)


def _check(path: Path, config: Mapping[str, Any], kind: str) -> None:
    if _is_in_store(path.resolve(), config):
        raise UserError(f"out={path} would overwrite the store of runs. Choose another name.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    is_special = path.exists() and not path.is_file()
    if is_special or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(f"Cannot write a file at {path}.")
    if path.suffix.lower() in AUDIO_SUFFIXES or inputs.is_input(path, config):
        raise UserError(f"out={path} would overwrite an input or a recording. Choose another name.")
    if not config.get("overwrite") and (reason := objection(path, kind)):
        raise UserError(f"{reason}. Choose another out=, or add overwrite=true to replace it.")


def _is_in_store(path: Path, config: Mapping[str, Any]) -> bool:
    runs, studies = map(database_file, [tracking_uri(), config.get("storage") or ""])
    is_artifact = runs is not None and path.is_relative_to(runs.with_name("mlruns"))
    return path in (runs, studies) or (is_artifact and path.exists())
