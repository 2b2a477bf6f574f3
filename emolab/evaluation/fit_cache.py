"""Fits shared by the runs of one sweep or the trials of one tuning, across its processes."""

import contextlib
import pickle
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock

from emolab._runtime.capacity import scratch_folder
from emolab._runtime.files import atomic_write


@dataclass(frozen=True)
class FitCache:
    """Pickles in a private folder."""

    folder: Path

    @classmethod
    @contextlib.contextmanager
    def temporary(cls) -> Iterator[Self]:
        """In the cache folder, which a cluster's nodes are likely to share, if it is writable."""
        folder = tempfile.TemporaryDirectory(
            "", "fits-", scratch_folder(), ignore_cleanup_errors=True
        )
        with folder:
            yield cls(Path(folder.name).resolve())

    def get[T](self, key: str, compute: Callable[[], T]) -> T:
        """The stored value, or `compute()`. A second caller waits rather than repeat the work."""
        if not self.folder.is_dir():  # on a machine that does not see the folder
            return compute()
        file = self.folder / key
        with FileLock(file.with_suffix(".lock")):
            if file.exists():
                return pickle.loads(file.read_bytes())
            value = compute()
            # A full disk, or a user's step that cannot be pickled, only costs the reuse.
            with (
                contextlib.suppress(OSError, pickle.PicklingError, AttributeError),
                atomic_write(file) as stream,
            ):
                pickle.dump(value, stream)
            return value
