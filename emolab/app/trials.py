"""The trials of a search. Their folds hold none of the held-out rows."""

import contextlib
import functools
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import optuna
from optuna.samplers import BaseSampler, PartialFixedSampler, RandomSampler, TPESampler
from optuna.trial import TrialState

from emolab.app.config.composition import Config
from emolab.app.config.corpora import Corpora
from emolab.app.config.setup import Setup
from emolab.app.search_space import suggest
from emolab.app.studies import open_study
from emolab.app.tracking.logbook import Record
from emolab.app.tracking.record import opening
from emolab.app.tracking.store import PARENT, Store
from emolab.errors import UserError
from emolab.evaluation.loop import run_fold
from emolab.evaluation.protocols import Fold
from emolab.evaluation.result import Evaluation
from emolab.parallel import Workers
from emolab.report import terminal
from emolab.report.tables import percent

COUNTED = (TrialState.COMPLETE, TrialState.PRUNED)
# After this many draws in a row that bring nothing new, the space counts as exhausted.
FRUITLESS_DRAWS = 30


@dataclass
class Trials:
    """Calling it with a number runs that many more trials."""

    base: Config
    fixed: set[str]
    study_name: str
    #: Over the search's rows, numbered as in the whole table.
    folds: list[Fold]
    tracking_uri: str
    parent: str
    workers: Workers
    corpora: Corpora

    def __call__(self, count: int) -> None:
        study, store = open_study(self.study_name, self.base["storage"]), Store(self.tracking_uri)
        fruitless, refusal = 0, None
        last_drawn: dict[str, Any] = {}
        while count and fruitless < FRUITLESS_DRAWS:
            trial = study.ask()
            study.sampler = _sampler([self.base["seed"], trial.number], last_drawn, fruitless)
            state, value = TrialState.FAIL, None
            try:
                config = suggest(trial, self.base, self.fixed)
                if all(trial.params != other.params for other in study.get_trials(False, COUNTED)):
                    state, value = self._run(trial, config, store)
            except UserError as error:
                refusal = error
                terminal.remark([f"Trial {trial.number} was refused: {error}"])
            finally:
                study.tell(trial, value, state)
            last_drawn = trial.params
            fruitless = 0 if state in COUNTED else fruitless + 1
            count -= state in COUNTED
        if refusal and not study.get_trials(False, COUNTED):
            raise refusal

    def _run(
        self, trial: optuna.Trial, config: Config, store: Store
    ) -> tuple[TrialState, float | None]:
        setup = Setup.of(config, self.corpora.corpus(config))
        features = self.corpora.features(setup.config)
        name, record = opening(setup, {PARENT: self.parent, "trial": trial.number})
        with store.run(f"trial{trial.number}/{name}", record) as run_id:
            results, running, pruned = [], {}, False
            run = functools.partial(run_fold, setup.design.recipe, features, ())
            with contextlib.closing(self.workers.map(run, self.folds)) as arriving:
                for step, result in enumerate(arriving, 1):
                    results.append(result)
                    running[step] = score = Evaluation.of(features, results).score
                    trial.report(score, step)
                    if pruned := step < len(self.folds) and trial.should_prune():
                        break
            outcome = Record(tags={"pruned": pruned}, metrics={"search_running_recall": running})
            outcome.metrics |= {} if pruned else {"search_score": score}
            store.log(run_id, outcome)
        verdict = f"pruned after {len(running)} folds" if pruned else percent(score)
        terminal.remark([f"Trial {trial.number}: {verdict}  {name}"], style="")
        return (TrialState.PRUNED, None) if pruned else (TrialState.COMPLETE, score)


def _sampler(entropy: list[int], last_drawn: dict[str, Any], fruitless: int) -> BaseSampler:
    """TPE; after it has proposed a repeat, a random step away from that, wider each time.

    There is a seed per trial, so that a resumed study goes on where one seed would start over.
    """
    rng = np.random.default_rng(entropy)
    seed = int(rng.integers(2**31))
    if not fruitless:
        return TPESampler(seed=seed)
    kept = {name: value for name, value in last_drawn.items() if rng.random() < 0.75**fruitless}
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        return PartialFixedSampler(kept, RandomSampler(seed))
