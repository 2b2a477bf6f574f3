"""A grid of evaluations under one parent run: features once, failures apart, and resumable."""

import dataclasses
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from emolab import catalog
from emolab.api.extracting import make_groups
from emolab.app.config import Config, compose_config, hydra_context
from emolab.app.corpora import Corpora, corpus_key
from emolab.app.launching import launch, launcher_config
from emolab.app.logbook import Record
from emolab.app.naming import safe_key
from emolab.app.overrides import key_of
from emolab.app.redaction import redact
from emolab.app.reuse import essence
from emolab.app.setup import Setup, features_of, with_canonical_features, workers_of
from emolab.app.stored_runs import stored
from emolab.app.sweep_job import Outcome, SweepJobs
from emolab.app.tracking import PARENT, Store
from emolab.digest import digest
from emolab.errors import UserError
from emolab.evaluation.memo import Memo
from emolab.forking import CAN_FORK
from emolab.locations import cache_folder
from emolab.parallel import Workers
from emolab.report import terminal
from emolab.report.comparison import ranking
from emolab.report.stored_run import StoredRun
from emolab.report.tables import to_markdown


def sweep(points: list[list[str]]) -> int:
    for_hydra = [word for word in points[0] if key_of(word).startswith("hydra")]
    with hydra_context():
        launched = "BasicLauncher" not in launcher_config(for_hydra).hydra.launcher._target_
        own = [[word for word in point if word not in for_hydra] for point in points]
        composed = list(Workers(None if CAN_FORK else 1).map(_composed, own))
    labels, configs, corpora = _labels(points), [], Corpora()
    failures: dict[str, str] = {}
    runnable: list[str] = []
    for label, config in zip(labels, composed, strict=True):
        try:
            Setup.of(config, corpora.corpus(config))
        except UserError as error:
            failures[label] = str(error)
            continue
        if (unnamed := config | {"name": None}) not in configs:  # the name is the sweep's
            runnable.append(label)
            configs.append(unnamed)
    if not configs:
        raise UserError("\n".join(dict.fromkeys(failures.values())))

    store = Store()
    key = digest([essence(config) for config in composed])
    earlier = store.find({"sweep": key}) if configs[0]["resume"] else []
    name = str(composed[0]["name"] or _sweep_name(configs[0], points))
    resumed = earlier[0].info.run_id if earlier else None
    with (
        suppress(_SomeFailed),
        store.run(name, Record(tags={"sweep": key}), resume=resumed) as parent,
        store.closing_children(parent),
        _memo() as memo,
    ):
        _extract_once(configs, corpora)
        finished = {
            run.data.tags["sweep_job"]: run.info.run_id
            for run in store.find({PARENT: parent})
            if run.info.status == "FINISHED"
        }
        workers = workers_of(configs[0])
        jobs = SweepJobs(
            configs, runnable, store.uri, parent, finished, memo, workers, len(configs)
        )
        outcomes = launch(for_hydra, jobs, len(configs)) if launched else _locally(jobs, corpora)
        finished_runs = []
        for label, outcome in zip(runnable, _announced(runnable, outcomes), strict=True):
            if outcome.run_id:
                finished_runs.append(store.client.get_run(outcome.run_id))
            else:
                failures[label] = str(outcome.error)
        if runs := stored(store, finished_runs):
            _conclude(store, parent, configs[0], runs, complete=not failures)
        terminal.say(f"Logged under the run {name}. {store.how_to_open}")
        if failures:
            raise _SomeFailed(f"{len(failures)} of {len(composed)} runs failed")
    terminal.remark(f"Failed: {label}: {redact(reason)}" for label, reason in failures.items())
    return 1 if failures else 0


def _composed(overrides: list[str]) -> Config:
    return with_canonical_features(compose_config("run", overrides))


class _SomeFailed(Exception):
    """Ends the parent run as FAILED."""


def _locally(jobs: SweepJobs, corpora: Corpora) -> Iterator[Outcome]:
    """Whole runs side by side, which parallelises their figures and logging too."""
    workers = jobs.workers
    abreast = 1 if workers.cluster else min(workers.count, len(jobs.configs))
    share = Workers(workers.count // abreast, workers.cluster)
    jobs = dataclasses.replace(jobs, workers=share, abreast=abreast, corpora=corpora)
    return Workers(abreast).map(jobs, range(len(jobs.configs)))


def _extract_once(configs: list[Config], corpora: Corpora) -> None:
    """Fill the cache with all the groups that a corpus needs, in one pass over its audio."""
    for key in dict.fromkeys(map(corpus_key, configs)):
        own = [config for config in configs if corpus_key(config) == key]
        groups = [
            group for config in own for group in make_groups(config["features"], config["group"])
        ]
        distinct = {digest(group.definition()): group for group in groups}
        with suppress(UserError):  # each run reports it as its own failure
            features_of(own[0], corpora.corpus(own[0]), list(distinct.values()))


def _announced(labels: list[str], outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    for number, (label, outcome) in enumerate(zip(labels, outcomes, strict=True), 1):
        state = "failed" if outcome.error else "reused" if outcome.reused else "done"
        terminal.remark([f"[{number}/{len(labels)}] {state}: {label}"], style="")
        yield outcome


def _conclude(
    store: Store, parent: str, config: Config, runs: list[StoredRun], *, complete: bool
) -> None:
    table = ranking(runs)
    terminal.show(table, "Ranked by UA recall (%), within each set of test items")
    record = Record(files={"ranking.csv": table})
    if config["report"] and complete:
        study = catalog.build(config["report"], offered={"runs": runs})
        folder = Path("results", config.get("experiment", "study"), _subject(runs))
        folder.mkdir(parents=True, exist_ok=True)
        for title, part in study.tables.items():
            terminal.show(part, title)
        text = "\n".join(
            f"## {title}\n\n{to_markdown(part)}" for title, part in study.tables.items()
        )
        files = {"tables.md": f"{text}\n{study.caption}\n".encode(), **study.pictures}
        for name, content in files.items():
            (folder / name).write_bytes(content)
        terminal.say(f"{study.caption}\nWritten to {folder}: {', '.join(files)}")
        record.files |= files
    store.log(parent, record)


def _subject(runs: list[StoredRun]) -> str:
    """So that a study of another corpus does not overwrite this one's files."""
    names = "-".join(dict.fromkeys(run.params["dataset"] for run in runs))
    return f"{safe_key(names)}-{digest([run.tags['sweep_job'] for run in runs])[:6]}"


def _labels(points: list[list[str]]) -> list[str]:
    """What tells each point from the others."""
    shared = set.intersection(*map(set, points))
    return [redact(" ".join([w for w in point if w not in shared] or point)) for point in points]


def _sweep_name(config: Config, points: list[list[str]]) -> str:
    changing = {key_of(word) for point in points for word in point if word not in points[0]}
    varied = [key for key in map(key_of, points[0]) if key in changing]
    subject = config.get("experiment") or config["dataset"]["name"]
    return "/".join(["sweep", subject, *varied])


@contextmanager
def _memo() -> Iterator[Memo]:
    """In the cache folder, which a cluster's nodes are likely to share."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix="sweep-", dir=cache_folder(), ignore_cleanup_errors=True
    ) as folder:
        yield Memo(Path(folder).resolve())
