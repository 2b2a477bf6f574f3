"""Probes that refit the learner on part of the training data: fewer speakers, or one corpus."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from emolab.errors import UserError
from emolab.evaluation.dataset import Dataset, Subset
from emolab.evaluation.learner import Learner, Predictor
from emolab.evaluation.loop import cross_validate
from emolab.evaluation.protocols import Fold, GivenFolds, GroupedFolds, Splitter
from emolab.evaluation.result import Evaluation

SPEAKER_COUNTS = (1, 2, 3, 5, 8, 12, 20, 30, 50, 100, 200, 500, 1000, 2000)


@dataclass(frozen=True)
class LearningCurve:
    """The score by the number of training speakers, which each fold adds in a random order."""

    learner: Learner
    seed: int

    def __call__(
        self, predictor: Predictor, train: Subset, test: Subset
    ) -> dict[int, pd.DataFrame]:
        rng = np.random.default_rng([self.seed, test.rows[0]])
        speakers = rng.permutation(np.unique(train.speakers))
        outputs = {len(speakers): predictor.predict(test)}
        for count in (count for count in SPEAKER_COUNTS if count < len(speakers)):
            fewer = train.take(np.isin(train.speakers, speakers[:count]))
            try:
                outputs[count] = self.learner.fit(fewer).predict(test)
            except UserError:  # a few speakers may have only one class
                continue
        return outputs

    def tables(self, by_fold: list[dict], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        full_counts = [max(outputs) for outputs in by_fold]
        counts = sorted(n for n in set.intersection(*map(set, by_fold)) if n < min(full_counts))
        runs = {n: evaluation.with_outputs([outputs[n] for outputs in by_fold]) for n in counts}
        runs[round(np.mean(full_counts))] = evaluation
        rows = [(run.score, *run.interval) for run in runs.values()]
        speakers = pd.Index(runs, name="speakers")
        columns = [evaluation.task.primary, "low", "high"]
        return {"learning_curve": pd.DataFrame(rows, speakers, columns)}


@dataclass(frozen=True)
class TransferMatrix:
    """Cross-corpus scores: train on each corpus alone, and test on the held-out corpus.

    The diagonal is the within-corpus score, from cross-validation on the held-out corpus.
    """

    learner: Learner

    def __call__(self, predictor: Predictor, train: Subset, test: Subset) -> dict[str, float]:
        scores = {}
        for name, positions in train.table.groupby("corpus").indices.items():
            fold = Fold("", train.rows[positions], test.rows)
            scores[str(name)] = self._score(test.dataset, GivenFolds([fold]))
        corpus = test.dataset.take(np.isin(test.dataset.table.index, test.rows))
        return scores | {test.table["corpus"].iloc[0]: self._score(corpus, GroupedFolds())}

    def _score(self, data: Dataset, splitter: Splitter) -> float:
        try:
            return cross_validate(self.learner, data, splitter).score
        except UserError:  # one corpus may have a single speaker or class, or lack a rating
            return np.nan

    def tables(self, by_fold: list[dict], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        tested = [result.fold.name for result in evaluation.results]
        matrix = pd.DataFrame(by_fold, tested).T.sort_index().sort_index(axis=1)
        matrix.loc["all others"] = evaluation.by("fold")[evaluation.task.primary]
        return {"matrix": matrix.rename_axis("trained \\ tested")}
