"""What commands have written, and where: an empty file in the cache for each digest.

Only this tells an untouched output from one that the user has corrected.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from emolab.locations import cache_folder

#: The running command's outputs: each one's kind, and the state of the file before.
_expected: dict[Path, tuple[str, object]] = {}


def expect(path: Path, kind: str) -> None:
    _expected[path] = (kind, _state(path))


@contextmanager
def recording() -> Iterator[None]:
    """Around a command: enters each expected output that it has written."""
    try:
        yield
    finally:
        while _expected:
            path, (kind, before) = _expected.popitem()
            with suppress(OSError):  # without a cache, files are judged by their looks
                if _state(path) != before:
                    _folder(kind).mkdir(parents=True, exist_ok=True)
                    (_folder(kind) / _content(path)).touch()
                    (_folder(kind) / _place(path)).touch()


def has_content(path: Path, kind: str) -> bool:
    return os.access(_folder(kind) / _content(path), os.F_OK)


def has_place(path: Path, kind: str) -> bool:
    return os.access(_folder(kind) / _place(path), os.F_OK)


def _folder(kind: str) -> Path:
    return cache_folder() / "outputs" / kind


def _content(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _place(path: Path) -> str:
    return hashlib.sha256(b"at " + bytes(path.resolve())).hexdigest()


def _state(path: Path) -> object:
    return path.exists() and (path.stat().st_ino, path.stat().st_mtime_ns)
