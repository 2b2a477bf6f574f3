"""Feature values on disk, keyed by the audio's content, the group's definition and the libraries.

Each batch of rows is one small zip file that appears under its final name only when complete, and
never changes. So a kill cannot tear it, processes need no lock, and the zip's checksums confine
damage to that batch.
"""

import contextlib
import dataclasses
import hashlib
import inspect
import sys
import uuid
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emolab import versions
from emolab.atomic import drafting
from emolab.digest import code_digest, digest
from emolab.features.group import FeatureGroup


def content_key(file: str) -> str:
    with Path(file).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


def _classes(group: Any) -> Iterator[type]:
    """Of a group, and of the groups and alterations that it wraps."""
    yield type(group)
    for field in dataclasses.fields(group) if dataclasses.is_dataclass(group) else ():
        if hasattr(part := getattr(group, field.name), "definition"):
            yield from _classes(part)


def _imports(kind: type) -> list[tuple[str, str]]:
    """The packages that a class's module imports at its top, with their versions."""
    members = getattr(sys.modules.get(kind.__module__), "__dict__", {}).values()
    modules = [
        inspect.getmodule(part) for part in members if callable(part) or inspect.ismodule(part)
    ]
    packages = {module.__name__.partition(".")[0] for module in modules if module}
    return [(name, versions.imported_version(name)) for name in sorted(packages - {"emolab"})]


class GroupCache:
    """The rows of one feature group."""

    def __init__(self, root: Path, group: FeatureGroup) -> None:
        names = group.column_names()
        # Our own groups carry versions; a user's is likely to be edited without one.
        users = [kind for kind in _classes(group) if not kind.__module__.startswith("emolab.")]
        code = [(code_digest(kind), _imports(kind)) for kind in users] or None
        own = versions.ENCODERS if group.name == "whisper" else versions.CONTOURS
        libraries = digest(versions.installed(*versions.SAMPLES, *own))
        self.folder = root / f"{group.name}-{digest(group.definition(), names, code)}-{libraries}"
        self.width = len(names)

    def fill(self, keys: Sequence[str], values: np.ndarray) -> np.ndarray:
        """Copy each key's stored row into `values`; return the mask of the rows found."""
        found = np.zeros(len(keys), dtype=bool)
        wanted: dict[str, list[int]] = {}
        for row, key in enumerate(keys):
            wanted.setdefault(key, []).append(row)
        for batch in self.folder.glob("*.zip"):
            if not wanted:
                break
            for key, stored in self._read(batch, wanted).items():
                rows = wanted.pop(key)
                values[rows], found[rows] = stored, True
        return found

    def _read(self, batch: Path, wanted: dict[str, list[int]]) -> dict[str, np.ndarray]:
        try:
            with zipfile.ZipFile(batch) as archive:
                group, *keys = archive.read("keys").decode().splitlines()
                if group != self.folder.name or wanted.keys().isdisjoint(keys):
                    return {}
                rows = np.frombuffer(archive.read("values"), "<f8").reshape(len(keys), self.width)
        except Exception:  # damage can surface as almost any error; the rows are computed again
            with contextlib.suppress(OSError):
                batch.unlink()
            return {}
        return {key: row for key, row in zip(keys, rows, strict=True) if key in wanted}

    def store(self, keys: Sequence[str], values: np.ndarray) -> None:
        """Add a batch of rows. An `OSError` leaves the cache as it was."""
        batch = self.folder / f"{uuid.uuid4().hex}.zip"
        with drafting(batch) as stream, zipfile.ZipFile(stream, "w") as archive:
            archive.writestr("keys", "\n".join([self.folder.name, *keys]))
            archive.writestr("values", values.astype("<f8").tobytes())
