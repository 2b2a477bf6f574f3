"""The MLflow store: runs are opened, filled, closed and found again here."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from emolab.app.redaction import redact
from emolab.app.tracking.logbook import Logbook, Record, database_file, tracking_uri
from emolab.app.tracking.relocation import follow_moved_folder
from emolab.app.tracking.saved_view import view_tag
from emolab.corpora.formats.export import write_table
from emolab.errors import UserError

PARENT = "mlflow.parentRunId"
LONGEST_VALUE = 5000  # MLflow cuts parameters at 6,000 characters, and tags at 8,000


class Store(Logbook):
    """One experiment of the store that `MLFLOW_TRACKING_URI` names, or of ./mlflow.db."""

    def __init__(self, uri: str | None = None) -> None:
        self.uri = uri or tracking_uri()
        database = database_file(self.uri)
        if database:
            database.parent.mkdir(parents=True, exist_ok=True)
        # Processes that create the tables at the same time crash one another.
        with FileLock(f"{database}.lock") if database else nullcontext():
            try:
                self.client = MlflowClient(self.uri)
                self.experiment_id = self._experiment(database)
            except Exception as error:  # MLflow passes on each driver's own errors
                raise UserError(f"Cannot open the MLflow store {self.uri}: {error}") from error
            if database:
                follow_moved_folder(database)

    @classmethod
    def existing(cls) -> "Store":
        """For reading: a mistaken folder must not get a new, empty database."""
        database = database_file(tracking_uri())
        if database and not database.exists():
            raise UserError(f"There are no runs here: {database} does not exist.")
        return cls()

    def _experiment(self, database: Path | None) -> str:
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or "emolab"
        if not self.client.get_experiment_by_name(name):
            try:
                self.client.create_experiment(
                    name,
                    (database.parent / "mlruns").as_uri() if database else None,
                    # The UI otherwise opens its pages for language models, not the table of runs.
                    {"mlflow.experimentKind": "custom_model_development", **view_tag()},
                )
            except MlflowException:
                if not self.client.get_experiment_by_name(name):  # else another job was quicker
                    raise
        experiment = self.client.get_experiment_by_name(name)
        if experiment.lifecycle_stage != "active":
            self.client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id

    def begin(self, name: str, tags: dict[str, object], resume: str | None) -> str:
        if resume:
            self.client.update_run(resume, "RUNNING")
            return resume
        texts = {key: _text(value) for key, value in tags.items()}
        return self.client.create_run(self.experiment_id, tags=texts, run_name=name).info.run_id

    def end(self, run_id: str, status: str) -> None:
        self.client.set_terminated(run_id, status)

    def log(self, run_id: str, record: Record) -> None:
        now = int(time.time() * 1000)
        metrics = [
            Metric(key, float(value), now, int(step))
            for key, values in record.metrics.items()
            for step, value in (values.items() if isinstance(values, dict) else [(0, values)])
        ]
        params = [Param(key, _text(value)) for key, value in record.params.items()]
        tags = [RunTag(key, _text(value)) for key, value in record.tags.items()]
        self.client.log_batch(run_id, metrics, params, tags)
        if record.files:
            with tempfile.TemporaryDirectory() as folder:
                for name, content in record.files.items():
                    if isinstance(content, bytes):
                        Path(folder, name).write_bytes(content)
                    else:
                        write_table(content, Path(folder, name))
                self.client.log_artifacts(run_id, folder)

    def find(self, tags: Mapping[str, str] | None = None) -> list[Run]:
        """The experiment's runs, newest first. `tags` hold ids and digests, never user text."""
        query = " and ".join(f"tags.`{key}` = '{value}'" for key, value in (tags or {}).items())
        page = self.client.search_runs([self.experiment_id], query)
        runs = list(page)
        while page.token:
            page = self.client.search_runs([self.experiment_id], query, page_token=page.token)
            runs += page
        return runs

    @contextmanager
    def closing_children(self, parent: str) -> Iterator[None]:
        """Close the runs that killed processes leave open: earlier ones, and this block's."""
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


def _text(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return redact(text)[:LONGEST_VALUE]
