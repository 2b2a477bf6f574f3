"""Run a sweep. Features are extracted once, runs fail independently, and a sweep can resume."""

import dataclasses
import functools
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from emolab._runtime.parallel import Workers
from emolab._runtime.progress import show_progress
from emolab.app.config.setup import CorpusCache, PreparedRun, make_workers
from emolab.app.messages import redact, short_message
from emolab.app.plugins import plugin_sources
from emolab.app.record import evaluation_record, initial_record
from emolab.app.run_keys import run_key, run_key_with_code
from emolab.app.sweep.launching import Launcher, is_for_hydra
from emolab.app.sweep.plan import SweepPlan
from emolab.app.sweep.report import report_ranking, report_study
from emolab.app.tracking.logger import Record
from emolab.app.tracking.lookup import SWEEP_STARTED, as_stored_runs
from emolab.app.tracking.store import PARENT, Store
from emolab.catalog import Config
from emolab.evaluation.fit_cache import FitCache
from emolab.report import terminal


class Outcome(NamedTuple):
    run_id: str | None
    error: str | None = None
    reused: bool = False


@dataclass
class SweepJobs:
    """Calling it with a position runs that config. A failure is returned, not raised."""

    configs: list[Config]
    #: The overrides that distinguish each config from the others.
    labels: list[str]
    tracking_uri: str
    parent: str
    #: The ids of the runs that an earlier start finished, by `exact_key`.
    finished: dict[str, str]
    fit_cache: FitCache
    workers: Workers
    #: The number of runs that execute at the same time.
    concurrent: int
    corpora: CorpusCache = field(default_factory=CorpusCache)

    @functools.cached_property
    def store(self) -> Store:
        return Store(self.tracking_uri)

    def __call__(self, position: int) -> Outcome:
        try:
            return self._run(position)
        except Exception as error:
            return Outcome(None, short_message(error) or redact(traceback.format_exc()))

    def _run(self, position: int) -> Outcome:
        setup = PreparedRun.of(self.configs[position], self.corpora.corpus(self.configs[position]))
        features = self.corpora.features(setup.config)
        work = run_key(setup.config, setup.plan, features, setup.config["tuned_on"])
        key = run_key_with_code(work, features, setup.config)
        if key in self.finished:
            return Outcome(self.finished[key], reused=True)
        tags = {PARENT: self.parent, "sweep_job": key, "sweep_position": position}
        tags["sweep_point"] = self.labels[position]
        name, record = initial_record(setup.config, setup.corpus, tags)
        record.files |= plugin_sources(setup.config)
        with self.store.run(name, record) as run_id:
            # Runs that share a feature selection start at different folds to divide its work.
            head_start = position % self.concurrent / self.concurrent
            evaluation = setup.plan.run(
                features, self.workers, fit_cache=self.fit_cache, head_start=head_start
            )
            self.store.log(run_id, evaluation_record(name, setup.config, evaluation))
        return Outcome(run_id)


class _SomeFailed(Exception):
    """Ends the parent run as FAILED."""


def sweep(points: list[list[str]]) -> int:
    """Run each list of overrides, and return the exit status."""
    launcher = Launcher.named_in(points)
    plan = SweepPlan.of([[word for word in point if not is_for_hydra(word)] for point in points])
    labels, configs, store = list(plan.configs), list(plan.configs.values()), Store()
    earlier = store.find({"sweep": plan.key}) if configs[0]["resume"] else []
    resumed = earlier[0].info.run_id if earlier else None
    started = {SWEEP_STARTED: time.time_ns() // 1_000_000}
    with (
        suppress(_SomeFailed),
        store.run(plan.name, Record(tags={"sweep": plan.key, **started}), resume=resumed) as parent,
        store.closing_children(parent),
        FitCache.temporary() as fit_cache,
    ):
        plan.extract_once()
        finished = {
            run.data.tags["sweep_job"]: run.info.run_id
            for run in store.find({PARENT: parent})
            if run.info.status == "FINISHED"
        }
        workers = make_workers(configs[0])
        jobs = SweepJobs(
            configs, labels, store.uri, parent, finished, fit_cache, workers, len(configs)
        )
        outcomes = launcher.launch(jobs, len(configs)) if launcher else _run_locally(jobs, plan)
        completed = []
        with show_progress(f"Sweeping {len(configs)} runs"):
            for position, run_id in _collect(outcomes, plan):
                store.log(run_id, Record(tags={"sweep_position": position, **started}))
                completed.append(store.client.get_run(run_id))
        if runs := as_stored_runs(store, completed):
            store.log(parent, report_ranking(runs))
        if configs[0]["report"] and not plan.failures:
            store.log(parent, report_study(configs[0], runs))
        terminal.say(f"Logged under the run {plan.name}. {store.how_to_open}")
        if plan.failures:
            raise _SomeFailed(f"{len(plan.failures)} of {len(points)} runs failed")
    terminal.remark(f"Failed: {label}: {redact(reason)}" for label, reason in plan.failures.items())
    return 1 if plan.failures else 0


def _run_locally(jobs: SweepJobs, plan: SweepPlan) -> Iterator[Outcome]:
    """Run whole configs in parallel, so that their figures and logging are parallel too."""
    workers = jobs.workers
    concurrent = (
        1 if workers.cluster else min(workers.count, len(jobs.configs), plan.max_concurrent)
    )
    per_run = Workers(workers.count // concurrent, workers.cluster)
    jobs = dataclasses.replace(jobs, workers=per_run, concurrent=concurrent, corpora=plan.corpora)
    return Workers(concurrent).map(jobs, range(len(jobs.configs)))


def _collect(outcomes: Iterable[Outcome], plan: SweepPlan) -> Iterator[tuple[int, str]]:
    """Print each outcome, record failures, and yield the position and id of each finished run."""
    for position, (label, outcome) in enumerate(zip(plan.configs, outcomes, strict=True)):
        state = "failed" if outcome.error else "reused" if outcome.reused else "done"
        terminal.remark([f"[{position + 1}/{len(plan.configs)}] {state}: {label}"], style="")
        if outcome.run_id:
            yield position, outcome.run_id
        else:
            plan.failures[label] = str(outcome.error)
