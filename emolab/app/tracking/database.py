"""SQLite files and their URLs, for MLflow's store and Optuna's studies."""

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
    """The absolute URL of a file or of a `sqlite:///` URI. Other URIs are returned unchanged."""
    file, options = (given, "") if isinstance(given, Path) else _split_uri(given)
    if not file:
        return str(given)
    return f"{_SQLITE}{file.resolve().as_posix().translate(_ESCAPES)}{options}"


def database_file(uri: str) -> Path | None:
    file = _split_uri(uri)[0]
    return file and file.resolve()


def _split_uri(uri: str) -> tuple[Path | None, str]:
    """Split off the `?options`. A folder that exists as written, as from $PWD, is not decoded."""
    path = Path(uri.removeprefix(_SQLITE))
    name, mark, options = path.name.partition("?")
    if not uri.startswith(_SQLITE) or name == ":memory:":
        return None, ""
    folder = path.parent if path.parent.is_dir() else Path(unquote(str(path.parent)))
    return folder.expanduser() / unquote(name), mark + options


@contextmanager
def lock_database(uri: str) -> Iterator[None]:
    """Hold this lock while connecting: processes crash if they create the tables together."""
    file = database_file(uri)
    if not file:
        yield
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock") if os.access(file.parent, os.W_OK) else nullcontext():
        # The libraries would retry for minutes if the file is not a database.
        with explain_sqlite_errors(uri), closing(sqlite3.connect(file, timeout=60)) as connection:
            connection.execute("SELECT count(*) FROM sqlite_master")
        with explain_sqlite_errors(uri):
            yield


@contextmanager
def explain_sqlite_errors(uri: str) -> Iterator[None]:
    """Find an SQLite error among the causes of an exception, and report it as a `UserError`."""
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
            f"{database_file(uri)} is damaged ({cause}). Restore a backup, or move the file "
            "away to start a new one."
        ) from None
