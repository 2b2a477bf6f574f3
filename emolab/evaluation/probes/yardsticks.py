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
        rows, primary = {}, run.task.primary
        for target, predicted in run.task.columns.items():
            if target not in self.judgements:
                continue
            task = run.task.parts().get(target, run.task)
            pairs = against_others(self.judgements, target).merge(
                run.predictions[["item", predicted]], on="item"
            )
            pairs = pairs.rename(columns={"reference": target})
            if target == "label":  # a class that was left out cannot be predicted
                pairs = pairs[pairs["label"].isin(run.data.table["label"])]
            if len(pairs):
                rows[target] = {
                    "judgements": len(pairs.drop_duplicates(["item", "rater"])),
                    "alpha": alpha(self.judgements, target),
                    "raters": task.scores(pairs.assign(**{predicted: pairs["given"]}))[primary],
                    "model": task.scores(pairs)[primary],
                }
        table = pd.DataFrame.from_dict(rows, "index").rename_axis("target")
        return {"ceiling": table} if rows else {}
