"""Reference scores for a model: a baseline that knows the class, and the human ceiling."""

from dataclasses import dataclass

import pandas as pd

from emolab.evaluation.agreement import against_others, krippendorff_alpha
from emolab.evaluation.dataset import Subset
from emolab.evaluation.learner import Predictor
from emolab.evaluation.result import Evaluation


class ClassMeans:
    """Predicts each rating as its mean over the training rows of the utterance's true class."""

    def __call__(self, predictor: Predictor, train: Subset, test: Subset) -> pd.DataFrame:
        ratings = train.table[list(predictor.task.columns)]
        means = ratings.groupby(train.table["label"]).mean()
        return means.reindex(test.table["label"]).fillna(ratings.mean())

    def tables(self, by_fold: list[pd.DataFrame], run: Evaluation) -> dict[str, pd.DataFrame]:
        scores, primary = run.with_outputs(by_fold).scores, run.task.primary
        by_target = {target: scores.get(f"{primary}/{target}") for target in run.task.columns}
        table = pd.DataFrame({f"class_mean_{primary}": by_target})
        return {"by_target": table.rename_axis("target")}


@dataclass(frozen=True, eq=False)
class HumanCeiling:
    """Scores each rater against the other raters' consensus, and the model against the same."""

    judgements: pd.DataFrame

    def __call__(self, predictor: Predictor, train: Subset, test: Subset) -> None:
        return None

    def tables(self, by_fold: list[None], run: Evaluation) -> dict[str, pd.DataFrame]:
        rows = {}
        for target in (name for name in run.task.columns if name in self.judgements):
            ceilings = [_score_raters(part, target, run) for part in self._split_by_corpus(run)]
            if ceilings := [ceiling for ceiling in ceilings if ceiling]:
                table = pd.DataFrame(ceilings)
                rows[target] = table.mean().to_dict() | {"judgements": table["judgements"].sum()}
        table = pd.DataFrame.from_dict(rows, "index").rename_axis("target")
        return {"ceiling": table} if rows else {}

    def _split_by_corpus(self, run: Evaluation) -> list[pd.DataFrame]:
        """Split the annotations by held-out corpus, if the primary metric is a mean over those."""
        if not run.by_held_out_corpus:
            return [self.judgements]
        items, table = self.judgements["item"], run.data.table.drop_duplicates("item")
        # An utterance that was left out is not in the table, but its item starts with its corpus.
        corpora = items.map(table.set_index("item")["corpus"]).fillna(items.str.partition(":")[0])
        return [self.judgements[corpora == name] for name in run.predictions["corpus"].unique()]


def _score_raters(judgements: pd.DataFrame, target: str, run: Evaluation) -> dict[str, float]:
    """Return a row of the table `ceiling`, or nothing if no annotated utterance was tested.

    Tied and disputed utterances are not tested, which raises the raters' score. So the raters are
    also scored on all the utterances that they annotated.
    """
    task, predicted = run.task.by_target().get(target, run.task), run.task.columns[target]
    pairs = against_others(judgements, target)
    if target == "label":  # a class that was left out cannot be predicted
        pairs = pairs[pairs["reference"].isin(run.data.table["label"])]
    tested = pairs.merge(run.predictions[["item", predicted]], on="item")
    if tested.empty:
        return {}

    def score(rows: pd.DataFrame, answer_column: str) -> float:
        table = pd.DataFrame({target: rows["reference"], predicted: rows[answer_column]})
        return task.scores(table)[task.primary]

    return {
        "judgements": len(tested.drop_duplicates(["item", "rater"])),
        "alpha": krippendorff_alpha(judgements, target),
        "raters": score(tested, "given"),
        "model": score(tested, predicted),
        "raters_on_all": score(pairs, "given"),
    }
