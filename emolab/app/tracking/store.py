"""The MLflow store, in which runs are created, logged, closed and searched."""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Experiment, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from emolab.app.messages import redact
from emolab.app.tracking.database import (
    database_file,
    database_url,
    explain_sqlite_errors,
    lock_database,
)
from emolab.app.tracking.logger import Record, RunLogger, tracking_uri
from emolab.app.tracking.saved_view import missing_tags
from emolab.corpora.formats.export import write_table
from emolab.errors import UserError

PARENT = "mlflow.parentRunId"
MAX_VALUE_LENGTH = 5000  # MLflow truncates parameters at 6,000 characters, and tags at 8,000
#: The column that holds an absolute artifact path, for each of MLflow's tables that has one.
LOCATIONS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def follow_moved_folder(database: Path) -> None:
    """Update the stored artifact paths if the database and its `mlruns` folder have moved."""
    here = database.parent / "mlruns"
    if not here.is_dir():
        return
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        roots = connection.execute("SELECT DISTINCT artifact_location FROM experiments").fetchall()
        for (old,) in roots:
            # MLflow's own locations end in the experiment's number, and are left alone.
            if old.startswith("file:") and old.endswith("/mlruns") and old != here.as_uri():
                for table, column in LOCATIONS.items():
                    connection.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE substr({column}, 1, length(:old)) = :old",
                        {"old": old, "new": here.as_uri()},
                    )


def keep_artifacts_beside(database: Path, experiment_id: str) -> None:
    """Store an experiment's artifacts locally. One created in the UI would expect a server."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        connection.execute(
            "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
            ((database.parent / "mlruns").as_uri(), experiment_id),
        )


class Store(RunLogger):
    """One experiment of the store that `MLFLOW_TRACKING_URI` names, or of ./mlflow.db."""

    def __init__(self, uri: str | None = None, *, reading: bool = False) -> None:
        self.uri = database_url(uri) if uri else tracking_uri()
        database = database_file(self.uri)
        if reading and database and not database.exists():
            raise UserError(f"There are no runs here: {database} does not exist.")
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or "emolab"
        with lock_database(self.uri):
            try:
                self.client = MlflowClient(self.uri)
                experiment = self.client.get_experiment_by_name(name)
                if not reading and not _is_active(experiment):
                    experiment = self._new_experiment(name, experiment)
            except Exception as error:  # MLflow passes on each driver's own errors
                raise UserError(f"Cannot open the MLflow store {self.uri}: {error}") from error
            if not _is_active(experiment):
                state = "has been deleted" if experiment else "does not exist"
                raise UserError(f"There are no runs here: the MLflow experiment {name} {state}.")
            self.experiment_id = experiment.experiment_id
            if database:
                follow_moved_folder(database)
            if not reading:
                self.offer_views()
                if database and experiment.artifact_location.startswith("mlflow-artifacts:"):
                    keep_artifacts_beside(database, self.experiment_id)

    @classmethod
    def existing(cls) -> Store:
        """Open the store for reading, without creating or restoring a database or an experiment."""
        return cls(reading=True)

    def _new_experiment(self, name: str, deleted: Experiment | None) -> Experiment:
        if deleted:
            # A deleted experiment blocks its name, and can be renamed only while it is restored.
            old = deleted.experiment_id
            with suppress(MlflowException):  # another job was quicker
                self.client.restore_experiment(old)
                try:
                    self.client.rename_experiment(old, f"{name} (deleted, {old})")
                finally:
                    self.client.delete_experiment(old)
        database = database_file(self.uri)
        artifacts = (database.parent / "mlruns").as_uri() if database else None
        try:
            self.client.create_experiment(name, artifacts)
        except MlflowException:
            if not _is_active(self.client.get_experiment_by_name(name)):
                raise
        return self.client.get_experiment_by_name(name)

    def offer_views(self) -> None:
        with suppress(MlflowException):  # a server may permit only the logging of runs
            tags = self.client.get_experiment(self.experiment_id).tags
            for key, value in missing_tags(self.experiment_id, tags).items():
                self.client.set_experiment_tag(self.experiment_id, key, value)

    @contextmanager
    def _connected(self) -> Iterator[MlflowClient]:
        """Report failures that any call can have: a damaged file, a full disk, a lost server."""
        try:
            with explain_sqlite_errors(self.uri):
                yield self.client
        except MlflowException as error:
            raise UserError(f"The MLflow store {self.uri} failed: {error}") from error

    def begin(self, name: str, tags: dict[str, object], resume: str | None) -> str:
        with self._connected() as client:
            if resume:
                client.update_run(resume, "RUNNING")
                self.log(resume, Record(tags=tags))
                return resume
            texts = {key: _text(value) for key, value in tags.items()}
            return client.create_run(self.experiment_id, tags=texts, run_name=name).info.run_id

    def end(self, run_id: str, status: str) -> None:
        with self._connected() as client:
            client.set_terminated(run_id, status)

    def log(self, run_id: str, record: Record) -> None:
        now = int(time.time() * 1000)
        metrics = [
            Metric(key, float(value), now, int(step))
            for key, values in record.metrics.items()
            for step, value in (values.items() if isinstance(values, dict) else [(0, values)])
        ]
        params = [Param(key, _text(value)) for key, value in record.params.items()]
        tags = [RunTag(key, _text(value)) for key, value in record.tags.items()]
        with self._connected() as client:
            client.log_batch(run_id, metrics, params, tags)
            if record.dataset:
                name, digest = record.dataset
                dataset = Dataset(_text(name)[:500], digest[:36], "code", '{"tags": {}}')
                client.log_inputs(run_id, [DatasetInput(dataset)])
        if record.files:
            with tempfile.TemporaryDirectory() as folder:
                for name, content in record.files.items():
                    if isinstance(content, bytes):
                        Path(folder, name).write_bytes(content)
                    else:
                        write_table(content, Path(folder, name))
                with self._connected() as client:
                    client.log_artifacts(run_id, folder)

    def find(self, tags: Mapping[str, str] | None = None) -> list[Run]:
        """The runs with these tags, newest first. Pass only ids and digests: nothing is escaped."""
        query = " and ".join(f"tags.`{key}` = '{value}'" for key, value in (tags or {}).items())
        with self._connected() as client:
            return all_runs(client, self.experiment_id, query)

    @contextmanager
    def closing_children(self, parent: str) -> Iterator[None]:
        """Close child runs that killed processes left open, before the block and if it fails."""
        self._end_children(parent)
        try:
            yield
        except BaseException:
            self._end_children(parent)
            raise

    def _end_children(self, parent: str) -> None:
        for run in self.find({PARENT: parent}):
            if run.info.status == "RUNNING":
                self.end(run.info.run_id, "KILLED")

    def adopt_children(self, earlier: Run, parent: str) -> None:
        """Move the children of an earlier start of the same work under `parent`."""
        for run in self.find({PARENT: earlier.info.run_id}):
            self.client.set_tag(run.info.run_id, PARENT, parent)
        if earlier.info.status == "RUNNING":
            self.end(earlier.info.run_id, "KILLED")


def all_runs(client: MlflowClient, experiment_id: str, query: str = "") -> list[Run]:
    page = client.search_runs([experiment_id], query)
    runs = list(page)
    while page.token:
        page = client.search_runs([experiment_id], query, page_token=page.token)
        runs += page
    return runs


def _is_active(experiment: Experiment | None) -> bool:
    return experiment is not None and experiment.lifecycle_stage == "active"


def _text(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return redact(text)[:MAX_VALUE_LENGTH]
