"""Checks of memory and disk space, so that work that cannot fit is refused before it starts."""

import contextlib
import errno
import os
import shutil
import tempfile
from pathlib import Path
from typing import IO

import psutil

from emolab._runtime.files import cache_folder
from emolab.errors import UserError

# The memory limit of a container, under version 2 and version 1 of Linux's control groups.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_FREE_SPACE = "Free some disk space, or set EMOLAB_CACHE to a folder on a larger disk."


def memory() -> int:
    """The memory of this machine in bytes, or the limit of its container if that is lower."""
    limits = [psutil.virtual_memory().total]
    for file in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # "max" means no limit
            limits.append(int(Path(file).read_text()))
    return min(limits)


def require_memory(needed: float, work: str, remedy: str) -> None:
    if needed > (available := memory()):
        raise UserError(
            f"{work} needs about {format_bytes(needed)} of memory, and this machine has "
            f"{format_bytes(available)}. {remedy}"
        )


def scratch_folder(needed: float = 0) -> Path:
    """A folder with `needed` free bytes for temporary files.

    The cache is preferred, because the system's temporary folder is often held in memory.
    """
    folder = cache_folder()
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        folder = Path(tempfile.gettempdir())
    if needed > (free := shutil.disk_usage(folder).free):
        raise UserError(
            f"The features need {format_bytes(needed)} of temporary files in {folder}, where "
            f"{format_bytes(free)} are free. {_FREE_SPACE}"
        )
    return folder


def require_disk_space(needed: float, folder: Path, content: str, remedy: str) -> None:
    """Refuse to write `content` to a folder, which need not exist yet, if it cannot fit."""
    existing = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    free = shutil.disk_usage(existing).free if os.access(existing, os.W_OK) else 0
    if needed > free:
        raise UserError(
            f"{content} need up to {format_bytes(needed)} in {folder}, where {format_bytes(free)} "
            f"can be written. {remedy} {_FREE_SPACE}"
        )


def free_scratch_bytes() -> int:
    return shutil.disk_usage(scratch_folder()).free


def reserve(file: IO[bytes], size: int) -> None:
    """Allocate the disk space now: a mapped file that finds none later causes a bus error."""
    file.truncate(size)
    try:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
    except OSError as error:  # other errors mean that the file system cannot preallocate
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise UserError(
                f"The features need {format_bytes(size)} more of temporary files in "
                f"{scratch_folder()}: {error.strerror}. {_FREE_SPACE}"
            ) from error


def format_bytes(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return f"{size:.0f} bytes"
