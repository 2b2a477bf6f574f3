"""The database of Optuna's studies."""

import functools

import optuna
from sqlalchemy.pool import NullPool

from emolab.app.tracking.database import database_file, database_url, opening
from emolab.errors import UserError, import_extra
from emolab.tuning.studies import StudyStorage


def open_storage(uri: str, family: str, work: str, exact: str) -> StudyStorage:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if uri.startswith("postgresql"):
        import_extra("psycopg", extra="postgres")
    uri = database_url(uri)
    # No pooled connections, since a forked worker must not inherit one.
    engine = {"poolclass": NullPool, "connect_args": {"timeout": 60} if database_file(uri) else {}}
    with opening(uri):
        try:
            storage = optuna.storages.RDBStorage(uri, engine_kwargs=engine)
        except Exception as error:  # each driver has its own errors
            raise UserError(f"Cannot open the study storage {uri}: {error}") from error
    return StudyStorage(storage, family, work, exact, functools.partial(opening, uri))
