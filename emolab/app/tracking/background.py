"""The MLflow store in a separate process, so that MLflow and scikit-learn import in parallel.

Each import takes about a second, which is most of the time of a run with cached features.
"""

import functools
import importlib
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from emolab._runtime.forking import CAN_FORK, forked_pool
from emolab.app.tracking.database import database_file
from emolab.app.tracking.logger import Record, RunLogger, tracking_uri


@contextmanager
def background_store() -> Iterator[RunLogger]:
    if not CAN_FORK:
        yield _store(tracking_uri())
        return
    with forked_pool(1) as process:
        process.submit(_preload, tracking_uri())
        yield _ForwardingLogger(process, tracking_uri())


class _ForwardingLogger(RunLogger):
    def __init__(self, process: Executor, uri: str) -> None:
        self.process, self.uri = process, uri

    def begin(self, name: str, tags: dict[str, object], resume: str | None) -> str:
        return self.process.submit(_call, self.uri, "begin", name, tags, resume).result()

    def log(self, run_id: str, record: Record) -> None:
        self.process.submit(_call, self.uri, "log", run_id, record).result()

    def end(self, run_id: str, status: str) -> None:
        self.process.submit(_call, self.uri, "end", run_id, status).result()


def _preload(uri: str) -> None:
    """Import MLflow. Open only an existing database, so that a mistyped command creates none."""
    importlib.import_module("emolab.app.tracking.store")
    if (database := database_file(uri)) and database.exists():
        _store(uri)


def _call(uri: str, method: str, *arguments: object) -> Any:
    return getattr(_store(uri), method)(*arguments)


@functools.cache
def _store(uri: str) -> RunLogger:
    from emolab.app.tracking.store import Store

    return Store(uri)
