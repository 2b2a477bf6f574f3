"""SQLite files and their URLs, for MLflow's store and Optuna's."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock

from emolab.errors import UserError

_SQLITE = "sqlite:///"
_ESCAPES = str.maketrans({"%": "%25", "?": "%3F", "#": "%23"})


def database_url(given: str | Path) -> str:
    """The absolute URL of a file, or of a typed `sqlite:///` URI. Any other URI is kept."""
    file, options = (given, "") if isinstance(given, Path) else _parts(given)
    if not file:
        return str(given)
    return f"{_SQLITE}{file.resolve().as_posix().translate(_ESCAPES)}{options}"


def database_file(uri: str) -> Path | None:
    file = _parts(uri)[0]
    return file and file.resolve()


def _parts(uri: str) -> tuple[Path | None, str]:
    """The file and the `?options`. A folder that exists as typed, as from $PWD, is not decoded."""
    typed = Path(uri.removeprefix(_SQLITE))
    name, mark, options = typed.name.partition("?")
    if not uri.startswith(_SQLITE) or name == ":memory:":
        return None, ""
    folder = typed.parent if typed.parent.is_dir() else Path(unquote(str(typed.parent)))
    return folder.expanduser() / unquote(name), mark + options


@contextmanager
def opening(uri: str) -> Iterator[None]:
    """Hold this while connecting: processes that create the tables at once crash one another."""
    file = database_file(uri)
    if not file:
        yield
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock") if os.access(file.parent, os.W_OK) else nullcontext():
        # The libraries would retry a file that is no database for minutes.
        with explaining_damage(uri), closing(sqlite3.connect(file, timeout=60)) as connection:
            connection.execute("SELECT count(*) FROM sqlite_master")
        with explaining_damage(uri):
            yield


@contextmanager
def explaining_damage(uri: str) -> Iterator[None]:
    """SQLite's complaint about its file, from under the errors that libraries wrap around it."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause and type(cause) not in (sqlite3.DatabaseError, sqlite3.OperationalError):
            cause = cause.__cause__ or cause.__context__
        if not cause:
            raise
        if isinstance(cause, sqlite3.OperationalError):  # full, locked or read-only
            raise UserError(f"Cannot use {database_file(uri)}: {cause}.") from None
        raise UserError(
            f"{database_file(uri)} is damaged ({cause}). Put a copy back, or move it away to "
            "start a new one."
        ) from None
