"""A grid of evaluations under one parent run: features once, failures apart, and resumable."""

import dataclasses
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from emolab.app.config.setup import workers_of
from emolab.app.redaction import redact
from emolab.app.sweep.job import Outcome, SweepJobs
from emolab.app.sweep.launching import Launcher, is_for_hydra
from emolab.app.sweep.plan import Plan
from emolab.app.sweep.report import report_ranking, report_study
from emolab.app.tracking.logbook import Record
from emolab.app.tracking.lookup import SHOWN, stored
from emolab.app.tracking.store import PARENT, Store
from emolab.evaluation.memo import Memo
from emolab.parallel import Workers
from emolab.progress import watched
from emolab.report import terminal


class _SomeFailed(Exception):
    """Ends the parent run as FAILED."""


def sweep(points: list[list[str]]) -> int:
    """Run each list of overrides, and return the exit status."""
    launcher = Launcher.named_in(points)
    plan = Plan.of([[word for word in point if not is_for_hydra(word)] for point in points])
    labels, configs, store = list(plan.configs), list(plan.configs.values()), Store()
    earlier = store.find({"sweep": plan.key}) if configs[0]["resume"] else []
    resumed = earlier[0].info.run_id if earlier else None
    started = {SHOWN: time.time_ns() // 1_000_000}
    with (
        suppress(_SomeFailed),
        store.run(plan.name, Record(tags={"sweep": plan.key, **started}), resume=resumed) as parent,
        store.closing_children(parent),
        Memo.temporary() as memo,
    ):
        plan.extract_once()
        finished = {
            run.data.tags["sweep_job"]: run.info.run_id
            for run in store.find({PARENT: parent})
            if run.info.status == "FINISHED"
        }
        workers = workers_of(configs[0])
        jobs = SweepJobs(configs, labels, store.uri, parent, finished, memo, workers, len(configs))
        outcomes = launcher.launch(jobs, len(configs)) if launcher else _locally(jobs, plan)
        shown = []
        with watched(f"Sweeping {len(configs)} runs"):
            for position, run_id in _collect(outcomes, plan):
                store.log(run_id, Record(tags={"sweep_position": position, **started}))
                shown.append(store.client.get_run(run_id))
        if runs := stored(store, shown):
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
    abreast = 1 if workers.cluster else min(workers.count, len(jobs.configs), plan.most_abreast)
    share = Workers(workers.count // abreast, workers.cluster)
    jobs = dataclasses.replace(jobs, workers=share, abreast=abreast, corpora=plan.corpora)
    return Workers(abreast).map(jobs, range(len(jobs.configs)))


def _collect(outcomes: Iterable[Outcome], plan: Plan) -> Iterator[tuple[int, str]]:
    """Announce each outcome as it comes; yields positions and runs' ids, and notes the failures."""
    for position, (label, outcome) in enumerate(zip(plan.configs, outcomes, strict=True)):
        state = "failed" if outcome.error else "reused" if outcome.reused else "done"
        terminal.remark([f"[{position + 1}/{len(plan.configs)}] {state}: {label}"], style="")
        if outcome.run_id:
            yield position, outcome.run_id
        else:
            plan.failures[label] = str(outcome.error)
