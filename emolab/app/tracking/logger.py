"""The interface through which runs are logged. It does not import MLflow."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from emolab._runtime.interrupts import interrupted
from emolab.app.messages import redact
from emolab.app.tracking.database import database_url

if TYPE_CHECKING:
    import pandas as pd

#: The default primary metrics of classes and of ratings. Every scored run logs one of them.
DEFAULT_METRICS = ("ua_recall", "ccc")
#: The tag that the UI shows as the description of a run or an experiment, in Markdown.
DESCRIPTION = "mlflow.note.content"


@dataclass
class Record:
    """Data to add to a run. A metric is a number, or a mapping from steps to numbers."""

    params: dict[str, object] = field(default_factory=dict)
    tags: dict[str, object] = field(default_factory=dict)
    metrics: dict[str, float | dict[int, float]] = field(default_factory=dict)
    files: dict[str, bytes | pd.DataFrame] = field(default_factory=dict)
    #: The name of the data, and a digest of it.
    dataset: tuple[str, str] | None = None


def tracking_uri() -> str:
    return database_url(os.environ.get("MLFLOW_TRACKING_URI") or Path("mlflow.db"))


class RunLogger(ABC):
    uri: str

    @abstractmethod
    def begin(self, name: str, tags: dict[str, object], resume: str | None) -> str:
        """Create a run with its tags, or reopen the run `resume`, and return its id."""

    @abstractmethod
    def log(self, run_id: str, record: Record) -> None: ...

    @abstractmethod
    def end(self, run_id: str, status: str) -> None: ...

    @contextmanager
    def run(self, name: str, record: Record, *, resume: str | None = None) -> Iterator[str]:
        """Open a run and yield its id. It ends as FINISHED only if the block completes."""
        run_id = self.begin(name, record.tags, resume)
        try:
            self.log(run_id, replace(record, tags={}))
            yield run_id
            if interrupted():
                raise KeyboardInterrupt
        except BaseException as error:
            failed = isinstance(error, Exception) and not interrupted()
            self.end(run_id, "FAILED" if failed else "KILLED")
            if failed:
                self.log(run_id, Record(tags={"error": str(error) or type(error).__name__}))
            raise
        self.end(run_id, "FINISHED")

    @property
    def how_to_open(self) -> str:
        if self.uri.startswith("http"):
            return f"See it at {redact(self.uri)}"
        return "See it with: python -m emolab ui   (or: mlflow ui)"
