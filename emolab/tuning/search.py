"""One search: the strong starts first, then TPE's proposals, each scored on the inner folds."""

import functools
import itertools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import optuna
import pandas as pd
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, PartialFixedSampler, RandomSampler, TPESampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from emolab._runtime.digests import digest
from emolab._runtime.progress import part, tracked, untracked
from emolab.errors import UserError
from emolab.evaluation.dataset import Dataset
from emolab.evaluation.fit_cache import FitCache
from emolab.evaluation.learner import Learner, checked_outputs
from emolab.evaluation.statistics.comparison import paired_gain
from emolab.evaluation.tasks.task import Task
from emolab.tuning.folds import InnerFold, Search
from emolab.tuning.space import Configuration, Params, Space, key_of
from emolab.tuning.studies import StudyStorage

# After this many consecutive draws without a new configuration, the space counts as exhausted.
MAX_FAILED_DRAWS = 30
# One fold is a small sample: after it, only a trial this much worse than the median is
# pruned. For an error, which is in the unit of the ratings, it is a fraction of the median.
FIRST_FOLD_MARGIN = 0.04

Announce = Callable[[Search, int, FrozenTrial | None], None]


class Outcome(NamedTuple):
    trials: list[FrozenTrial]
    winner: Params


@dataclass(frozen=True)
class Searcher:
    space: Space
    #: Returns the features and the learner of a configuration. The rows are always the same.
    build: Callable[[Configuration], tuple[Dataset, Learner]]
    trials: int
    seed: int
    fit_cache: FitCache
    study_storage: StudyStorage
    #: Called with each new trial and its number. On resuming, with the stored count and None.
    announce: Announce

    def run(self, search: Search, slot: int = 0) -> Outcome:
        """Add trials until there are enough. Parallel workers pass different `slot` numbers."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        is_error = self.space.task.metric.is_error
        direction = StudyDirection.MINIMIZE if is_error else StudyDirection.MAXIMIZE
        study = optuna.create_study(direction=direction)
        known: dict[str, FrozenTrial] = {}
        refused: dict[str, UserError] = {}
        stored = self.study_storage.open(
            search.name, functools.partial(self._reproduces, search), direction
        )
        failed_draws, params = 0, None
        while failed_draws < MAX_FAILED_DRAWS:
            for trial in stored.trials():
                if known.setdefault(key_of(trial.params), trial) is trial:
                    study.add_trial(trial)
            if known and params is None and not slot:
                self.announce(search, len(known), None)
            if len(known) >= self.trials:
                break
            starts = [
                start for start in self.space.starts if key_of(start) not in {*known, *refused}
            ]
            sampler = _sampler(
                [self.seed, len(known), failed_draws, slot], params or {}, failed_draws
            )
            params = starts[0] if starts else self._propose(study, sampler)
            failed_draws += 1
            if key_of(params) in {*known, *refused}:
                continue
            try:
                with part(len(known) / self.trials, (len(known) + 1) / self.trials):
                    trial = self._run_trial(search, params, [] if starts else list(known.values()))
            except UserError as error:
                refused[key_of(params)] = error
                continue
            if stored.add(trial, self.trials):
                self.announce(search, len(known), trial)
            failed_draws = 0
        if not known:
            raise next(iter(refused.values()))
        return Outcome(list(known.values()), self._choose_winner(search, known))

    def _propose(self, study: optuna.Study, sampler: BaseSampler) -> Params:
        study.sampler = sampler
        trial = study.ask()

        def draw(name: str, distribution: BaseDistribution) -> object:
            return trial._suggest(name, distribution)

        self.space.sample(draw)
        study.tell(trial, state=TrialState.FAIL)  # it is added again from storage once it is scored
        return trial.params

    def _run_trial(self, search: Search, params: Params, others: list[FrozenTrial]) -> FrozenTrial:
        """Score fold by fold, and prune once it is worse than the complete trials' median."""
        complete = [
            other.intermediate_values for other in others if other.state == TrialState.COMPLETE
        ]
        running = {}
        for step, score in enumerate(self._running_scores(search, params), 1):
            running[step] = score
            if complete and self._lags(score, [scores[step] for scores in complete], step):
                break
        return optuna.trial.create_trial(
            state=TrialState.COMPLETE if len(running) == len(search.folds) else TrialState.PRUNED,
            value=score,
            params=params,
            distributions=self.space.distributions_of(params),
            intermediate_values=running,
        )

    def _lags(self, score: float, others: list[float], step: int) -> bool:
        median, margin = float(np.median(others)), FIRST_FOLD_MARGIN if step == 1 else 0
        if self.space.task.metric.is_error:
            return score > median * (1 + margin)
        return score < median - margin

    def _running_scores(self, search: Search, params: Params) -> Iterator[float]:
        task, tables = self.space.task, self._predictions(search, params)
        for so_far in itertools.accumulate(tables, lambda a, b: pd.concat([a, b])):
            yield float(task.score(task.sums(so_far).sum(axis=0)))

    def _predictions(self, search: Search, params: Params) -> Iterator[pd.DataFrame]:
        data, learner = self.build(self.space.configuration(params))

        def outputs(fold: InnerFold) -> pd.DataFrame:
            predictor = learner.fit(data.subset(fold.train))
            return checked_outputs(predictor, data.subset(fold.predicted)).set_axis(fold.predicted)

        for fold in tracked(search.folds):
            key = digest(params, fold.train, fold.predicted)
            shared = self.fit_cache.get(key, functools.partial(outputs, fold))
            rows = data.table.iloc[fold.test]
            yield data.task.prediction_columns(rows, shared.loc[fold.test]).assign(
                speaker=rows["speaker"]
            )

    def _choose_winner(self, search: Search, known: dict[str, FrozenTrial]) -> Params:
        """The best trial is partly lucky, so it must beat the baseline by a standard error."""
        trials = list(known.values())
        best = trials[best_trial(trials, self.space.task)].params
        baseline = self.space.starts[0]
        if best == baseline or key_of(baseline) not in known:
            return best
        with untracked():
            best_table, baseline_table = (
                pd.concat(self._predictions(search, params)) for params in (best, baseline)
            )
        gain = paired_gain(best_table, baseline_table, self.space.task, test=False)
        return best if gain.difference > gain.error else baseline

    def _reproduces(self, search: Search, trials: list[FrozenTrial]) -> bool:
        """Whether trials from another version of the code still get the same scores here."""
        complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
        if not complete or any(
            self.space.distributions_of(t.params).keys() != t.params.keys() for t in trials
        ):
            return False
        for trial in (complete[0], complete[-1]):
            recomputed, stored = (
                self._running_scores(search, trial.params),
                trial.intermediate_values,
            )
            pairs = itertools.zip_longest(recomputed, stored.values(), fillvalue=np.nan)
            if not all(abs(a - b) < 1e-9 for a, b in pairs):
                return False
        return True


def best_trial(trials: list[FrozenTrial], task: Task) -> int:
    """The position of the complete trial with the best score."""
    complete = (n for n, trial in enumerate(trials) if trial.state == TrialState.COMPLETE)
    return max(complete, key=lambda n: task.metric.sign * (trials[n].value or 0))


def _sampler(entropy: list[int], last_drawn: Params, failed_draws: int) -> BaseSampler:
    """TPE, or after a repeated proposal a random change of it, which grows with each failure.

    The seed depends on the trial's number, not on the search. So a resumed study does not repeat
    its first draws, and all searches begin with the same draws and can share their fits.
    """
    rng = np.random.default_rng(entropy)
    seed = int(rng.integers(2**31))
    if not failed_draws:
        return TPESampler(seed=seed)
    unchanged = {
        name: value for name, value in last_drawn.items() if rng.random() < 0.75**failed_draws
    }
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        return PartialFixedSampler(unchanged, RandomSampler(seed))
