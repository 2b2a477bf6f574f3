"""An evaluation: one predictions table, and the summaries drawn from it and from the folds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from emolab.evaluation import metrics
from emolab.evaluation.loop import FoldResult
from emolab.evaluation.protocols import speaker_independent
from emolab.evaluation.uncertainty import Interval, ua_interval

FEW_ROWS = 5  # SMOTE's neighbours; also too few for any covariance


@dataclass(frozen=True)
class Evaluation:
    """The outcome of the fold loop on the corpus `table`."""

    table: pd.DataFrame
    feature_names: list[str]
    results: list[FoldResult]

    def __repr__(self) -> str:
        low, high = self.interval
        return f"<Evaluation: UA recall {self.scores['ua_recall']:.1%} ({low:.1%} to {high:.1%})>"

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row per tested utterance, in the corpus's order, with `p_<class>` for each class."""
        tested = np.concatenate([result.fold.test for result in self.results])
        known = [
            column for column in ("file", "start", "end", "speaker", "sex") if column in self.table
        ]
        predictions = self.table.iloc[tested][known].assign(
            fold=[result.fold.name for result in self.results for _ in result.fold.test],
            label=self.table["label"],
            predicted=np.concatenate([result.predicted for result in self.results]),
        )
        probabilities = pd.DataFrame(
            np.vstack([result.probabilities for result in self.results]),
            index=predictions.index,
            columns=[f"p_{label}" for label in sorted(set(self.table["label"]))],
        )
        return predictions.join(probabilities).sort_index()

    @cached_property
    def scores(self) -> dict[str, float]:
        return metrics.scores(self.predictions)

    @cached_property
    def interval(self) -> Interval:
        """The 95% interval of `ua_recall`, from resampling speakers."""
        return ua_interval(self.predictions)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        return metrics.confusion(self.predictions)

    @cached_property
    def speaker_independent(self) -> bool:
        return speaker_independent([result.fold for result in self.results], self.table)

    def by(self, column: str) -> pd.DataFrame:
        """Recall for each value of a column: `fold`, `speaker`, `sex` or any of the corpus's."""
        return metrics.breakdown(
            self.table.assign(**self.predictions).loc[self.predictions.index], column
        )

    @property
    def folds(self) -> pd.DataFrame:
        """For each utterance, the fold that tests it and how many folds train on it."""
        trained = np.concatenate([result.fold.train for result in self.results])
        return self.table[["file", "start", "end", "speaker", "label"]].assign(
            fold=self.predictions["fold"].reindex(self.table.index, fill_value="train"),
            trained_in=np.bincount(trained, minlength=len(self.table)),
        )

    @cached_property
    def curve(self) -> pd.Series:
        """UA recall on the test rows by subset size; empty unless the selector has sizes."""
        sizes = set.intersection(*(set(result.predicted_by_size) for result in self.results))
        labels = self.table["label"].to_numpy(dtype=str)
        truth = np.concatenate([labels[result.fold.test] for result in self.results])
        recalls = {
            size: metrics.ua_recall(
                truth, np.concatenate([result.predicted_by_size[size] for result in self.results])
            )
            for size in sorted(sizes)
        }
        return pd.Series(recalls, name="ua_recall", dtype=float).rename_axis("features")

    @cached_property
    def selected(self) -> pd.Series:
        """In how many folds each feature was chosen, most often first; empty without a selector."""
        chosen = [name for r in self.results if r.selected is not None for name in r.selected]
        counts = pd.Series(chosen, dtype=str, name="feature").value_counts().sort_index()
        return counts.rename("folds").sort_values(ascending=False, kind="stable")

    @property
    def selected_by_type(self) -> pd.Series:
        """The mean number of chosen features per type, such as `vogt.pitch`."""
        per_type = self.selected.groupby(feature_type).sum() / len(self.results)
        types = list(dict.fromkeys(map(feature_type, self.feature_names)))
        return per_type.reindex(types, fill_value=0.0).rename("selected").rename_axis("type")

    @property
    def intervals(self) -> pd.DataFrame:
        """The number of intervals of each feature in each fold; empty without discretization."""
        counts = {r.fold.name: r.intervals for r in self.results if r.intervals is not None}
        names = pd.Index(self.feature_names if counts else [], name="feature")
        return pd.DataFrame(counts, index=names).add_prefix("fold ")

    @property
    def settings(self) -> pd.DataFrame:
        """What the classifier chose for itself in each fold."""
        names = pd.Index([result.fold.name for result in self.results], name="fold")
        return pd.DataFrame([result.settings for result in self.results], index=names)

    @property
    def notes(self) -> list[str]:
        """What a reader of the scores should know."""
        notes = []
        if not self.speaker_independent:
            notes.append(
                "Speaker-dependent: the same voices are trained and tested on, so the scores "
                "overstate the accuracy on new speakers."
            )
        classes, numbers = np.unique(self.table["label"].to_numpy(dtype=str), return_inverse=True)
        if len(classes) > 2 and all(result.settings.get("stages") == 1 for result in self.results):
            notes.append(
                "The cascade has a single stage, as its dimensions do not divide these classes. "
                "Set classifier.dimensions, or use the usual names with dataset.mapping=common."
            )
        names = np.array([result.fold.name for result in self.results])
        trained, tested = (
            np.array([np.bincount(numbers[rows], minlength=len(classes)) for rows in side]).T
            for side in zip(*((r.fold.train, r.fold.test) for r in self.results), strict=True)
        )
        for label, train, test in zip(classes, trained, tested, strict=True):
            findings = {
                "is absent from the training rows, and cannot be predicted,": train == 0,
                f"has {FEW_ROWS} training rows or fewer": (train > 0) & (train <= FEW_ROWS),
                "is absent from the test rows": test == 0,
            }
            notes += [
                f"Class {label} {finding} in {_folds(names[where])}."
                for finding, where in findings.items()
                if where.any()
            ]
        return notes


def feature_type(name: str) -> str:
    """`vogt.pitch` for `vogt.pitch.raw.mean`; `int` for `int.dissonance`."""
    return ".".join(name.split(".")[:-1][:2]) or "other"


def _folds(names: np.ndarray) -> str:
    return f"{len(names)} folds" if len(names) > 3 else f"fold {', '.join(names)}"
