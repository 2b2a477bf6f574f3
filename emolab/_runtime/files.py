"""Standard folders, atomic writing, and the record of the files that emolab has written.

The record distinguishes an unchanged output, which may be replaced, from one that the user has
edited. The `kind` of an output is any noun, such as "model" or "feature table".
"""

import hashlib
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

from emolab.errors import UserError


def data_folder() -> Path:
    """The folder that has one subfolder for each corpus."""
    return Path(os.environ.get("EMOLAB_DATA") or platformdirs.user_data_dir("emolab")).expanduser()


def cache_folder() -> Path:
    """The folder for everything that can be recomputed."""
    folder = os.environ.get("EMOLAB_CACHE") or platformdirs.user_cache_dir("emolab")
    return Path(folder).expanduser()


def feature_cache() -> Path:
    return cache_folder() / "features"


#: For a resolved path, the context that a command wants around the writing of that output.
write_guards: dict[Path, Callable[[], AbstractContextManager]] = {}


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a stream that becomes `path` on success. On failure, an existing file is unchanged."""
    target = path.resolve()
    temporary = target.with_name(f".{uuid.uuid4().hex}.part")
    target.parent.mkdir(parents=True, exist_ok=True)
    # Not from tempfile, whose files do not get the user's usual permissions.
    stream = temporary.open("xb")
    try:
        with stream:
            yield stream
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def write_output(path: Path) -> Iterator[BinaryIO]:
    """`atomic_write` for a file that the user asked for. A failure is a `UserError`."""
    try:
        with write_guards.get(path.resolve(), nullcontext)(), atomic_write(path) as stream:
            yield stream
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def record_output(path: Path, kind: str) -> None:
    """Remember the content of an output, so that a later command may replace it."""
    with suppress(OSError):  # without a cache, replacing the file will need `overwrite`
        entry = _record_entry(path, kind)
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.touch()


def overwrite_conflict(path: Path, kind: str) -> str | None:
    """The reason why an output of `kind` must not replace `path`, or None if nothing is lost."""
    if not path.exists():
        return None
    if path.is_file() and (
        not path.stat().st_size or os.access(_record_entry(path, kind), os.F_OK)
    ):
        return None
    return f"{path} exists, and is not an unchanged {kind} that emolab wrote"


def _record_entry(path: Path, kind: str) -> Path:
    with path.open("rb") as stream:
        return cache_folder() / "outputs" / kind / hashlib.file_digest(stream, "sha256").hexdigest()
