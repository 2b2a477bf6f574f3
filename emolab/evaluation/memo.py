"""Fitted steps shared by the runs of one sweep, across its processes."""

import contextlib
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from emolab.atomic import drafting

T = TypeVar("T")


@dataclass(frozen=True)
class Memo:
    """Pickles in a private folder, which the sweep creates and deletes."""

    folder: Path

    def get(self, key: str, compute: Callable[[], T]) -> T:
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
                drafting(file) as stream,
            ):
                pickle.dump(value, stream)
            return value
