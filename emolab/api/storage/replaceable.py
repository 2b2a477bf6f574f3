"""A saved model replaces only an earlier model."""

import zipfile
from pathlib import Path

from emolab.errors import UserError


def is_model_file(path: Path) -> bool:
    """Of any format version, whether or not it still loads."""
    try:
        with zipfile.ZipFile(path) as archive:
            return b'"emolab-model"' in archive.read("model.json")
    except OSError, KeyError, zipfile.BadZipFile:
        return False


def check_replaceable(path: Path) -> None:
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_model_file(path))):
        raise UserError(f"{path} exists and is no model. Pass overwrite=True to replace it.")
