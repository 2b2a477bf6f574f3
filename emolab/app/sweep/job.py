"""One run of a sweep, in whichever process it is given to."""

import functools
import traceback
from dataclasses import dataclass, field
from typing import NamedTuple

from emolab.app.config.composition import Config
from emolab.app.config.corpora import Corpora
from emolab.app.config.setup import Setup
from emolab.app.failures import short_message
from emolab.app.plugins import plugin_sources
from emolab.app.redaction import redact
from emolab.app.tracking.record import of_evaluation, opening
from emolab.app.tracking.sameness import exact_key, work_key
from emolab.app.tracking.store import PARENT, Store
from emolab.evaluation.memo import Memo
from emolab.parallel import Workers


class Outcome(NamedTuple):
    run_id: str | None
    error: str | None = None
    reused: bool = False


@dataclass
class SweepJobs:
    """Calling it with a position runs that config, and never raises for the run's own failure."""

    configs: list[Config]
    #: What tells each config from the others.
    labels: list[str]
    tracking_uri: str
    parent: str
    #: The ids of the runs that an earlier start finished, by `exact_key`.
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
        except Exception as error:
            return Outcome(None, short_message(error) or redact(traceback.format_exc()))

    def _run(self, position: int) -> Outcome:
        setup = Setup.of(self.configs[position], self.corpora.corpus(self.configs[position]))
        features = self.corpora.features(setup.config)
        work = work_key(setup.config, setup.design, features, setup.config["tuned_on"])
        key = exact_key(work, features, setup.config)
        if key in self.finished:
            return Outcome(self.finished[key], reused=True)
        tags = {PARENT: self.parent, "sweep_job": key, "sweep_position": position}
        tags["sweep_point"] = self.labels[position]
        name, record = opening(setup.config, setup.corpus, tags)
        record.files |= plugin_sources(setup.config)
        with self.store.run(name, record) as run_id:
            # Runs that share a selection start at different folds, and so split its work.
            head_start = position % self.abreast / self.abreast
            data = setup.design.altered(features, self.workers)
            evaluation = setup.design.run(data, self.workers, memo=self.memo, head_start=head_start)
            self.store.log(run_id, of_evaluation(name, setup.config, evaluation))
        return Outcome(run_id)
