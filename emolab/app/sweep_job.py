"""One run of a sweep, in whichever process it is given to."""

import functools
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import emolab
from emolab.api.extracting import Features
from emolab.api.training import versions
from emolab.app.config import Config
from emolab.app.evaluation_run import evaluate_into
from emolab.app.record import opening
from emolab.app.redaction import redact
from emolab.app.setup import Setup, corpus_of, features_of
from emolab.app.tracking import PARENT, Store
from emolab.corpora.corpus import Corpus
from emolab.digest import code_digest, digest
from emolab.errors import UserError
from emolab.evaluation.memo import Memo
from emolab.parallel import Workers

# These settings change no result.
INCIDENTAL = ("jobs", "cluster", "resume", "report")


class Outcome(NamedTuple):
    run_id: str | None
    error: str | None = None
    reused: bool = False


def essence(config: Config) -> Config:
    return {key: value for key, value in config.items() if key not in INCIDENTAL}


def corpus_key(config: Config) -> str:
    protocol = config.get("protocol", {})
    return digest(config["dataset"], protocol if protocol.get("name") == "cross_corpus" else None)


@dataclass
class Corpora:
    """Each corpus is loaded once, and the latest feature table is kept for the next run."""

    loaded: dict[str, Corpus] = field(default_factory=dict)
    latest: dict[str, Features] = field(default_factory=dict)

    def corpus(self, config: Config) -> Corpus:
        if corpus_key(config) not in self.loaded:
            self.loaded[corpus_key(config)] = corpus_of(config)
        return self.loaded[corpus_key(config)]

    def features(self, config: Config) -> Features:
        key = digest(
            corpus_key(config), config["features"], config["group"], config["skip_bad_files"]
        )
        if key not in self.latest:
            self.latest = {key: features_of(config, self.corpus(config), quiet=True)}
        return self.latest[key]


@dataclass
class SweepJobs:
    """Calling it with a position runs that config, and never raises for the run's own failure."""

    configs: list[Config]
    tracking_uri: str
    parent: str
    #: The ids of the runs that an earlier start finished, by `job_key`.
    finished: dict[str, str]
    memo: Memo
    workers: Workers
    #: How many of the runs go on at a time.
    abreast: int
    corpora: Corpora = field(default_factory=Corpora)

    @functools.cached_property
    def store(self) -> Store:
        return Store(self.tracking_uri)

    def __call__(self, position: int) -> Outcome:
        try:
            return self._run(position)
        except UserError as error:
            return Outcome(None, redact(str(error)))
        except Exception:
            return Outcome(None, redact(traceback.format_exc()))

    def _run(self, position: int) -> Outcome:
        setup = Setup.of(self.configs[position], self.corpora.corpus(self.configs[position]))
        features = self.corpora.features(setup.config)
        key = job_key(setup, features)
        if key in self.finished:
            return Outcome(self.finished[key], reused=True)
        tags = {PARENT: self.parent, "sweep_job": key, "sweep_position": position}
        name, record = opening(setup, tags)
        with self.store.run(name, record) as run_id:
            # Runs that share a selection start at different folds, and so split its work.
            head_start = position % self.abreast / self.abreast
            evaluate_into(
                self.store,
                run_id,
                name,
                setup,
                features,
                self.workers,
                self.memo,
                head_start=head_start,
            )
        return Outcome(run_id)


def job_key(setup: Setup, features: Features) -> str:
    """Changes with anything that could change the result: settings, data or code."""
    foreign = [
        code_digest(step)
        for step in (*(step for _, step in setup.recipe.steps()), setup.protocol)
        if type(step).__module__.partition(".")[0] not in ("emolab", "sklearn", "imblearn")
    ]
    table = features.table.drop(columns="file").to_numpy().tolist()
    return digest(essence(setup.config), features.values.to_numpy(), table, foreign, _own_code())


@functools.cache
def _own_code() -> str:
    sources = sorted(Path(emolab.__file__).parent.rglob("*.py"))
    return digest([source.read_text("utf-8") for source in sources], versions())
