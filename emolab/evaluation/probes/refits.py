"""What the same learner scores when it is trained on less."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from emolab.errors import UserError
from emolab.evaluation.dataset import Part
from emolab.evaluation.fitted import Fitted, Learner
from emolab.evaluation.protocols import GroupedFolds
from emolab.evaluation.result import Evaluation
from emolab.evaluation.shared_audio import without_shared_audio

SPEAKER_COUNTS = (1, 2, 3, 5, 8, 12, 20, 30, 50, 100, 200, 500, 1000, 2000)


@dataclass(frozen=True)
class LearningCurve:
    """Each fold draws an order of its training speakers, and trains on the first few."""

    learner: Learner
    seed: int

    def __call__(self, fitted: Fitted, train: Part, test: Part) -> dict[int, pd.DataFrame]:
        rng = np.random.default_rng([self.seed, test.rows[0]])
        speakers = rng.permutation(np.unique(train.speakers))
        outputs = {len(speakers): fitted.predict(test)}
        for count in (count for count in SPEAKER_COUNTS if count < len(speakers)):
            fewer = train.whole.part(train.rows[np.isin(train.speakers, speakers[:count])])
            try:
                outputs[count] = self.learner.fit(fewer).predict(test)
            except UserError:  # so few speakers may show a single class
                continue
        return outputs

    def tables(self, found: list[dict], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        most = [max(own) for own in found]
        counts = sorted(n for n in set.intersection(*map(set, found)) if n < min(most))
        runs = {n: evaluation.with_outputs([own[n] for own in found]) for n in counts}
        runs[round(np.mean(most))] = evaluation
        rows = [(run.score, *run.interval) for run in runs.values()]
        speakers = pd.Index(runs, name="speakers")
        columns = [evaluation.task.primary, "low", "high"]
        return {"learning_curve": pd.DataFrame(rows, speakers, columns)}


@dataclass(frozen=True)
class TransferMatrix:
    """Each corpus alone trains for the held-out one, which is also tested on its own folds."""

    learner: Learner

    def __call__(self, fitted: Fitted, train: Part, test: Part) -> dict[str, pd.DataFrame]:
        alone = train.table.groupby("corpus").indices.items()
        outputs = {
            str(name): self.learner.fit(train.whole.part(train.rows[rows])).predict(test)
            for name, rows in alone
        }
        if len(set(test.speakers)) > 1:
            outputs[test.table["corpus"].iloc[0]] = self._within(test)
        return outputs

    def _within(self, corpus: Part) -> pd.DataFrame:
        table, part = corpus.table.reset_index(drop=True), corpus.whole.part
        identities = corpus.whole.identities[corpus.rows]
        outputs = [
            self.learner.fit(part(corpus.rows[fold.train]))
            .predict(part(corpus.rows[fold.test]))
            .set_axis(fold.test)
            for fold in without_shared_audio(GroupedFolds().split(table), table, identities)
        ]
        return pd.concat(outputs).sort_index()

    def tables(self, found: list[dict], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        scores = {
            done.fold.name: {
                name: Evaluation.of(evaluation.data, [done._replace(outputs=outputs)]).score
                for name, outputs in own.items()
            }
            for done, own in zip(evaluation.results, found, strict=True)
        }
        matrix = pd.DataFrame(scores).sort_index().sort_index(axis=1)
        matrix.loc["all others"] = evaluation.by("fold")[evaluation.task.primary]
        return {"matrix": matrix.rename_axis("trained \\ tested")}
