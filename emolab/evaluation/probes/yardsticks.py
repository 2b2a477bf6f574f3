"""Scores to hold the model's against: that of knowing the class, and the raters' own."""

from dataclasses import dataclass

import pandas as pd

from emolab.evaluation.agreement import against_others, alpha
from emolab.evaluation.dataset import Part
from emolab.evaluation.fitted import Fitted
from emolab.evaluation.result import Evaluation


class ClassMeans:
    """Predicts each rating as its mean in the training rows of the utterance's true class."""

    def __call__(self, fitted: Fitted, train: Part, test: Part) -> pd.DataFrame:
        ratings = train.table[list(fitted.task.columns)]
        means = ratings.groupby(train.table["label"]).mean()
        return means.reindex(test.table["label"]).fillna(ratings.mean())

    def tables(self, found: list[pd.DataFrame], run: Evaluation) -> dict[str, pd.DataFrame]:
        scores, primary = run.with_outputs(found).scores, run.task.primary
        each = {target: scores.get(f"{primary}/{target}") for target in run.task.columns}
        return {"by_target": pd.DataFrame({f"class_mean_{primary}": each}).rename_axis("target")}


@dataclass(frozen=True, eq=False)
class HumanCeiling:
    """Each rater against the consensus of the others, and the model against that same consensus."""

    judgements: pd.DataFrame

    def __call__(self, fitted: Fitted, train: Part, test: Part) -> None:
        return None

    def tables(self, found: list[None], run: Evaluation) -> dict[str, pd.DataFrame]:
        judged = (target for target in run.task.columns if target in self.judgements)
        rows = {target: row for target in judged if (row := self._ceiling(target, run))}
        table = pd.DataFrame.from_dict(rows, "index").rename_axis("target")
        return {"ceiling": table} if rows else {}

    def _ceiling(self, target: str, run: Evaluation) -> dict[str, float]:
        """Tied and disputed utterances are not tested, which flatters the raters. So they are
        also scored on all that they judged."""
        task, predicted = run.task.parts().get(target, run.task), run.task.columns[target]
        pairs = against_others(self.judgements, target)
        if target == "label":  # a class that was left out cannot be predicted
            pairs = pairs[pairs["reference"].isin(run.data.table["label"])]
        tested = pairs.merge(run.predictions[["item", predicted]], on="item")
        if tested.empty:
            return {}

        def score(rows: pd.DataFrame, answers: str) -> float:
            table = pd.DataFrame({target: rows["reference"], predicted: rows[answers]})
            return task.scores(table)[task.primary]

        return {
            "judgements": len(tested.drop_duplicates(["item", "rater"])),
            "alpha": alpha(self.judgements, target),
            "raters": score(tested, "given"),
            "model": score(tested, predicted),
            "raters_on_all": score(pairs, "given"),
        }
