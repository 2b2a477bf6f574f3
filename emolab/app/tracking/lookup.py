"""Finished runs, read back from the store."""

import tempfile
from functools import partial

import pandas as pd
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from emolab.app.tracking.store import PARENT, Store
from emolab.corpora.formats.guard import unguard
from emolab.errors import UserError, unknown
from emolab.report import terminal
from emolab.report.stored_run import StoredRun


def stored(store: Store, runs: list[Run]) -> list[StoredRun]:
    """Runs that share a name are told apart by their place in their sweep, or by their id."""
    names = [run.info.run_name for run in runs]
    for detail in (lambda run: run.data.tags.get("sweep_point"), lambda run: run.info.run_id[:8]):
        names = [
            f"{name} ({detail(run)})" if names.count(name) > 1 and detail(run) else name
            for name, run in zip(names, runs, strict=True)
        ]
    return [
        StoredRun(
            name, run.data.params, run.data.metrics, run.data.tags, partial(_table, store, run)
        )
        for name, run in zip(names, runs, strict=True)
    ]


def _table(store: Store, run: Run, artifact: str) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        try:
            file = store.client.download_artifacts(run.info.run_id, artifact, folder)
        except (MlflowException, OSError) as error:
            raise UserError(f"The run {run.info.run_name} has no {artifact}.") from error
        cells = pd.read_csv(file, dtype=str, keep_default_na=False)
    return cells.map(unguard).rename(columns=unguard)


def lookup(store: Store, names: list[str]) -> list[StoredRun]:
    """By name, id or the start of an id. A sweep stands for its runs; a name, for its latest."""
    runs = store.find()
    found: dict[str, Run] = {}
    for name in names:
        run = _named(runs, name)
        if "ua_recall" in run.data.metrics:
            found[run.info.run_id] = run
            continue
        children = [r for r in runs if r.data.tags.get(PARENT) == run.info.run_id and _scored(r)]
        if not children:
            raise UserError(f"The run {name} is not an evaluation, and has no predictions.")
        latest = {int(child.data.tags["sweep_position"]): child for child in reversed(children)}
        found |= {latest[place].info.run_id: latest[place] for place in sorted(latest)}
    return stored(store, list(found.values()))


def _scored(run: Run) -> bool:
    return run.info.status == "FINISHED" and "ua_recall" in run.data.metrics


def _named(runs: list[Run], name: str) -> Run:
    matches = [run for run in runs if run.info.run_name == name]
    matches = matches or [run for run in runs if len(name) > 5 and run.info.run_id.startswith(name)]
    if not matches:
        raise unknown("run", name, {run.info.run_name for run in runs[:200]})
    # A sweep in which one run failed still has the others.
    usable = [run for run in matches if run.info.status == "FINISHED" or "sweep" in run.data.tags]
    if not usable:
        raise UserError(f"The run {name} did not finish: it is {matches[0].info.status}.")
    if len(usable) > 1:
        latest = usable[0].info.run_id
        terminal.remark([f"{len(usable)} runs are named {name}; taking the latest, {latest}."])
    return usable[0]
