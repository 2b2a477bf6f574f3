"""What a network learns to give: the objectives of its tasks, and their calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from emolab.errors import UserError, unknown
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.ratings import Ratings
from emolab.evaluation.tasks.task import Task
from emolab.learn._solvers.calibration import fit_stretch, fit_temperature
from emolab.neural.jobs import Objective, Validation

CLASS_WEIGHTS = ("balanced", "none")
#: Added to the output of a class without training rows, which gives it the probability 0.
IMPOSSIBLE = -1e4

type ClassWeights = str | Mapping[str, float]


def auxiliary_tasks(task: Task, table: pd.DataFrame, columns: Sequence[str]) -> list[Task]:
    """The tasks that `learner.auxiliary` names: `label` for the classes, and columns of ratings."""
    for column in columns:
        if column not in table or column in task.columns:
            raise unknown("column in learner.auxiliary", column, set(table) - set(task.columns))
    tasks: list[Task] = []
    if ratings := tuple(column for column in columns if column != "label"):
        tasks.append(Ratings(ratings))
    if "label" in columns:
        tasks.append(Classes(tuple(sorted(set(table["label"]) - {""}))))
    return tasks


def labelled_rows(task: Task, table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a truth for the task, indexed by position, with ratings as numbers."""
    table = table.reset_index(drop=True)
    if not task.targets:
        return table[table["label"].isin(task.names)]
    try:
        ratings = {name: pd.to_numeric(table[name].replace("", np.nan)) for name in task.targets}
    except ValueError as error:
        raise UserError(
            f"learner.auxiliary takes `label` and columns of numbers: {error}"
        ) from error
    return table.assign(**ratings).dropna(how="all", subset=list(task.targets))


def to_table(task: Task, values: np.ndarray) -> pd.DataFrame:
    """A predictor's table, from calibrated outputs: ratings, or the logits of the classes."""
    return task.outputs(values if task.targets else softmax(values, axis=1))


def score(task: Task, table: pd.DataFrame, outputs: pd.DataFrame) -> float:
    """The primary metric of outputs for the rows of `table`."""
    rows = labelled_rows(task, table)
    if rows.empty:
        return np.nan
    predictions = task.prediction_columns(rows, outputs.iloc[rows.index].set_axis(rows.index))
    return float(task.score(task.sums(predictions).sum(axis=0)))


@dataclass(frozen=True)
class Target:
    """One task of a network. Its values are `offsets + spreads * calibration * outputs`."""

    task: Task
    objective: Objective
    offsets: np.ndarray
    spreads: np.ndarray
    balanced: bool

    @classmethod
    def of(
        cls,
        task: Task,
        table: pd.DataFrame,
        outputs: slice,
        *,
        importance: float,
        class_weights: ClassWeights,
        equal_corpora: bool,
    ) -> Target:
        rows = labelled_rows(task, table)
        corpora = rows["corpus"].to_numpy() if equal_corpora and "corpus" in rows else None
        weights = np.zeros((len(table), len(task.names)))
        for name, (chosen, truth, row_weights) in task.examples(rows, corpora).items():
            columns = task.names.index(name) if task.targets else np.searchsorted(task.names, truth)
            weights[rows.index[chosen], columns] = 1 if row_weights is None else row_weights
        if task.targets:
            ratings = np.full(weights.shape, np.nan)
            ratings[rows.index] = task.truth(rows)
            means, spreads = np.nanmean(ratings, axis=0), np.nanstd(ratings, axis=0)
            standard = np.nan_to_num((ratings - means) / np.where(spreads > 0, spreads, 1))
            return cls(
                task, Objective(outputs, weights, standard, importance), means, spreads, False
            )
        totals = weights.sum(axis=0)
        if class_weights == "balanced":
            weights /= np.where(totals > 0, totals, 1)
        elif isinstance(class_weights, Mapping):
            weights *= [class_weights.get(name, 1.0) for name in task.names]
        objective = Objective(outputs, weights * len(rows) / weights.sum(), None, importance)
        offsets = np.where(totals > 0, 0, IMPOSSIBLE)
        return cls(task, objective, offsets, np.ones(len(totals)), class_weights == "balanced")

    def calibrate(self, rows: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, float]:
        """A factor for each of its outputs, fitted on held-out rows, and the loss with it."""
        outputs, weights = outputs[:, self.objective.outputs], self.objective.weights[rows]
        scales, known = np.ones(outputs.shape[1]), weights.any(axis=1)
        if not known.any():
            return scales, 0.0
        if self.objective.ratings is None:
            seen = self.offsets > IMPOSSIBLE
            shares, totals = weights[known][:, seen], weights[known].sum(axis=1)
            members = (shares / totals[:, None]).T
            logits = outputs[known][:, seen].T
            scale, loss = fit_temperature(logits, members, totals, balanced=self.balanced)
            return scale * scales, loss
        ratings, losses = self.objective.ratings[rows], []
        for column in np.flatnonzero(weights.any(axis=0)):
            columns = (values[:, column] for values in (outputs, ratings, weights))
            scales[column], loss = fit_stretch(*columns)
            losses.append(loss)
        return scales, float(np.mean(losses))


def validate(
    targets: Sequence[Target], table: pd.DataFrame, rows: np.ndarray, outputs: np.ndarray
) -> Validation:
    """Calibrate every task on the held-out `rows`. The first task decides when to stop."""
    if not np.isfinite(outputs).all():
        raise UserError("The network's outputs are not finite. Lower the learner's learning rate.")
    scales, losses = zip(*(target.calibrate(rows, outputs) for target in targets), strict=True)
    main = targets[0]
    values = main.offsets + main.spreads * scales[0] * outputs[:, main.objective.outputs]
    primary = score(main.task, table.iloc[rows], to_table(main.task, values))
    return Validation(losses[0], primary, np.concatenate(scales))
