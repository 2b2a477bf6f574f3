"""Where commands write. An output replaces only an unchanged earlier output of its kind."""

import functools
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from emolab._runtime import files
from emolab.app.tracking.database import database_file
from emolab.app.tracking.logger import tracking_uri
from emolab.corpora.files import AUDIO_SUFFIXES
from emolab.corpora.formats.export import check_format
from emolab.errors import UserError

_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)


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
    with watching(False):  # taking its digest does not make the file an input
        return files.overwrite_conflict(path, kind)


@contextmanager
def _writing(path: Path, config: Mapping[str, Any], kind: str) -> Iterator[None]:
    # Since the first check, the file may have been read as an input, or edited.
    _check(path, config, kind)
    yield
    with watching(False):
        files.record_output(path, kind)


def _check(path: Path, config: Mapping[str, Any], kind: str) -> None:
    if _is_in_store(path.resolve(), config):
        raise UserError(f"out={path} would overwrite the store of runs. Choose another name.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    is_special = path.exists() and not path.is_file()
    if is_special or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(f"Cannot write a file at {path}.")
    if path.suffix.lower() in AUDIO_SUFFIXES or is_input(path, config):
        raise UserError(f"out={path} would overwrite an input or a recording. Choose another name.")
    if not config.get("overwrite") and (reason := objection(path, kind)):
        raise UserError(f"{reason}. Choose another out=, or add overwrite=true to replace it.")


def _is_in_store(path: Path, config: Mapping[str, Any]) -> bool:
    runs, studies = map(database_file, [tracking_uri(), config.get("storage") or ""])
    is_artifact = runs is not None and path.is_relative_to(runs.with_name("mlruns"))
    return path in (runs, studies) or (is_artifact and path.exists())


@contextmanager
def watching(active: bool = True) -> Iterator[None]:
    """Note the files that the block opens for reading; or, if not `active`, note none."""
    if active:
        _install_hook()
    with _opened.set(set() if active else None):
        yield


def is_input(path: Path, config: Mapping[str, Any]) -> bool:
    """Whether the file has been read, or a setting names it and so it may yet be."""
    if not path.exists():
        return False
    settings = {key: value for key, value in config.items() if key != "out"}
    for name in (*_texts(settings), *(_opened.get() or ())):
        with suppress(OSError, ValueError, RuntimeError):  # most settings are no paths
            if path.samefile(Path(name).expanduser()):
                return True
    return False


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_note_opening)


def _note_opening(event: str, arguments: tuple) -> None:
    if event == "open" and (opened := _opened.get()) is not None:
        file, _, flags = arguments
        if not isinstance(file, int) and not flags & os.O_WRONLY:
            opened.add(os.fsdecode(file))


def _texts(settings: object) -> Iterator[str]:
    if isinstance(settings, str):
        yield settings
    elif isinstance(settings, Mapping | list):
        for value in settings.values() if isinstance(settings, Mapping) else settings:
            yield from _texts(value)
