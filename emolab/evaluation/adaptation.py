"""Unsupervised domain adaptation of a classifier's outputs, given the class proportions.

Without labels, a corpus in which one class is frequent looks the same as a corpus whose scores are
shifted towards that class. The proportions (`shares`) are therefore given by the user and never
estimated.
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
    "Not adapted: without labels, a domain shift cannot be distinguished from class imbalance. "
    "State the classes' shares, as in adaptation.shares=even or "
    "'adaptation.shares={neutral:0.7}'."
)
NOT_FOR_RATINGS = (
    "Ratings are not adapted: without labels, a domain shift cannot be distinguished from a real "
    "difference in the ratings."
)
#: Log probabilities are scaled to this standard deviation, so that all classifiers are comparable.
SPREAD = 1.5
#: Offsets of about this size are ignored, because the stated shares are approximate.
TOLERANCE = 0.35
#: The weight of the self-trained scores when they are blended with the model's scores.
SELF_TRAINING_WEIGHT = 0.4
#: Self-training fits on at most this many rows, because its cost is cubic.
MAX_FITTED_ROWS = 3000
_TINY = 1e-12


@dataclass(frozen=True)
class Unlabelled:
    """Removes an offset from each class's scores, then applies `rounds` of self-training.

    `shares` is "even", or maps classes to their proportions of the rows. Classes that it does not
    name share the rest equally. Nothing is adapted if there are fewer than `rows_per_class` rows
    per class.
    """

    shares: str | Mapping[str, float] | None = None
    rounds: int = 2
    rows_per_class: int = 12

    def __post_init__(self) -> None:
        for name, minimum in (("rounds", 0), ("rows_per_class", 2)):
            if not (isinstance(getattr(self, name), int) and getattr(self, name) >= minimum):
                raise UserError(f"adaptation.{name} must be a whole number, {minimum} or more.")
        if self.shares not in (None, "even") and not _are_fractions(self.shares):
            raise UserError(
                "adaptation.shares must be even, or fractions that add up to 1 at most, as in "
                f"'adaptation.shares={{neutral:0.7,anger:0.2}}'. It is {self.shares}."
            )

    def shares_of(self, classes: Sequence[str]) -> np.ndarray:
        """The proportion of each class. Raises `UserError` if `shares` does not fit `classes`."""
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
        """Return the adapted probabilities and None, or the unchanged ones and the reason.

        `X` may contain NaN.
        """
        if self.shares is None:
            return probabilities, NO_SHARES
        shares, needed = self.shares_of(classes), self.rows_per_class * len(classes)
        if len(X) < needed:
            return probabilities, f"Not adapted where there are fewer than {needed} utterances."
        if np.isin(probabilities, (0, 1)).all():
            return probabilities, (
                "Not adapted: that needs graded probabilities, not only 0 and 1. Use a "
                "classifier such as ridge."
            )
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
        if certainty and self.rounds and X.shape[1]:  # a neural learner has no features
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
    """The mean standard deviation of the class scores, after each row's mean is removed."""
    return float((scores - scores.mean(axis=1, keepdims=True)).std(axis=0).mean())


def _scaled(scores: np.ndarray) -> np.ndarray:
    """Centre the rows and the columns, and scale to a spread of `SPREAD`."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    return (centred - centred.mean(axis=0)) * SPREAD / (_spread(scores) or 1)


def _offsets(scores: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the offset for each class's scores, and a shrinkage factor from 0 (noise) to 1.

    Sinkhorn's iteration finds the offsets for which each class's mean probability equals its share,
    with the shares as priors. The priors are not applied to the result, because that gives the best
    UAR.
    """
    offsets = np.zeros(len(shares))
    for _ in range(50):
        mean = softmax(scores + offsets + np.log(shares), axis=1).mean(axis=0)
        offsets += np.log(shares / (mean + _TINY))
    # James-Stein shrinkage. The variance of a log count of n rows is about 1 / n.
    noise = TOLERANCE**2 + 3 * np.mean(1 / (len(scores) * shares))
    return offsets, max(0.0, 1 - noise / (offsets.var() + _TINY))


def _self_trained(scores: np.ndarray, X: np.ndarray, weight: float, rounds: int) -> np.ndarray:
    """Blend the scores with those of a ridge regression on the other rows' pseudo-labels."""
    Z, means, refined = _standardised(X), scores.mean(axis=0), scores
    # Chosen by their scores, so that the order of the rows does not matter.
    fitted_rows = np.argsort(scores[:, 0])[:: -(-len(Z) // MAX_FITTED_ROWS)]
    for _ in range(rounds):
        labels = softmax(3 * refined, axis=1)  # sharpened, but still soft near a boundary
        learned = _leave_one_out_ridge(Z, labels - labels.mean(axis=0), fitted_rows)
        refined = means + _scaled((1 - weight) * _scaled(scores) + weight * _scaled(learned))
    return refined


def _standardised(X: np.ndarray) -> np.ndarray:
    """Standardise in float32, scaled so that a row's squared length is about 1."""
    missing = ~np.isfinite(X)
    Z = np.where(missing, np.float32(0), X.astype(np.float32, copy=False))
    Z -= Z.sum(axis=0, dtype=float) / np.maximum(len(Z) - missing.sum(axis=0), 1)
    Z[missing] = 0
    lengths = np.sqrt(np.einsum("ij,ij->j", Z, Z, dtype=float) * Z.shape[1] / len(Z))
    Z /= np.where(lengths > 0, lengths, 1)
    return Z


def _leave_one_out_ridge(Z: np.ndarray, targets: np.ndarray, fitted_rows: np.ndarray) -> np.ndarray:
    """Predict each row by a ridge regression (penalty 1) that is fitted on the other rows."""
    rows, targets = Z[fitted_rows], targets[fitted_rows]
    if rows.shape[1] >= len(rows):  # invert the smaller of the two Gram matrices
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


def adapt_outputs(
    method: Unlabelled, task: Task, outputs: pd.DataFrame, X: Blocks, rows: pd.DataFrame
) -> pd.DataFrame:
    """Adapt each corpus separately. Only the columns `speaker` and `corpus` of `rows` are read.

    `attrs["notes"]` of the result says what was done, or why nothing was done.
    """
    if not isinstance(task, Classes):
        outputs.attrs["notes"] = [NOT_FOR_RATINGS]
        return outputs
    rows = rows.reindex(columns=["speaker", "corpus"], fill_value="")
    speakers = rows["speaker"].where(identified(rows["speaker"]), "").to_numpy(dtype=str)
    adapted, notes = outputs.copy(), []
    takes_classes = "classes" in inspect.signature(method.adapt).parameters
    class_argument = {"classes": task.classes} if takes_classes else {}
    for corpus_rows in rows.groupby("corpus").indices.values():
        original = outputs.iloc[corpus_rows, 1:].to_numpy(dtype=float)
        features = np.asarray(X[corpus_rows], np.float32)
        probabilities, note = method.adapt(
            features, original, speakers[corpus_rows], **class_argument
        )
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
    """Adapts another predictor's outputs to the unlabelled rows of each `predict` call."""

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
    """Wraps a learner so that its predictors apply domain adaptation."""

    learner: Learner
    method: Unlabelled

    @property
    def reads(self) -> tuple[str, ...]:
        return self.learner.reads

    @property
    def reads_words(self) -> bool:
        return self.learner.reads_words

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
