"""The learner that takes its configuration from a search within its training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emolab._runtime.parallel import Workers
from emolab.evaluation.dataset import Dataset, Subset
from emolab.evaluation.learner import Learner, Predictor, Probe, checked_outputs
from emolab.evaluation.result import Evaluation
from emolab.evaluation.tasks.task import Task
from emolab.tuning.folds import Search
from emolab.tuning.search import Outcome, Searcher


@dataclass(frozen=True)
class TunedLearner(Learner):
    searcher: Searcher
    searches: Sequence[Search]
    outcomes: Mapping[str, Outcome]
    #: The tags that are true of any search's winner.
    winner_tags: Mapping[str, bool]

    @classmethod
    def from_searches(
        cls, searcher: Searcher, searches: Sequence[Search], workers: Workers, slots: int = 1
    ) -> TunedLearner:
        """Run all searches in parallel, each with `slots` trials at a time."""
        tasks = [(search, slot) for search in searches for slot in range(slots)]
        # Never on a cluster, because the searches share their fits through a folder.
        local = Workers(max(workers.count, slots), max_processes=workers.max_processes)
        done = local.map(lambda task: searcher.run(*task), tasks)
        outcomes = {search.name: outcome for (search, _), outcome in zip(tasks, done, strict=True)}
        if slots > 1:  # a slot may have missed the last trials of the others
            outcomes = {search.name: searcher.run(search, slots) for search in searches}
        winners = (searcher.space.configuration(outcome.winner) for outcome in outcomes.values())
        tags = [searcher.build(winner)[1].tags() for winner in winners]
        true_of_any = {key: True for found in tags for key, value in found.items() if value}
        return cls(searcher, searches, outcomes, true_of_any)

    def fit(self, train: Subset) -> TunedPredictor:
        candidates = (search for search in self.searches if np.isin(search.rows, train.rows).all())
        search = max(candidates, key=lambda search: len(search.rows))
        winner = self.outcomes[search.name].winner
        data, learner = self.searcher.build(self.searcher.space.configuration(winner))
        choices = {"search": search.name, **winner}
        return TunedPredictor(data.task, learner.fit(data.subset(train.rows)), data, choices)

    def probes(self) -> list[Probe]:
        return [Winners()]

    def tags(self) -> dict[str, bool]:
        return dict(self.winner_tags)


@dataclass(frozen=True, eq=False)
class TunedPredictor(Predictor):
    task: Task
    winner: Predictor
    #: The same rows, with the winner's features.
    data: Dataset
    choices: dict[str, object]

    def predict(self, rows: Subset) -> pd.DataFrame:
        return checked_outputs(self.winner, self.data.subset(rows.rows))

    @property
    def remarks(self) -> Sequence[str]:
        return self.winner.remarks


class Winners:
    """A probe that records what each fold's search chose."""

    def __call__(self, predictor: TunedPredictor, train: Subset, test: Subset) -> dict[str, object]:
        return predictor.choices

    def tables(self, found: list[dict], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        folds = pd.Index([done.fold.name for done in evaluation.results], name="fold")
        return {"winners": pd.DataFrame(found, folds)}
