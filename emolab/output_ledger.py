"""The outputs that emolab has written: an empty file in the cache for each one's digest.

Only this tells an untouched output from one that the user has corrected. A `kind` is any noun,
such as "model" or "feature table".
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from emolab.locations import cache_folder


def record(path: Path, kind: str) -> None:
    with suppress(OSError):  # without a cache, replacing the file will need `overwrite`
        entry = _entry(path, kind)
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.touch()


def objection(path: Path, kind: str) -> str | None:
    """Why an output of `kind` must not replace the file at `path`; None if nothing is lost."""
    if not path.exists():
        return None
    if path.is_file() and (not path.stat().st_size or os.access(_entry(path, kind), os.F_OK)):
        return None
    return f"{path} exists, and emolab does not know it as its own unchanged {kind}"


def _entry(path: Path, kind: str) -> Path:
    with path.open("rb") as stream:
        return cache_folder() / "outputs" / kind / hashlib.file_digest(stream, "sha256").hexdigest()
