"""Finished runs, read back from the store."""

import tempfile

import pandas as pd
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from emolab.app.tracking import PARENT, Store
from emolab.corpora.guard import unguard
from emolab.errors import UserError, unknown
from emolab.report import terminal
from emolab.report.stored_run import StoredRun


def stored(store: Store, run: Run, name: str | None = None) -> StoredRun:
    def table(artifact: str) -> pd.DataFrame:
        with tempfile.TemporaryDirectory() as folder:
            try:
                file = store.client.download_artifacts(run.info.run_id, artifact, folder)
            except (MlflowException, OSError) as error:
                raise UserError(f"The run {run.info.run_name} has no {artifact}.") from error
            cells = pd.read_csv(file, dtype=str, keep_default_na=False)
        return cells.map(unguard).rename(columns=unguard)

    data = run.data
    return StoredRun(name or run.info.run_name, data.params, data.metrics, data.tags, table)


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
        latest = {child.info.run_name: child for child in reversed(children)}
        in_grid_order = sorted(latest.values(), key=lambda r: int(r.data.tags["sweep_position"]))
        found |= {child.info.run_id: child for child in in_grid_order}
    taken = [run.info.run_name for run in found.values()]
    return [
        stored(store, run, name if taken.count(name) == 1 else f"{name} ({run_id[:8]})")
        for name, (run_id, run) in zip(taken, found.items(), strict=True)
    ]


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
