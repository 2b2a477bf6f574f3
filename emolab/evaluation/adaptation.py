"""Unsupervised domain adaptation of a classifier's outputs, given the classes' shares.

Without labels, a corpus in which one class is common looks like a corpus whose scores are shifted
towards that class. So the shares come from the user, and are never estimated.
"""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy
from scipy.special import softmax

from emolab._runtime.parallel import Workers
from emolab.blocks import Blocks
from emolab.errors import UserError, unknown
from emolab.evaluation.dataset import Subset
from emolab.evaluation.learner import Learner, Predictor, Probe, checked_outputs
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task
from emolab.speakers import identified

NO_SHARES = (
    "Not adapted: without labels, a shift cannot be told from uneven classes. State the classes' "
    "shares, as in adaptation.shares=even or 'adaptation.shares={neutral:0.7}'."
)
#: The standard deviation to which log probabilities are scaled, whatever the classifier.
SPREAD = 1.5
#: An offset this small is ignored, because stated shares are approximate.
TOLERANCE = 0.35
#: The weight of the self-trained scores against the model's own.
SELF_TRAINING_WEIGHT = 0.4
#: Self-training fits on at most this many rows, because its cost is cubic.
MAX_FITTED_ROWS = 3000
_TINY = 1e-12


@dataclass(frozen=True)
class Unlabelled:
    """Removes the offset of each class's scores, and refines them by `rounds` of self-training.

    `shares` is "even", or maps classes to their shares of the rows; the classes that it does not
    name divide the rest. With fewer than `rows_per_class` rows for each class, nothing is done.
    """

    shares: str | Mapping[str, float] | None = None
    rounds: int = 2
    rows_per_class: int = 12

    def __post_init__(self) -> None:
        for name, least in (("rounds", 0), ("rows_per_class", 2)):
            if not (isinstance(getattr(self, name), int) and getattr(self, name) >= least):
                raise UserError(f"adaptation.{name} must be a whole number, {least} or more.")
        if self.shares not in (None, "even") and not _are_fractions(self.shares):
            raise UserError(
                "adaptation.shares is even, or gives fractions that add up to 1 at most, as in "
                f"'adaptation.shares={{neutral:0.7,anger:0.2}}'; not {self.shares}."
            )

    def shares_of(self, classes: Sequence[str]) -> np.ndarray:
        stated = self.shares if isinstance(self.shares, Mapping) else {}
        stated = {str(name): share for name, share in stated.items()}
        for name in stated.keys() - set(classes):
            raise unknown("class in adaptation.shares", name, classes)
        rest = round(max(0, 1 - sum(stated.values())), 6) / max(1, len(classes) - len(stated))
        shares = np.array([stated.get(name, rest) for name in classes], dtype=float)
        if shares.sum() < 0.95:
            raise UserError("adaptation.shares names all classes, so it must add up to 1.")
        return shares / shares.sum()

    def adapt(
        self, X: np.ndarray, probabilities: np.ndarray, speakers: np.ndarray, classes: Sequence[str]
    ) -> tuple[np.ndarray, str | None]:
        """The adapted probabilities, or the given ones and the reason. `X` may hold NaN."""
        if self.shares is None:
            return probabilities, NO_SHARES
        shares, needed = self.shares_of(classes), self.rows_per_class * len(classes)
        if len(X) < needed:
            return probabilities, f"Not adapted where there are fewer than {needed} utterances."
        if np.isin(probabilities, (0, 1)).all():
            return probabilities, "Not adapted: that needs graded probabilities, as ridge gives."
        possible = probabilities.any(axis=0)
        present = possible & (shares > 0)
        adapted = np.zeros(probabilities.shape)
        if present.sum() == 1:
            return adapted + present, None
        scores = np.log(probabilities[:, present].astype(float) + _TINY)
        if not present.any() or (spread := _spread(scores)) < 1e-6:
            return probabilities, "Not adapted where the model scores all utterances alike."
        scores = _scaled(scores) + SPREAD / spread * scores.mean(axis=0)
        offsets, certainty = _offsets(scores, shares[present] / shares[present].sum())
        if not certainty and (present == possible).all():
            return (
                probabilities,
                "Not adapted where the predictions already agree with the stated shares.",
            )
        scores += certainty * offsets
        if certainty and self.rounds:
            scores = _self_trained(scores, X, certainty * SELF_TRAINING_WEIGHT, self.rounds)
        adapted[:, present] = softmax(scores * spread / SPREAD, axis=1)
        return adapted, None


def _are_fractions(shares: object) -> bool:
    if not isinstance(shares, Mapping):
        return False
    values: list[Any] = list(shares.values())
    return (
        all(isinstance(v, int | float | np.number) and v >= 0 for v in values)
        and sum(values) <= 1.05
    )


def _spread(scores: np.ndarray) -> float:
    """What all classes of a row have in common does not count."""
    return float((scores - scores.mean(axis=1, keepdims=True)).std(axis=0).mean())


def _scaled(scores: np.ndarray) -> np.ndarray:
    """With a mean of 0 in each row and each column, and a spread of `SPREAD`."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    return (centred - centred.mean(axis=0)) * SPREAD / (_spread(scores) or 1)


def _offsets(scores: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, float]:
    """What to add to each class's scores, and the part of it, from 0 to 1, that is not noise.

    With the offsets and the shares as priors, each class's mean probability is its share
    (Sinkhorn's iteration). The priors are then left out, which is best for UA recall.
    """
    offsets = np.zeros(len(shares))
    for _ in range(50):
        mean = softmax(scores + offsets + np.log(shares), axis=1).mean(axis=0)
        offsets += np.log(shares / (mean + _TINY))
    # James-Stein shrinkage. The variance of a log count of n rows is about 1 / n.
    noise = TOLERANCE**2 + 3 * np.mean(1 / (len(scores) * shares))
    return offsets, max(0.0, 1 - noise / (offsets.var() + _TINY))


def _self_trained(scores: np.ndarray, X: np.ndarray, weight: float, rounds: int) -> np.ndarray:
    """Blend the scores with those of a ridge on the other rows' pseudo-labels."""
    Z, means, refined = _standardised(X), scores.mean(axis=0), scores
    # Chosen by their scores, so that the order of the rows does not matter.
    fitted_rows = np.argsort(scores[:, 0])[:: -(-len(Z) // MAX_FITTED_ROWS)]
    for _ in range(rounds):
        labels = softmax(3 * refined, axis=1)  # sharpened, but still soft near a boundary
        learned = _leave_one_out_ridge(Z, labels - labels.mean(axis=0), fitted_rows)
        refined = means + _scaled((1 - weight) * _scaled(scores) + weight * _scaled(learned))
    return refined


def _standardised(X: np.ndarray) -> np.ndarray:
    """In float32, and scaled so that a row's squared length is about 1."""
    missing = ~np.isfinite(X)
    Z = np.where(missing, np.float32(0), X.astype(np.float32, copy=False))
    Z -= Z.sum(axis=0, dtype=float) / np.maximum(len(Z) - missing.sum(axis=0), 1)
    Z[missing] = 0
    lengths = np.sqrt(np.einsum("ij,ij->j", Z, Z, dtype=float) * Z.shape[1] / len(Z))
    Z /= np.where(lengths > 0, lengths, 1)
    return Z


def _leave_one_out_ridge(Z: np.ndarray, targets: np.ndarray, fitted_rows: np.ndarray) -> np.ndarray:
    """Each row's prediction by a ridge with a penalty of 1 on the other `fitted_rows`."""
    rows, targets = Z[fitted_rows], targets[fitted_rows]
    if rows.shape[1] >= len(rows):  # the shorter side is inverted
        inverse = scipy.linalg.inv(rows @ rows.T + np.eye(len(rows)), assume_a="pos")
        residuals, leverages = inverse @ targets, 1 - inverse.diagonal()
    else:
        rows = rows.astype(float)
        solved = rows @ scipy.linalg.inv(rows.T @ rows + np.eye(rows.shape[1]), assume_a="pos")
        residuals, leverages = targets - solved @ (rows.T @ targets), np.vecdot(solved, rows)
    predictions = (Z @ (rows.T @ residuals.astype(rows.dtype)).astype(Z.dtype)).astype(float)
    # A row that was fitted on itself would only confirm its own pseudo-label.
    predictions[fitted_rows] = targets - residuals / (1 - leverages[:, None])
    return predictions


NOT_FOR_RATINGS = (
    "Ratings are not adapted: without labels, a corpus's shift cannot be told from a real "
    "difference in its ratings."
)


def adapt_outputs(
    method: Unlabelled, task: Task, outputs: pd.DataFrame, X: Blocks, rows: pd.DataFrame
) -> pd.DataFrame:
    """Adapt each corpus by itself. Of `rows`, only the columns `speaker` and `corpus` are read.

    `attrs["notes"]` of the result says what was done, or why nothing was.
    """
    if not isinstance(task, Classes):
        outputs.attrs["notes"] = [NOT_FOR_RATINGS]
        return outputs
    rows = rows.reindex(columns=["speaker", "corpus"], fill_value="")
    speakers = rows["speaker"].where(identified(rows["speaker"]), "").to_numpy(dtype=str)
    adapted, notes = outputs.copy(), []
    wants_names = "classes" in inspect.signature(method.adapt).parameters
    names = {"classes": task.classes} if wants_names else {}
    for corpus_rows in rows.groupby("corpus").indices.values():
        given = outputs.iloc[corpus_rows, 1:].to_numpy(dtype=float)
        features = np.asarray(X[corpus_rows], np.float32)
        probabilities, note = method.adapt(features, given, speakers[corpus_rows], **names)
        if note:
            notes.append(note)
        else:
            adapted.iloc[corpus_rows] = task.outputs(probabilities).to_numpy()
            if shares := getattr(method, "shares", None):
                notes.append(f"Adapted with the stated shares of the classes: {shares}.")
    adapted.attrs["notes"] = list(dict.fromkeys(notes))
    return adapted


@dataclass(frozen=True, eq=False)
class AdaptedPredictor(Predictor):
    """Adapts another predictor's outputs to the unlabelled rows that it is given together."""

    task: Task
    predictor: Predictor
    method: Unlabelled

    def predict(self, rows: Subset) -> pd.DataFrame:
        outputs, X = checked_outputs(self.predictor, rows), self.predictor.input_features(rows)
        return adapt_outputs(self.method, self.task, outputs, X, rows.table)

    @property
    def remarks(self) -> Sequence[str]:
        return self.predictor.remarks

    @property
    def unadapted(self) -> Predictor:
        return self.predictor


@dataclass(frozen=True)
class AdaptedLearner(Learner):
    learner: Learner
    method: Unlabelled

    @property
    def reads(self) -> tuple[str, ...]:
        return self.learner.reads

    @property
    def forkable(self) -> bool:
        return self.learner.forkable

    def fit(self, train: Subset) -> Predictor:
        predictor = self.learner.fit(train)
        return AdaptedPredictor(predictor.task, predictor, self.method)

    def probes(self) -> list[Probe]:
        return self.learner.probes()

    def limit_workers(self, workers: Workers, rows: int, width: int) -> Workers:
        return self.learner.limit_workers(workers, rows, width)

    def tags(self) -> dict[str, bool]:
        return self.learner.tags() | {"adapted": bool(getattr(self.method, "shares", True))}


def with_adaptation(learner: Learner, method: Unlabelled | None) -> Learner:
    return AdaptedLearner(learner, method) if method else learner
