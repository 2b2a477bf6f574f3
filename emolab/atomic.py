"""Files that appear whole or not at all."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from emolab.errors import UserError

#: By resolved path, what a command wraps around the writing of its output.
guards: dict[Path, Callable[[], AbstractContextManager]] = {}


@contextmanager
def drafting(path: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes become `path` on success. On failure, an older file stays as it was."""
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    target.parent.mkdir(parents=True, exist_ok=True)
    # An ordinary file gets the user's usual permissions, which tempfile's would not.
    stream = draft.open("xb")
    try:
        with stream:
            yield stream
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """`drafting` for a file that the user asked for, so that a failure is theirs to fix."""
    try:
        with guards.get(path.resolve(), nullcontext)(), drafting(path) as stream:
            yield stream
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error
