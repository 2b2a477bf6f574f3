"""Scores, confidence intervals and breakdowns from a predictions table, for any task."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from emolab.evaluation.tasks.task import Interval, Task, mean_where
from emolab.evaluation.uncertainty import resampling_unit


@dataclass(frozen=True, eq=False)
class Scored:
    """A predictions table with its task. Rows of the same utterance have the same index value.

    Scores are pooled over rows, but averaged over repeats and over held-out corpora.
    """

    task: Task
    predictions: pd.DataFrame

    @cached_property
    def scores(self) -> dict[str, float]:
        return self.by_repeat.mean().to_dict()

    @property
    def spread(self) -> float:
        """The standard deviation of the primary metric over the repeats; NaN for one repeat."""
        return float(self.by_repeat[self.task.primary].std())

    @property
    def score(self) -> float:
        """The primary metric."""
        return self.scores[self.task.primary]

    @cached_property
    def by_repeat(self) -> pd.DataFrame:
        scores = self._score_each_repeat(lambda rows: pd.DataFrame([self.task.scores(rows)]))
        return scores.droplevel(1).rename_axis("repeat").rename(lambda n: n + 1)

    @property
    def by_part(self) -> pd.DataFrame:
        """The row count and the scores of each class or target, averaged as `score` is."""
        scores = self._score_each_repeat(self.task.by_part).groupby(level=1).mean()
        first_repeat = self.task.by_part(self.predictions[~self.predictions.index.duplicated()])
        counts = first_repeat.iloc[:, :1]
        return counts.join(scores.drop(columns=counts.columns))

    @property
    def by_held_out_corpus(self) -> bool:
        """Whether each fold tests one whole corpus."""
        corpora = self.predictions.get("corpus")
        return corpora is not None and bool((corpora == self.predictions.get("fold")).all())

    @cached_property
    def strata(self) -> np.ndarray:
        """Each row's corpus, as a number, if each fold tests one corpus; otherwise 0."""
        if not self.by_held_out_corpus:
            return np.zeros(len(self.predictions), dtype=int)
        return pd.factorize(self.predictions["corpus"], sort=True)[0]

    @cached_property
    def units(self) -> np.ndarray:
        """Each row's resampling unit as a number: its speaker, or else its utterance."""
        by_speaker = resampling_unit(self.predictions) == "speaker"
        names = self.predictions["speaker"] if by_speaker else self.predictions.index
        return pd.factorize(names, sort=True)[0]

    def sums(self, units: np.ndarray, strata: np.ndarray) -> np.ndarray:
        """Sum the task's additive terms. Over all repeats, each utterance has the weight 1.

        Parameters
        ----------
        units, strata : array of int
            Each prediction's resampling unit and its stratum, numbered from 0.

        Returns
        -------
        array of shape (units, strata, parts, terms)
        """
        terms = self.task.sums(self.predictions) / (self._repeats.max() + 1)
        shape = (units.max() + 1, strata.max() + 1)
        indices = (units * shape[1] + strata, np.arange(len(terms)))
        cells = sparse.coo_array((np.ones(len(terms)), indices), (np.prod(shape), len(terms)))
        return (cells @ terms.reshape(len(terms), -1)).reshape(*shape, *terms.shape[1:])

    @cached_property
    def interval(self) -> Interval:
        """The 95% confidence interval of the primary metric, from a jackknife over speakers."""
        sums = self.sums(self.units, self.strata)
        counts = sums.sum(axis=0)[..., 0]
        left_out, rated = (
            primary_score(self.task, jackknife_sums(sums)),
            sums[..., 0].any(axis=(1, 2)),
        )
        return self.task.interval(self.score, left_out[rated], counts[counts > 0])

    def breakdown(self, values: pd.Series) -> pd.DataFrame:
        """Score each group of predictions separately.

        Parameters
        ----------
        values : Series
            Each prediction's group.

        Returns
        -------
        DataFrame
            A row per group: its `utterances` and scores.
        """
        groups, names = pd.factorize(values, sort=True, use_na_sentinel=False)
        sums = self.sums(groups, np.zeros_like(groups))[:, 0]
        utterances = pd.Series(self.predictions.index).groupby(groups).nunique().to_numpy()
        table = {"utterances": utterances, **self.task.summary(sums)}
        return pd.DataFrame(table, index=pd.Index(names, name=values.name))

    def _score_each_repeat(self, scores: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
        """Apply `scores` to each stratum and average. The index gains the repeat as first level."""
        cells = self.predictions.groupby([self._repeats, self.strata])
        return pd.concat({key: scores(rows) for key, rows in cells}).groupby(level=[0, 2]).mean()

    @cached_property
    def _repeats(self) -> np.ndarray:
        repeats = self.predictions.get("repeat", np.zeros(len(self.predictions)))
        return pd.factorize(np.asarray(repeats, dtype=float), sort=True)[0]


def primary_score(task: Task, sums: np.ndarray) -> np.ndarray:
    """(..., strata, parts, terms) -> (...): the mean over the strata that have rows."""
    return mean_where(task.score(sums), sums[..., 0].sum(axis=-1) > 1e-9)


def jackknife_sums(sums: np.ndarray) -> np.ndarray:
    """The totals with each unit left out in turn. A stratum with only that unit keeps its total."""
    total = sums.sum(axis=0)
    rest = total - sums
    return np.where((rest[..., 0].sum(axis=-1) > 1e-9)[..., None, None], rest, total)
