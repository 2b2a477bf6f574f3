"""The interface through which the fold loop and the statistics work with any task."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from emolab.errors import UserError, unknown
from emolab.evaluation.protocols import Fold


class Interval(NamedTuple):
    low: float
    high: float


class Metric(NamedTuple):
    """A mean over the parts of a task, which are its classes or its targets."""

    #: Its name in reports, and in the heading of a narrow column.
    title: str
    short_title: str
    #: The column of `Task.by_part` that is averaged.
    column: str
    #: Whether each part is weighted by its number of rows.
    weighted: bool = False
    #: An error is in the unit of the ratings, has no upper limit, and is better if it is lower.
    is_error: bool = False

    @property
    def sign(self) -> int:
        """The factor that makes a higher value the better one."""
        return -1 if self.is_error else 1

    @property
    def worsening(self) -> str:
        """What reports call a change for the worse."""
        return "rise" if self.is_error else "drop"


class Examples(NamedTuple):
    """The training data of one pipeline: row numbers, their targets and their weights."""

    rows: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None


class Task(ABC):
    """What is predicted, and how it is scored.

    Every metric is a mean over parts (classes or targets), and a function of sums over the
    rows. One jackknife and one paired test therefore work for every task and metric.
    """

    #: The ratings to predict; empty for classes.
    targets: tuple[str, ...] = ()
    #: The key of the primary metric.
    primary: str
    #: The metrics by key. The first is the primary one by default.
    metrics: ClassVar[Mapping[str, Metric]]
    #: The name under which the table of `by_part` is logged.
    part_table: ClassVar[str]
    #: Scores are multiplied by `scale` and printed with this number of decimals.
    scale: ClassVar[int] = 1
    decimals: ClassVar[int] = 3
    #: Pipeline steps whose default is different for this task.
    default_steps: ClassVar[tuple[tuple[str, str], ...]] = ()

    @property
    @abstractmethod
    def columns(self) -> dict[str, str]:
        """Maps each ground-truth column of a predictions table to its prediction column."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The classes or the targets, in the order of the columns of `truth` and `outputs`."""

    @property
    def metric(self) -> Metric:
        return self.metrics[self.primary]

    @property
    def title(self) -> str:
        return self.metric.title

    def with_metric(self, key: str | None) -> Self:
        """This task with another primary metric. None chooses the default."""
        if key is not None and key not in list(self.metrics):
            raise unknown(f"metric for {type(self).__name__.lower()}", key, self.metrics)
        task: Any = self  # the subclasses are dataclasses
        return dataclasses.replace(task, primary=key or next(iter(self.metrics)))

    def by_target(self) -> dict[str, Task]:
        """A separate task for each rating; empty for classes."""
        return {}

    @abstractmethod
    def check(self, table: pd.DataFrame) -> None:
        """Raise `UserError` if the corpus cannot give a valid result."""

    @abstractmethod
    def estimator_for(self, name: str, estimator: Any) -> Any:
        """Return `estimator`, or its counterpart for this task, as the pipeline step `name`.

        Raises `UserError` if there is none.
        """

    @abstractmethod
    def examples(self, table: pd.DataFrame, corpora: np.ndarray | None) -> dict[str, Examples]:
        """The training data for each target. If `corpora` is given, they get equal weight."""

    @abstractmethod
    def truth(self, table: pd.DataFrame) -> np.ndarray:
        """The ground truth: each class's share of the votes, or each rating (NaN if missing)."""

    @abstractmethod
    def outputs(self, values: np.ndarray) -> pd.DataFrame:
        """The table that a predictor returns, from values of shape (rows, names)."""

    @abstractmethod
    def estimator_outputs(self, estimators: Mapping[str, tuple[Any, np.ndarray]]) -> pd.DataFrame:
        """The same table, from a fitted estimator and its input for each target."""

    @abstractmethod
    def prediction_columns(self, table: pd.DataFrame, outputs: pd.DataFrame) -> pd.DataFrame:
        """The ground truth and the predictions, as columns of a predictions table."""

    @abstractmethod
    def sums(self, predictions: pd.DataFrame) -> np.ndarray:
        """Each row's additive terms, shape (rows, parts, terms). The first term is a count."""

    @abstractmethod
    def part_scores(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        """(..., parts, terms) -> (..., parts), by column. A part without rows scores anything."""

    @abstractmethod
    def scores(self, predictions: pd.DataFrame) -> dict[str, float]:
        """All metrics, by key."""

    @abstractmethod
    def by_part(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """For each part that has rows: the number of rows, and then its scores."""

    @abstractmethod
    def interval(self, score: float, left_out: np.ndarray, counts: np.ndarray) -> Interval:
        """The 95% confidence interval, from the jackknife scores and each part's row count."""

    @abstractmethod
    def tables(self, predictions: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Summary tables by name. `errors` lists the worst predictions first."""

    @abstractmethod
    def unchanged(self, before: pd.DataFrame, after: pd.DataFrame) -> float:
        """The fraction of predictions that agree between two tables of the same rows."""

    @classmethod
    def format_score(cls, score: float, *, signed: bool = False) -> str:
        # Round first, so that equal scores print equally whatever the order of summation.
        value = round(cls.scale * score, 9)
        return "" if pd.isna(score) else f"{value:{'+' * signed}z.{cls.decimals}f}"

    def score(self, sums: np.ndarray) -> np.ndarray:
        """(..., parts, terms) -> (...): the primary metric, over the parts that have rows."""
        scores, counts = self.part_scores(sums)[self.metric.column], sums[..., 0]
        if self.metric.weighted:
            return (scores * counts).sum(axis=-1) / np.maximum(counts.sum(axis=-1), 1e-9)
        return mean_where(scores, counts > 1e-9)

    def summary(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        """The metrics that a breakdown by group shows."""
        return {self.primary: self.score(sums)}

    def notes(self, table: pd.DataFrame, folds: Sequence[Fold]) -> list[str]:
        return []


def mean_where(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    return np.where(counted, values, 0).sum(axis=-1) / np.maximum(counted.sum(axis=-1), 1)


def balance_corpora(corpora: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rescale weights so that the corpora weigh the same in each group. Group totals are kept."""
    rows = pd.DataFrame({"corpus": corpora, "group": groups, "weight": weights})
    cell, group = rows.groupby(["group", "corpus"])["weight"], rows.groupby("group")
    share = group["weight"].transform("sum") / group["corpus"].transform("nunique")
    return (weights * share / cell.transform("sum")).to_numpy()


def check_outputs(values: np.ndarray, names: Sequence[str], content: str) -> np.ndarray:
    """Refuse another shape, and NaN, which would be scored as the first class or as no error."""
    values = np.asarray(values)
    values = values[:, None] if values.ndim == 1 and len(names) == 1 else values
    if values.shape[1:] != (len(names),) or values.dtype.kind not in "biuf":
        raise UserError(
            f"task.outputs takes numbers of shape (rows, {len(names)}), with a {content}, not of "
            f"shape {values.shape}."
        )
    if not np.isfinite(values).all():
        raise UserError(
            "The learner predicted values that are not finite. Check that it handles undefined "
            "(NaN) features."
        )
    return values
