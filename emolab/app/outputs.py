"""The path that `out=` gives, checked before any work."""

import os
from pathlib import Path

from emolab.corpora.export import check_format
from emolab.errors import UserError


def output_path(out: str | None, *, not_over: str | None = None) -> Path:
    """`not_over` is an input, which must not be overwritten."""
    if not out:
        raise UserError("Say where to write, with out=FILE.")
    path = Path(out).expanduser()
    if not_over and path.resolve() == Path(not_over).expanduser().resolve():
        raise UserError(f"out={out} would overwrite the input. Choose another name.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(f"Cannot write a file at {path}.")
    return path


def table_path(out: str | None, *, not_over: str | None = None) -> Path:
    path = output_path(out, not_over=not_over)
    check_format(path)
    return path
