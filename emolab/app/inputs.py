"""The files that a command reads, whichever loader or plug-in opens them."""

import functools
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

_opened: ContextVar[set[str] | None] = ContextVar("opened", default=None)


@contextmanager
def watching(active: bool = True) -> Iterator[None]:
    """Note the files that the block opens for reading; or, if not `active`, note none."""
    if active:
        _install_hook()
    with _opened.set(set() if active else None):
        yield


def is_input(path: Path, config: Mapping[str, Any]) -> bool:
    """Whether the file has been read, or a setting names it and so it may yet be."""
    if not path.exists():
        return False
    settings = {key: value for key, value in config.items() if key != "out"}
    for name in (*_texts(settings), *(_opened.get() or ())):
        with suppress(OSError, ValueError, RuntimeError):  # most settings are no paths
            if path.samefile(Path(name).expanduser()):
                return True
    return False


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_note_opening)


def _note_opening(event: str, arguments: tuple) -> None:
    if event == "open" and (opened := _opened.get()) is not None:
        file, _, flags = arguments
        if not isinstance(file, int) and not flags & os.O_WRONLY:
            opened.add(os.fsdecode(file))


def _texts(settings: object) -> Iterator[str]:
    if isinstance(settings, str):
        yield settings
    elif isinstance(settings, Mapping | list):
        for value in settings.values() if isinstance(settings, Mapping) else settings:
            yield from _texts(value)
