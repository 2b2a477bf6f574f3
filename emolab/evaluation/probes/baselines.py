"""Scores to hold the model's against: that of knowing the class, and the raters' own."""

from dataclasses import dataclass

import pandas as pd

from emolab.evaluation.agreement import against_others, alpha
from emolab.evaluation.dataset import Subset
from emolab.evaluation.learner import Predictor
from emolab.evaluation.result import Evaluation


class ClassMeans:
    """Predicts each rating as its mean in the training rows of the utterance's true class."""

    def __call__(self, predictor: Predictor, train: Subset, test: Subset) -> pd.DataFrame:
        ratings = train.table[list(predictor.task.columns)]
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

    def __call__(self, predictor: Predictor, train: Subset, test: Subset) -> None:
        return None

    def tables(self, found: list[None], run: Evaluation) -> dict[str, pd.DataFrame]:
        rows = {}
        for target in (name for name in run.task.columns if name in self.judgements):
            ceilings = [_ceiling(own, target, run) for own in self._by_stratum(run)]
            if ceilings := [ceiling for ceiling in ceilings if ceiling]:
                table = pd.DataFrame(ceilings)
                rows[target] = table.mean().to_dict() | {"judgements": table["judgements"].sum()}
        table = pd.DataFrame.from_dict(rows, "index").rename_axis("target")
        return {"ceiling": table} if rows else {}

    def _by_stratum(self, run: Evaluation) -> list[pd.DataFrame]:
        """The judgements of each held-out corpus, where the primary score averages over those."""
        if not run.by_held_out_corpus:
            return [self.judgements]
        items, table = self.judgements["item"], run.data.table.drop_duplicates("item")
        # An utterance that was left out is not in the table, but its item starts with its corpus.
        corpora = items.map(table.set_index("item")["corpus"]).fillna(items.str.partition(":")[0])
        return [self.judgements[corpora == name] for name in run.predictions["corpus"].unique()]


def _ceiling(judgements: pd.DataFrame, target: str, run: Evaluation) -> dict[str, float]:
    """Tied and disputed utterances are not tested, which flatters the raters. So they are also
    scored on all that they judged."""
    task, predicted = run.task.by_target().get(target, run.task), run.task.columns[target]
    pairs = against_others(judgements, target)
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
        "alpha": alpha(judgements, target),
        "raters": score(tested, "given"),
        "model": score(tested, predicted),
        "raters_on_all": score(pairs, "given"),
    }
