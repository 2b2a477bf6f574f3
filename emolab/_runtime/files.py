"""Files: where they are kept, atomic writing, and the record of earlier outputs.

Only this tells an untouched output from one that the user has corrected. A `kind` is any noun,
such as "model" or "feature table".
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
    """Holds the corpora, a folder each."""
    return Path(os.environ.get("EMOLAB_DATA") or platformdirs.user_data_dir("emolab")).expanduser()


def cache_folder() -> Path:
    """Holds what can be computed again."""
    folder = os.environ.get("EMOLAB_CACHE") or platformdirs.user_cache_dir("emolab")
    return Path(folder).expanduser()


def feature_cache() -> Path:
    return cache_folder() / "features"


#: By resolved path, what a command wraps around the writing of its output.
write_guards: dict[Path, Callable[[], AbstractContextManager]] = {}


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes become `path` on success. On failure, an older file stays as it was."""
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    target.parent.mkdir(parents=True, exist_ok=True)
    # An ordinary file gets the user's usual permissions, which tempfile's would not.
    stream = draft.open("xb")
    try:
        with stream:
            yield stream
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def write_output(path: Path) -> Iterator[BinaryIO]:
    """`atomic_write` for a file that the user asked for, so that a failure is theirs to fix."""
    try:
        with write_guards.get(path.resolve(), nullcontext)(), atomic_write(path) as stream:
            yield stream
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def record_output(path: Path, kind: str) -> None:
    with suppress(OSError):  # without a cache, replacing the file will need `overwrite`
        entry = _entry(path, kind)
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.touch()


def overwrite_conflict(path: Path, kind: str) -> str | None:
    """Why an output of `kind` must not replace the file at `path`; None if nothing is lost."""
    if not path.exists():
        return None
    if path.is_file() and (not path.stat().st_size or os.access(_entry(path, kind), os.F_OK)):
        return None
    return f"{path} exists, and emolab does not know it as its own unchanged {kind}"


def _entry(path: Path, kind: str) -> Path:
    with path.open("rb") as stream:
        return cache_folder() / "outputs" / kind / hashlib.file_digest(stream, "sha256").hexdigest()
