"""Where a search's trials are kept: an Optuna study for each.

A trial is stored only once it is scored, so a killed search leaves nothing half done.
"""

import contextlib
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import optuna
from optuna.storages import BaseStorage, InMemoryStorage
from optuna.trial import FrozenTrial, TrialState

from emolab.tuning.space import key_of


@dataclass(frozen=True)
class StoredTrials:
    study: optuna.Study
    lock: Callable[[], AbstractContextManager] = contextlib.nullcontext
    _seen: set[int] = field(default_factory=set)

    def trials(self) -> list[FrozenTrial]:
        """Those that are new since the last call."""
        new = [trial for trial in _scored(self.study) if trial.number not in self._seen]
        self._seen.update(trial.number for trial in new)
        return new

    def add(self, trial: FrozenTrial, most: float = math.inf) -> bool:
        """False if other workers have meanwhile stored the same settings, or `most` trials."""
        with self.lock():
            known = {key_of(other.params) for other in _scored(self.study)}
            if key_of(trial.params) in known or len(known) >= most:
                return False
            self.study.add_trial(trial)
        return True


@dataclass(frozen=True)
class StudyStorage:
    """The studies of one tuning. Their names are `family`, a digest, and that of the search."""

    storage: BaseStorage = field(default_factory=InMemoryStorage)
    family: str = "tune"
    #: Digests of the data and settings, and of those and the code.
    work: str = ""
    exact: str = ""
    #: Held while a study is opened or added to.
    lock: Callable[[], AbstractContextManager] = contextlib.nullcontext

    def name(self, search: str = "") -> str:
        return "-".join(filter(None, [self.family, self.exact, search and f"without-{search}"]))

    def open(self, search: str, reproduces: Callable[[list[FrozenTrial]], bool]) -> StoredTrials:
        """A new study takes over the trials of one that other code made, if they still hold."""
        work = f"{self.work} {search}"
        with self.lock():
            study = optuna.create_study(
                storage=self.storage,
                study_name=self.name(search),
                direction="maximize",
                load_if_exists=True,
            )
            is_new = "work" not in study.user_attrs
            study.set_user_attr("work", work)
        stored = StoredTrials(study, self.lock)
        for earlier in reversed(self.storage.get_all_studies()) if is_new else ():
            # 0.1.0 did not say what its studies worked on, and had one search.
            alike = earlier.user_attrs.get("work", "" if search else work) == work
            if alike and earlier.study_name.startswith(f"{self.family}-"):
                trials = _scored(
                    optuna.load_study(study_name=earlier.study_name, storage=self.storage)
                )
                if reproduces(trials):
                    list(map(stored.add, trials))
                    break
        return stored


def _scored(study: optuna.Study) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.PRUNED))
