"""Files that appear whole or not at all."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from emolab.errors import UserError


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
    """`drafting` for a file that the user asked for, so that a failure is theirs to mend."""
    try:
        with drafting(path) as stream:
            yield stream
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error
