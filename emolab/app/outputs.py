"""Where commands write. No output replaces a file that is not an earlier output of its kind."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from emolab.app import output_ledger
from emolab.app.output_looks import looks_like
from emolab.app.tracking.database import database_file
from emolab.app.tracking.logbook import tracking_uri
from emolab.corpora.files import AUDIO_SUFFIXES
from emolab.corpora.formats.export import check_format
from emolab.errors import UserError

#: The settings that name files to read.
INPUTS = ("path", "manifest", "model", "input")


def output_path(out: str | Path | None, config: Mapping[str, Any], kind: str) -> Path:
    """Where to write an output of `kind`, which is any noun: "model", "comparison".

    Not even `overwrite` allows a recording, a store, or a file that the config reads.
    """
    if not out:
        raise UserError("Say where to write, with out=FILE.")
    path = Path(out).expanduser()
    stores = map(database_file, [tracking_uri(), config.get("storage") or ""])
    if path.resolve() in stores:
        raise UserError(f"out={out} would overwrite the store of runs. Choose another name.")
    if path.resolve() in _inputs(config) or path.suffix.lower() in AUDIO_SUFFIXES:
        raise UserError(f"out={out} would overwrite an input or a recording. Choose another name.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    is_special = path.exists() and not path.is_file()
    if is_special or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(f"Cannot write a file at {path}.")
    if not config.get("overwrite") and (reason := objection(path, kind)):
        raise UserError(f"{reason}. Choose another out=, or add overwrite=true to replace it.")
    output_ledger.expect(path, kind)
    return path


def table_path(config: Mapping[str, Any], kind: str) -> Path:
    if config["out"]:
        check_format(Path(config["out"]))
    return output_path(config["out"], config, kind)


def objection(path: Path, kind: str) -> str | None:
    """Why the file at `path` is not for an output of `kind` to replace, if it is not."""
    if not path.exists() or not path.stat().st_size or output_ledger.has_content(path, kind):
        return None
    # Nobody edits a model by hand, and Python's `save` writes them without the ledger.
    if kind != "model" and output_ledger.has_place(path, kind):
        return f"{path} has been changed since emolab wrote it"
    return None if looks_like(path, kind) else f"{path} exists, and is not emolab's own {kind}"


def _inputs(settings: object, *, named: bool = False) -> Iterator[Path]:
    if isinstance(settings, Mapping):
        for key, value in settings.items():
            yield from _inputs(value, named=key in INPUTS)
    elif isinstance(settings, list):
        for value in settings:
            yield from _inputs(value, named=named)
    elif named and settings:
        yield Path(str(settings)).expanduser().resolve()
