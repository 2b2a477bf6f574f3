"""What the loop, the intervals and the tests need to know of the thing that is predicted."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from emolab.errors import UserError
from emolab.evaluation.protocols import Fold


class Interval(NamedTuple):
    low: float
    high: float


class Examples(NamedTuple):
    """The rows of a table that train one pipeline, with what it should give for each."""

    rows: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None


class Task(ABC):
    """What is predicted, and how it is scored.

    The primary metric is a mean over parts (classes or targets), and a function of additive sums.
    So one jackknife and one paired test serve every task.
    """

    #: The ratings to predict; empty for classes.
    targets: tuple[str, ...] = ()
    #: The primary metric's key, and its name in print.
    primary: ClassVar[str]
    title: ClassVar[str]
    #: The name of `by_part`'s table.
    part_table: ClassVar[str]
    #: Scores are printed times this, with so many decimals.
    scale: ClassVar[int] = 1
    decimals: ClassVar[int] = 3
    #: The choices that take the place of the usual defaults.
    default_steps: ClassVar[tuple[tuple[str, str], ...]] = ()

    @property
    @abstractmethod
    def columns(self) -> dict[str, str]:
        """In a predictions table, the column of each truth and that of its prediction."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The classes or the targets, in the order of the columns of `truth` and `outputs`."""

    def by_target(self) -> dict[str, Task]:
        """A task for each rating, which is also scored by itself."""
        return {}

    @abstractmethod
    def check(self, table: pd.DataFrame) -> None:
        """Refuse a corpus that cannot give a sound result."""

    @abstractmethod
    def estimator_for(self, name: str, estimator: Any) -> Any:
        """The estimator that does this one's job for the task; refused if there is none."""

    @abstractmethod
    def examples(self, table: pd.DataFrame, corpora: np.ndarray | None) -> dict[str, Examples]:
        """A pipeline is fitted for each. The `corpora` of the rows, if given, weigh the same."""

    @abstractmethod
    def truth(self, table: pd.DataFrame) -> np.ndarray:
        """What a learner should give: each class's share of the votes, or each rating or NaN."""

    @abstractmethod
    def outputs(self, values: np.ndarray) -> pd.DataFrame:
        """A predictor's table, from probabilities or ratings of shape (rows, names)."""

    @abstractmethod
    def estimator_outputs(self, estimators: Mapping[str, tuple[Any, np.ndarray]]) -> pd.DataFrame:
        """The same from the estimator for each of `examples`, and the rows that reach it."""

    @abstractmethod
    def prediction_columns(self, table: pd.DataFrame, outputs: pd.DataFrame) -> pd.DataFrame:
        """The task's columns of a predictions table."""

    @abstractmethod
    def sums(self, predictions: pd.DataFrame) -> np.ndarray:
        """Each row's terms, shape (rows, parts, terms). The first term counts the row."""

    @abstractmethod
    def part_scores(self, sums: np.ndarray) -> np.ndarray:
        """(..., parts, terms) -> (..., parts); any value where a part has no rows."""

    @abstractmethod
    def scores(self, predictions: pd.DataFrame) -> dict[str, float]:
        """The primary metric first."""

    @abstractmethod
    def by_part(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """For each part that has rows: their number, and then its scores."""

    @abstractmethod
    def interval(self, score: float, left_out: np.ndarray, counts: np.ndarray) -> Interval:
        """The 95% interval, from the scores without each unit and the rows of each part."""

    @abstractmethod
    def tables(self, predictions: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Summaries by name, and `errors`: the rows to look at, worst first."""

    @abstractmethod
    def unchanged(self, before: pd.DataFrame, after: pd.DataFrame) -> float:
        """The share of predictions that two tables of the same rows have in common."""

    @classmethod
    def format_score(cls, score: float, *, signed: bool = False) -> str:
        # Rounded first, so that equal scores look equal however they were summed.
        value = round(cls.scale * score, 9)
        return "" if pd.isna(score) else f"{value:{'+' * signed}z.{cls.decimals}f}"

    def score(self, sums: np.ndarray) -> np.ndarray:
        """(..., parts, terms) -> (...): the mean over the parts that have rows."""
        return mean_where(self.part_scores(sums), sums[..., 0] > 1e-9)

    def summary(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        """The scores of a breakdown."""
        return {self.primary: self.score(sums)}

    def notes(self, table: pd.DataFrame, folds: Sequence[Fold]) -> list[str]:
        return []


def mean_where(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    return np.where(counted, values, 0).sum(axis=-1) / np.maximum(counted.sum(axis=-1), 1)


def equal_shares(corpora: np.ndarray, within: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """`mass`, moved so that the corpora weigh the same within each group; its total stays."""
    rows = pd.DataFrame({"corpus": corpora, "group": within, "mass": mass})
    cell, group = rows.groupby(["group", "corpus"])["mass"], rows.groupby("group")
    share = group["mass"].transform("sum") / group["corpus"].transform("nunique")
    return (mass * share / cell.transform("sum")).to_numpy()


def finite(values: np.ndarray) -> np.ndarray:
    """A prediction of NaN would otherwise be scored as the first class, or as no error."""
    if not np.isfinite(values).all():
        raise UserError("The learner predicted values that are not finite. Features can be NaN.")
    return values
