"""Feature values on disk, keyed by the audio's content and the group's definition.

Each batch of rows is one small zip file that appears under its final name only when complete, and
never changes. So a kill cannot tear it, processes need no lock, and the zip's checksums confine
damage to that batch.
"""

import contextlib
import hashlib
import uuid
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emolab.atomic import drafting
from emolab.digest import code_digest, digest
from emolab.features.group import FeatureGroup


def content_key(file: str) -> str:
    with Path(file).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


class GroupCache:
    """The rows of one feature group."""

    def __init__(self, root: Path, group: FeatureGroup) -> None:
        names = group.column_names()
        # Our own groups carry versions; a user's is likely to be edited without one.
        code = None if type(group).__module__.startswith("emolab.") else code_digest(type(group))
        self.folder = root / f"{group.name}-{digest(group.definition(), names, code)}"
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
