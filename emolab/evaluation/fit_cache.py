"""A cache of fitted steps, shared by all processes of one sweep or one hyperparameter search."""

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
    """Stores pickles in a private folder."""

    folder: Path

    @classmethod
    @contextlib.contextmanager
    def temporary(cls) -> Iterator[Self]:
        """Create it in the cache folder if that is writable, since cluster nodes often share it."""
        folder = tempfile.TemporaryDirectory(
            "", "fits-", scratch_folder(), ignore_cleanup_errors=True
        )
        with folder:
            yield cls(Path(folder.name).resolve())

    def get[T](self, key: str, compute: Callable[[], T]) -> T:
        """Return the stored value, or compute and store it. Concurrent callers wait for it."""
        if not self.folder.is_dir():  # this machine does not share the folder
            return compute()
        file = self.folder / key
        with FileLock(file.with_suffix(".lock")):
            if file.exists():
                return pickle.loads(file.read_bytes())
            value = compute()
            # If the disk is full or a user's step cannot be pickled, the value is just not cached.
            with (
                contextlib.suppress(OSError, pickle.PicklingError, AttributeError),
                atomic_write(file) as stream,
            ):
                pickle.dump(value, stream)
            return value
