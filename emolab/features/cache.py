"""Feature values on disk, keyed by the audio's content, the group's definition and the libraries.

Each batch of rows is one small zip file, which appears under its final name only when it is
complete and never changes. So a killed process leaves no partial file, processes need no lock, and
the zip's checksums limit damage to one batch. Append-only index files say which batch holds a key.
If a line of an index is lost or damaged, that row is computed again.
"""

import contextlib
import dataclasses
import hashlib
import inspect
import secrets
import sys
import zipfile
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emolab._runtime import large, versions
from emolab._runtime.digests import code_digest, digest
from emolab._runtime.files import atomic_write
from emolab._runtime.progress import tracked
from emolab.features.group import FeatureGroup

#: So that looking up one key reads a small part of a large index.
INDEX_FILES = 64
_DIGITS = 16


def content_key(file: str) -> str:
    with Path(file).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


def _classes(group: Any) -> Iterator[type]:
    """The class of a group, and those of the groups and alterations that it wraps."""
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
    """The cached rows of one feature group."""

    def __init__(self, root: Path, group: FeatureGroup) -> None:
        names = group.column_names()
        # Built-in groups have version numbers. A user's group may be edited without a new one.
        custom = [kind for kind in _classes(group) if not kind.__module__.startswith("emolab.")]
        code = [(code_digest(kind), _imports(kind)) for kind in custom] or None
        libraries = digest(versions.installed(*versions.SAMPLES, *group.libraries))
        self.folder = root / f"{group.name}-{digest(group.definition(), names, code)}-{libraries}"
        self.width = len(names)

    def fill(self, keys: Sequence[str], values: np.ndarray) -> np.ndarray:
        """Copy each key's stored row into `values`; return the mask of the rows found."""
        found = np.zeros(len(keys), dtype=bool)
        wanted: dict[str, list[int]] = {}
        for row, key in enumerate(keys):
            wanted.setdefault(key, []).append(row)
        for number, batch in enumerate(tracked(self._batches_of(wanted)), 1):
            for key, stored in self._read(batch, wanted).items():
                rows = wanted.pop(key)
                values[rows], found[rows] = stored, True
            if number % 32 == 0:
                large.release()
        large.release()
        return found

    def store(self, keys: Sequence[str], values: np.ndarray) -> None:
        """Add a batch of rows. After an `OSError`, the cache lacks some or all of them."""
        name = secrets.token_hex(_DIGITS // 2)
        with np.errstate(over="ignore"):
            single = values.astype("<f4")
        exact = single if np.array_equal(single, values, equal_nan=True) else values.astype("<f8")
        with atomic_write(self._batch(name)) as stream, zipfile.ZipFile(stream, "w") as archive:
            archive.writestr("keys", "\n".join([self.folder.name, exact.dtype.str, *keys]))
            archive.writestr("values", exact.tobytes())
        for index, hashes in self._by_index(keys).items():
            with index.open("ab", buffering=0) as stream:
                stream.write(b"".join(b"\n" + key_hash + name.encode() for key_hash in hashes))

    def _batch(self, name: str) -> Path:
        return self.folder / f"{name}.zip"

    def _by_index(self, keys: Iterable[str]) -> dict[Path, set[bytes]]:
        hashes = defaultdict(set)
        for key in keys:
            key_hash = hashlib.sha256(key.encode()).hexdigest()[:_DIGITS]
            hashes[int(key_hash, 16) % INDEX_FILES].add(key_hash.encode())
        return {self.folder / f"{number}.index": found for number, found in hashes.items()}

    def _batches_of(self, keys: Iterable[str]) -> list[Path]:
        names: set[bytes] = set()
        for index, hashes in self._by_index(keys).items():
            with contextlib.suppress(OSError):
                lines = index.read_bytes().split()
                names.update(line[_DIGITS:] for line in lines if line[:_DIGITS] in hashes)
        return [self._batch(name.decode()) for name in names if name.isalnum()]

    def _read(self, batch: Path, wanted: Container[str]) -> dict[str, np.ndarray]:
        try:
            with zipfile.ZipFile(batch) as archive:
                group, dtype, *keys = archive.read("keys").decode().splitlines()
                rows = np.frombuffer(archive.read("values"), dtype).reshape(len(keys), self.width)
        except Exception:  # damage can surface as almost any error; the rows are computed again
            with contextlib.suppress(OSError):
                batch.unlink()
            return {}
        stored = zip(keys, rows, strict=True) if group == self.folder.name else ()
        return {key: row for key, row in stored if key in wanted}
