"""The storage of trials, with one Optuna study per search.

A trial is stored only once it is scored, so a killed search leaves no unfinished trial.
"""

import contextlib
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import optuna
from optuna.storages import BaseStorage, InMemoryStorage
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from emolab.tuning.space import key_of


@dataclass(frozen=True)
class StoredTrials:
    study: optuna.Study
    lock: Callable[[], AbstractContextManager] = contextlib.nullcontext
    _seen: set[int] = field(default_factory=set)

    def trials(self) -> list[FrozenTrial]:
        """The trials that are new since the last call."""
        new = [trial for trial in _scored_trials(self.study) if trial.number not in self._seen]
        self._seen.update(trial.number for trial in new)
        return new

    def add(self, trial: FrozenTrial, limit: float = math.inf) -> bool:
        """Store a trial, unless other workers have stored the same settings or `limit` trials."""
        with self.lock():
            known = {key_of(other.params) for other in _scored_trials(self.study)}
            if key_of(trial.params) in known or len(known) >= limit:
                return False
            self.study.add_trial(trial)
        return True


@dataclass(frozen=True)
class StudyStorage:
    """The studies of one tuning. A study's name joins `family`, `exact` and the search's name."""

    storage: BaseStorage = field(default_factory=InMemoryStorage)
    family: str = "tune"
    #: A digest of the data and settings.
    work: str = ""
    #: A digest of the data, settings and code.
    exact: str = ""
    #: Held while a study is opened or added to.
    lock: Callable[[], AbstractContextManager] = contextlib.nullcontext

    def name(self, search: str = "") -> str:
        return "-".join(filter(None, [self.family, self.exact, search and f"without-{search}"]))

    def open(
        self,
        search: str,
        reproduces: Callable[[list[FrozenTrial]], bool],
        direction: StudyDirection,
    ) -> StoredTrials:
        """Open a study. A new one copies the trials of an earlier version if they reproduce."""
        work = f"{self.work} {search}"
        with self.lock():
            study = optuna.create_study(
                storage=self.storage,
                study_name=self.name(search),
                direction=direction,
                load_if_exists=True,
            )
            is_new = "work" not in study.user_attrs
            study.set_user_attr("work", work)
        stored = StoredTrials(study, self.lock)
        for earlier in reversed(self.storage.get_all_studies()) if is_new else ():
            # Studies of 0.1.0 have no "work" attribute, and are always the final search.
            same_work = earlier.user_attrs.get("work", "" if search else work) == work
            if same_work and earlier.study_name.startswith(f"{self.family}-"):
                trials = _scored_trials(
                    optuna.load_study(study_name=earlier.study_name, storage=self.storage)
                )
                if reproduces(trials):
                    list(map(stored.add, trials))
                    break
        return stored


def _scored_trials(study: optuna.Study) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.PRUNED))
