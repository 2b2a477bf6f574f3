"""The path that `out=` gives, checked before any work."""

import os
from pathlib import Path

from emolab.app.config.composition import Config
from emolab.corpora.files import AUDIO_SUFFIXES
from emolab.corpora.formats.export import check_format
from emolab.errors import UserError


def output_path(out: str | None, config: Config, kind: str) -> Path:
    """Never a recording, nor a file that the config reads."""
    if not out:
        raise UserError("Say where to write, with out=FILE.")
    path = Path(out).expanduser()
    dataset = config.get("dataset", {})
    inputs = [dataset.get("path"), dataset.get("manifest"), config.get("model")]
    read = {Path(str(given)).expanduser().resolve() for given in inputs if given}
    if path.resolve() in read or path.suffix.lower() in AUDIO_SUFFIXES:
        raise UserError(f"out={out} would overwrite an input or a recording. Choose another name.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(f"Cannot write a file at {path}.")
    return path


def table_path(config: Config) -> Path:
    path = output_path(config["out"], config, "table")
    check_format(path)
    return path
