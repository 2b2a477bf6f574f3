"""Find finished runs in the store and read their artifacts."""

import io
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from emolab.app.tracking.logger import DEFAULT_METRICS
from emolab.app.tracking.store import PARENT, Store
from emolab.corpora.cells import unescape_formula
from emolab.errors import UserError, unknown
from emolab.report import terminal
from emolab.report.stored_run import StoredRun

#: The time of a sweep's latest start. The sweep has this tag, as do all the runs of that start.
SWEEP_STARTED = "sweep_started"


def as_stored_runs(store: Store, runs: list[Run]) -> list[StoredRun]:
    """Wrap runs for the reports. Equal names get the run's point in its sweep, or else its id."""
    names = [run.info.run_name for run in runs]
    for detail in (lambda run: run.data.tags.get("sweep_point"), lambda run: run.info.run_id[:8]):
        names = [
            f"{name} ({detail(run)})" if names.count(name) > 1 and detail(run) else name
            for name, run in zip(names, runs, strict=True)
        ]
    return [
        StoredRun(
            name, run.data.params, run.data.metrics, run.data.tags, partial(_read_table, store, run)
        )
        for name, run in zip(names, runs, strict=True)
    ]


def _read_table(store: Store, run: Run, name: str) -> pd.DataFrame:
    cells = pd.read_csv(
        io.BytesIO(read_artifact(store, run, name)), dtype=str, keep_default_na=False
    )
    return cells.map(unescape_formula).rename(columns=unescape_formula)


def read_artifact(store: Store, run: Run, name: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        try:
            return Path(store.client.download_artifacts(run.info.run_id, name, folder)).read_bytes()
        except (MlflowException, OSError) as error:
            raise UserError(f"The run {run.info.run_name} has no {name}.") from error


def config_text(store: Store, name: str) -> str:
    """The `config.yaml` of the run with this name or id. A failed run has one too."""
    return read_artifact(store, _matching_runs(store.find(), name)[0], "config.yaml").decode()


def lookup_runs(store: Store, names: list[str]) -> list[StoredRun]:
    """Find scored runs by name, id or prefix of an id.

    A name means the latest run with that name, and a sweep means all its runs.
    """
    runs = store.find()
    found: dict[str, Run] = {}
    for name in names:
        run = find_run(runs, name)
        is_sweep = "sweep" in run.data.tags
        if not (is_sweep or _is_scored(run)):
            raise UserError(f"The run {name} is not an evaluation, and has no predictions.")
        members = _latest_sweep_runs(runs, run) if is_sweep else [run]
        if not members:
            raise UserError(f"No run of the sweep {name} finished when it was last started.")
        if run.info.status != "FINISHED":
            terminal.remark([f"The sweep {name} is {run.info.status}: taking its finished runs."])
        found |= {member.info.run_id: member for member in members}
    return as_stored_runs(store, list(found.values()))


def _latest_sweep_runs(runs: list[Run], sweep: Run) -> list[Run]:
    """The runs of the sweep's latest start. Earlier starts may have used other data.

    Sweeps of 0.1.0 have no such tag, so the latest run at each position is taken.
    """
    expected_tags = (sweep.info.run_id, sweep.data.tags.get(SWEEP_STARTED))
    latest = {
        int(run.data.tags["sweep_position"]): run
        for run in reversed(runs)
        if (run.data.tags.get(PARENT), run.data.tags.get(SWEEP_STARTED)) == expected_tags
        and _is_scored(run)
    }
    return [latest[position] for position in sorted(latest)]


def _is_scored(run: Run) -> bool:
    return run.info.status == "FINISHED" and any(key in run.data.metrics for key in DEFAULT_METRICS)


def find_run(runs: list[Run], name: str) -> Run:
    """The latest run with this name. If it did not finish, an older one is not used instead."""
    latest, *older = _matching_runs(runs, name)
    # A sweep in which one run failed still has the others.
    if latest.info.status != "FINISHED" and "sweep" not in latest.data.tags:
        finished = [run.info.run_id for run in older if run.info.status == "FINISHED"]
        hint = f" An older one did; give its id to use it: {finished[0]}" if finished else ""
        raise UserError(f"The latest run {name} did not finish: it is {latest.info.status}.{hint}")
    if older:
        choice = f"taking the latest, {latest.info.run_id}"
        terminal.remark([f"{len(older) + 1} runs are named {name}; {choice}."])
    return latest


def _matching_runs(runs: list[Run], name: str) -> list[Run]:
    """The matches, newest first. A resumed sweep and its reused runs date from its latest start."""
    matches = [run for run in runs if run.info.run_name == name]
    matches = matches or [run for run in runs if len(name) > 5 and run.info.run_id.startswith(name)]
    if not matches:
        raise unknown("run", name, {run.info.run_name for run in runs[:200]})
    return sorted(
        matches, key=lambda r: -max(r.info.start_time, int(r.data.tags.get(SWEEP_STARTED, 0)))
    )
