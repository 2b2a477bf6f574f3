"""A grid of evaluations under one parent run: features once, failures apart, and resumable."""

import dataclasses
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from emolab.app.config.overrides import key_of
from emolab.app.config.setup import workers_of
from emolab.app.redaction import redact
from emolab.app.sweep.job import Outcome, SweepJobs
from emolab.app.sweep.launching import launch, uses_launcher
from emolab.app.sweep.plan import Plan
from emolab.app.sweep.report import report_ranking, report_study
from emolab.app.tracking.logbook import Record
from emolab.app.tracking.lookup import stored
from emolab.app.tracking.store import PARENT, Store
from emolab.evaluation.memo import Memo
from emolab.locations import cache_folder
from emolab.parallel import Workers
from emolab.report import terminal


class _SomeFailed(Exception):
    """Ends the parent run as FAILED."""


def sweep(points: list[list[str]]) -> int:
    """Run each list of overrides, and return the exit status."""
    for_hydra = [word for word in points[0] if key_of(word).startswith("hydra")]
    launched = uses_launcher(for_hydra)
    plan = Plan.of([[word for word in point if word not in for_hydra] for point in points])
    labels, configs, store = list(plan.configs), list(plan.configs.values()), Store()
    earlier = store.find({"sweep": plan.key}) if configs[0]["resume"] else []
    resumed = earlier[0].info.run_id if earlier else None
    with (
        suppress(_SomeFailed),
        store.run(plan.name, Record(tags={"sweep": plan.key}), resume=resumed) as parent,
        store.closing_children(parent),
        _memo() as memo,
    ):
        plan.extract_once()
        finished = {
            run.data.tags["sweep_job"]: run.info.run_id
            for run in store.find({PARENT: parent})
            if run.info.status == "FINISHED"
        }
        workers = workers_of(configs[0])
        jobs = SweepJobs(configs, labels, store.uri, parent, finished, memo, workers, len(configs))
        outcomes = launch(for_hydra, jobs, len(configs)) if launched else _locally(jobs, plan)
        if runs := stored(store, [store.client.get_run(run) for run in _collect(outcomes, plan)]):
            store.log(parent, report_ranking(runs))
        if configs[0]["report"] and not plan.failures:
            store.log(parent, report_study(configs[0], runs))
        terminal.say(f"Logged under the run {plan.name}. {store.how_to_open}")
        if plan.failures:
            raise _SomeFailed(f"{len(plan.failures)} of {len(points)} runs failed")
    terminal.remark(f"Failed: {label}: {redact(why)}" for label, why in plan.failures.items())
    return 1 if plan.failures else 0


def _locally(jobs: SweepJobs, plan: Plan) -> Iterator[Outcome]:
    """Whole runs side by side, which parallelises their figures and logging too."""
    workers = jobs.workers
    abreast = 1 if workers.cluster else min(workers.count, len(jobs.configs))
    share = Workers(workers.count // abreast, workers.cluster)
    jobs = dataclasses.replace(jobs, workers=share, abreast=abreast, corpora=plan.corpora)
    return Workers(abreast).map(jobs, range(len(jobs.configs)))


def _collect(outcomes: Iterable[Outcome], plan: Plan) -> list[str]:
    """Announce each outcome as it comes; returns the runs' ids, and adds to the plan's failures."""
    run_ids = []
    for number, (label, outcome) in enumerate(zip(plan.configs, outcomes, strict=True), 1):
        state = "failed" if outcome.error else "reused" if outcome.reused else "done"
        terminal.remark([f"[{number}/{len(plan.configs)}] {state}: {label}"], style="")
        if outcome.run_id:
            run_ids.append(outcome.run_id)
        else:
            plan.failures[label] = str(outcome.error)
    return run_ids


@contextmanager
def _memo() -> Iterator[Memo]:
    """In the cache folder, which a cluster's nodes are likely to share."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix="sweep-", dir=cache_folder(), ignore_cleanup_errors=True
    ) as folder:
        yield Memo(Path(folder).resolve())
