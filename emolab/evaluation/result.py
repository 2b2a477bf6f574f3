"""The result of an evaluation: the predictions table, and the results of the probes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from emolab.errors import unknown
from emolab.evaluation.dataset import Dataset
from emolab.evaluation.learner import Learner, Probe
from emolab.evaluation.predictions import predictions_table
from emolab.evaluation.protocols import Fold, speaker_independent
from emolab.evaluation.scoring import Scored

SPEAKER_DEPENDENT = (
    "Speaker-dependent: the same voices are trained and tested on, so the scores overstate the "
    "accuracy on new speakers."
)


class FoldResult(NamedTuple):
    fold: Fold
    outputs: pd.DataFrame
    notes: list[str]
    #: One for each probe.
    probe_results: list[Any]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation[Data: Dataset = Any](Scored):
    """The result of `evaluate`, `test` or `score`.

    Attributes
    ----------
    score : float
        The primary metric. By default, unweighted average recall (UAR), or CCC for ratings.
    scores : dict of str to float
        All metrics by key, such as `ua_recall`, `weighted_f1` or `ccc`.
    interval : tuple of float
        The 95% confidence interval of `score`, from a jackknife over the speakers.
    predictions : DataFrame
        A row per tested utterance, in the corpus's order.
    tables : dict of str to DataFrame
        The tables that a run logs, such as `by_class`, `errors`, `curve` and `conditions`.
    notes : list of str
        Warnings and facts that are needed to interpret the scores.
    speaker_independent : bool or None
        Whether no fold tests a speaker that it trains on; None if that is unknown.
    task, data : Task, Features
        The classes or ratings that were predicted, and the input data.
    results, probes : list
        Each fold's rows and outputs, and the probes that examined the fitted folds.
    learner : Learner or None
        The learner that was fitted in each fold. `explain` fits it again.
    remarks : list of str
        The notes that concern the configuration.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> evaluation = emolab.evaluate(features, selector="none", jobs=1)
    >>> evaluation.by("sex")["utterances"].to_dict()
    {'female': 60, 'male': 60}
    """

    data: Data
    results: list[FoldResult]
    probes: Sequence[Probe] = ()
    learner: Learner | None = None
    remarks: Sequence[str] = field(default=(), kw_only=True)

    @classmethod
    def of(cls, data: Data, results: list[FoldResult], probes: Sequence[Probe] = ()) -> Self:
        """Pool the outputs of the folds. `probes` are those whose results the folds hold."""
        folds, outputs = [result.fold for result in results], [result.outputs for result in results]
        predictions = predictions_table(data.task, data.table, folds, outputs)
        return cls(data.task, predictions, data, results, probes)

    def __repr__(self) -> str:
        score, low, high = map(self.task.format_score, (self.score, *self.interval))
        return f"<Evaluation: {self.task.title} {score} ({low} to {high})>"

    def with_outputs(self, outputs: Sequence[pd.DataFrame]) -> Evaluation:
        """The same folds with other outputs, one table for each of `results`."""
        pairs = zip(self.results, outputs, strict=True)
        return self.of(self.data, [FoldResult(old.fold, new, [], []) for old, new in pairs])

    def by(self, column: str) -> pd.DataFrame:
        """The scores for each value of a column.

        Parameters
        ----------
        column : str
            `fold`, `speaker`, `sex` or any column of the corpus.

        Returns
        -------
        DataFrame
            A row per value: its `utterances` and scores.
        """
        if column not in self.predictions:
            raise unknown("column", column, self.predictions.columns)
        return self.breakdown(self.predictions[column])

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {self.task.part_table: self.by_part, **self.task.tables(self.predictions)}
        for column in ("fold", "speaker", "sex", "corpus"):
            if column in self.predictions and self.predictions[column].any():
                tables[f"by_{column}"] = self.by(column)
        if "repeat" in self.predictions:
            tables["by_repeat"] = self.by_repeat
        if parts := self.task.by_target():
            intervals = {
                name: Scored(part, self.predictions).interval for name, part in parts.items()
            }
            bounds = pd.DataFrame.from_dict(intervals, "index", columns=["low", "high"])
            tables[self.task.part_table] = tables[self.task.part_table].join(bounds)
        for number, probe in enumerate(self.probes):
            probe_results = [result.probe_results[number] for result in self.results]
            for name, table in probe.tables(probe_results, self).items():
                tables[name] = tables[name].join(table) if name in tables else table
        return tables

    @property
    def confusion(self) -> pd.DataFrame:
        """The confusion matrix: counts by true class (rows) and prediction, summed over repeats."""
        return self.tables["confusion"]

    @property
    def selected(self) -> pd.Series:
        """The number of folds that selected each feature, sorted; empty without a selector."""
        return self._column("selected_features", "folds")

    @property
    def curve(self) -> pd.Series:
        """The score by number of selected features; empty unless the selector ranks subsets."""
        return self._column("curve", self.task.primary)

    @cached_property
    def speaker_independent(self) -> bool | None:
        return speaker_independent([result.fold for result in self.results], self.data.speaker_ids)

    @property
    def tags(self) -> dict[str, bool | None]:
        """Facts that limit the meaning of the score. None means unknown."""
        return {
            "synthetic": self.data.corpus.synthetic,
            "speaker_independent": self.speaker_independent,
            "speaker_normalized": False,
            "adapted": False,
            **(self.learner.tags() if self.learner else {}),
        }

    @property
    def folds(self) -> pd.DataFrame:
        """For each utterance, the fold that (first) tests it and how many folds train on it."""
        table = self.data.table
        trained = np.zeros(len(table), dtype=int)
        for result in self.results:
            trained[result.fold.train] += 1
        tested = self.predictions["fold"][~self.predictions.index.duplicated()]
        return table[["file", "start", "end", "speaker", "label"]].assign(
            fold=tested.reindex(table.index, fill_value="train"), trained_in=trained
        )

    @property
    def notes(self) -> list[str]:
        speakers = self.data.table["speaker"]
        aliases = (speakers + " = " + self.data.speaker_ids)[
            speakers != self.data.speaker_ids
        ].unique()
        linked = f"Shared audio shows that the corpora share speakers: {', '.join(aliases[:10])}."
        return [
            *self.remarks,
            *([linked] if len(aliases) else []),
            *([SPEAKER_DEPENDENT] if self.speaker_independent is False else []),
            *dict.fromkeys(note for result in self.results for note in result.notes),
            *self.task.notes(self.data.table, [result.fold for result in self.results]),
        ]

    def _column(self, table: str, name: str) -> pd.Series:
        return (
            self.tables[table][name] if table in self.tables else pd.Series(name=name, dtype=float)
        )
