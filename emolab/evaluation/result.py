"""An evaluation: one predictions table, and what the probes found in each fold."""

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
    #: By each probe.
    probe_results: list[Any]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation[Data: Dataset = Any](Scored):
    """The outcome of `evaluate` or `test`.

    Attributes
    ----------
    score : float
        The headline: UA recall for classes, CCC for ratings.
    scores : dict of str to float
        The headline, as `ua_recall` or `ccc`, and the task's other scores.
    interval : tuple of float
        The headline's 95% interval, from resampling speakers.
    predictions : DataFrame
        A row per tested utterance, in the corpus's order.
    tables : dict of str to DataFrame
        All that a run logs as CSV, such as `by_class`, `errors`, `curve` and `conditions`.
    notes : list of str
        What a reader of the scores should know.
    speaker_independent : bool or None
        Whether no fold tests a speaker that it trains on; None if `test` cannot tell.
    task, data : Task, Features
        What was predicted, and from what.
    results, probes : list
        Each fold's rows and outputs, and what was asked of each fitted fold.
    learner : Learner or None
        What each fold fitted, for questions that are asked later.
    remarks : list of str
        Those of the notes that are on how it was set up.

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
        """Pool the outputs of the folds, which hold the answers of `probes`."""
        folds, outputs = [done.fold for done in results], [done.outputs for done in results]
        predictions = predictions_table(data.task, data.table, folds, outputs)
        return cls(data.task, predictions, data, results, probes)

    def __repr__(self) -> str:
        score, low, high = map(self.task.format_score, (self.score, *self.interval))
        return f"<Evaluation: {self.task.title} {score} ({low} to {high})>"

    def with_outputs(self, outputs: Sequence[pd.DataFrame]) -> Evaluation:
        """The same folds with other outputs, one table for each of `results`."""
        pairs = zip(self.results, outputs, strict=True)
        return self.of(self.data, [FoldResult(done.fold, own, [], []) for done, own in pairs])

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
        for place, probe in enumerate(self.probes):
            found = [done.probe_results[place] for done in self.results]
            for name, table in probe.tables(found, self).items():
                tables[name] = tables[name].join(table) if name in tables else table
        return tables

    @property
    def confusion(self) -> pd.DataFrame:
        """Counts, with the true class down and the predicted class across. Repeats add up."""
        return self.tables["confusion"]

    @property
    def selected(self) -> pd.Series:
        """In how many folds each feature was chosen, most often first; empty without a selector."""
        return self._column("selected_features", "folds")

    @property
    def curve(self) -> pd.Series:
        """The score by subset size; empty unless the selector has sizes."""
        return self._column("curve", self.task.primary)

    @cached_property
    def speaker_independent(self) -> bool | None:
        return speaker_independent([done.fold for done in self.results], self.data.speaker_ids)

    @property
    def tags(self) -> dict[str, bool | None]:
        """Facts that limit what the score means. None is unknown."""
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
        for done in self.results:
            trained[done.fold.train] += 1
        tested = self.predictions["fold"][~self.predictions.index.duplicated()]
        return table[["file", "start", "end", "speaker", "label"]].assign(
            fold=tested.reindex(table.index, fill_value="train"), trained_in=trained
        )

    @property
    def notes(self) -> list[str]:
        speakers = self.data.table["speaker"]
        twins = (speakers + " = " + self.data.speaker_ids)[
            speakers != self.data.speaker_ids
        ].unique()
        linked = f"Shared audio shows that the corpora share speakers: {', '.join(twins[:10])}."
        return [
            *self.remarks,
            *([linked] if len(twins) else []),
            *([SPEAKER_DEPENDENT] if self.speaker_independent is False else []),
            *dict.fromkeys(note for done in self.results for note in done.notes),
            *self.task.notes(self.data.table, [done.fold for done in self.results]),
        ]

    def _column(self, table: str, name: str) -> pd.Series:
        return (
            self.tables[table][name] if table in self.tables else pd.Series(name=name, dtype=float)
        )
