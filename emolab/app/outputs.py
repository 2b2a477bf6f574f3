"""Protect existing files: an output replaces only an unchanged earlier output of the same kind.

To protect inputs too, an audit hook records every file that a command opens for reading, whichever
loader or plug-in opens it.
"""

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

_OUTPUT_KEYS = ("out", "summary")
_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)


def output_path(
    out: str | Path | None, config: Mapping[str, Any], kind: str, key: str = "out"
) -> Path:
    """Check and return the path that the setting `key` gives. `kind` is a noun, such as "model".

    Even `overwrite` does not allow replacing a recording, a database of runs or studies, or a file
    that the command reads.
    """
    if not out:
        raise UserError("Say where to write, with out=FILE.")
    path = Path(out).expanduser()
    _check_output(path, config, kind, key)
    files.write_guards[path.resolve()] = functools.partial(_guard_write, path, config, kind, key)
    return path


def table_path(config: Mapping[str, Any], kind: str, key: str = "out") -> Path:
    """Like `output_path` for `config[key]`, which must name a table format."""
    if config[key]:
        check_format(Path(str(config[key])))
    return output_path(config[key], config, kind, key)


def objection(path: Path, kind: str) -> str | None:
    """The reason why an output of `kind` must not replace this file, or None."""
    with record_inputs(False):  # hashing the file does not make it an input
        return files.overwrite_conflict(path, kind)


@contextmanager
def _guard_write(path: Path, config: Mapping[str, Any], kind: str, key: str) -> Iterator[None]:
    # Since the first check, the file may have been read as an input, or edited.
    _check_output(path, config, kind, key)
    yield
    with record_inputs(False):
        files.record_output(path, kind)


def _check_output(path: Path, config: Mapping[str, Any], kind: str, key: str) -> None:
    if _is_in_store(path.resolve(), config):
        raise UserError(f"{key}={path} would overwrite the store of runs. Choose another name.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    is_special = path.exists() and not path.is_file()
    if is_special or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(f"Cannot write a file at {path}.")
    if path.suffix.lower() in AUDIO_SUFFIXES or _is_input(path, config):
        raise UserError(
            f"{key}={path} would overwrite an input or a recording. Choose another name."
        )
    if not config.get("overwrite") and (reason := objection(path, kind)):
        raise UserError(f"{reason}. Choose another {key}=, or add overwrite=true to replace it.")


def _is_in_store(path: Path, config: Mapping[str, Any]) -> bool:
    runs, studies = map(database_file, [tracking_uri(), config.get("storage") or ""])
    is_artifact = runs is not None and path.is_relative_to(runs.with_name("mlruns"))
    return path in (runs, studies) or (is_artifact and path.exists())


@contextmanager
def record_inputs(active: bool = True) -> Iterator[None]:
    """Record the files that the block opens for reading. With `active=False`, record none."""
    if active:
        _install_hook()
    with _opened.set(set() if active else None):
        yield


def _is_input(path: Path, config: Mapping[str, Any]) -> bool:
    """Whether the file has been read, or may be read later because a setting names it."""
    if not path.exists():
        return False
    settings = {key: value for key, value in config.items() if key not in _OUTPUT_KEYS}
    for name in (*_strings(settings), *(_opened.get() or ())):
        with suppress(OSError, ValueError, RuntimeError):  # most settings are not paths
            if path.samefile(Path(name).expanduser()):
                return True
    return False


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_record_open_event)


def _record_open_event(event: str, arguments: tuple) -> None:
    if event == "open" and (opened := _opened.get()) is not None:
        file, _, flags = arguments
        if not isinstance(file, int) and not flags & os.O_WRONLY:
            opened.add(os.fsdecode(file))


def _strings(settings: object) -> Iterator[str]:
    if isinstance(settings, str):
        yield settings
    elif isinstance(settings, Mapping | list):
        for value in settings.values() if isinstance(settings, Mapping) else settings:
            yield from _strings(value)
