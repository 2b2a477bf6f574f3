"""What this machine can hold. Work that needs more is refused before it starts."""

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

# A container's limit, under either version of Linux's control groups.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_MAKE_ROOM = "Make room, or set EMOLAB_CACHE to a larger disk."


def memory() -> int:
    """In bytes."""
    limits = [psutil.virtual_memory().total]
    for file in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # "max" is no limit
            limits.append(int(Path(file).read_text()))
    return min(limits)


def require_memory(needed: float, work: str, remedy: str) -> None:
    if needed > (present := memory()):
        raise UserError(
            f"{work} needs about {_in_units(needed)} of memory, and this machine has "
            f"{_in_units(present)}. {remedy}"
        )


def scratch_folder(needed: float = 0) -> Path:
    """For temporary files of so many bytes. The system's own folder often lies in memory."""
    folder = cache_folder()
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        folder = Path(tempfile.gettempdir())
    if needed > (free := shutil.disk_usage(folder).free):
        raise UserError(
            f"The features need {_in_units(needed)} of temporary files in {folder}, where "
            f"{_in_units(free)} are free. {_MAKE_ROOM}"
        )
    return folder


def free_scratch_bytes() -> int:
    """In bytes."""
    return shutil.disk_usage(scratch_folder()).free


def reserve(file: IO[bytes], size: int) -> None:
    """Take the room now. A mapped file that finds none later ends the process with a bus error."""
    file.truncate(size)
    try:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
    except OSError as error:  # any other means that the file system cannot reserve
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise UserError(
                f"The features need {_in_units(size)} more of temporary files in "
                f"{scratch_folder()}: {error.strerror}. {_MAKE_ROOM}"
            ) from error


def _in_units(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return f"{size:.0f} bytes"
