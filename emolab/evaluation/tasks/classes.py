"""Classification: one class per utterance, by default scored by unweighted average recall."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_regressor

from emolab.errors import UserError, unknown
from emolab.evaluation.protocols import Fold
from emolab.evaluation.tasks.task import (
    Examples,
    Interval,
    Metric,
    Task,
    balance_corpora,
    check_outputs,
)
from emolab.evaluation.uncertainty import jackknife_error

FEW_ROWS = 5  # the number of SMOTE's neighbours; also too few to estimate a covariance
METRICS = {
    "ua_recall": Metric("UA recall", "UA", "recall"),
    "wa_recall": Metric("WA recall", "WA", "recall", weighted=True),
    "ua_precision": Metric("UA precision", "UA precision", "precision"),
    "wa_precision": Metric("WA precision", "WA precision", "precision", weighted=True),
    "macro_f1": Metric("macro F1", "macro F1", "f1"),
    "weighted_f1": Metric("weighted F1", "weighted F1", "f1", weighted=True),
}


@dataclass(frozen=True)
class Classes(Task):
    """`classes` is sorted. The outputs are `label` and each `p_<class>`. Scores are from 0 to 1."""

    classes: tuple[str, ...]
    primary: str = field(default="ua_recall", kw_only=True)

    metrics = METRICS
    part_table = "by_class"
    scale, decimals = 100, 1

    @property
    def columns(self) -> dict[str, str]:
        return {"label": "predicted"}

    @property
    def names(self) -> tuple[str, ...]:
        return self.classes

    def check(self, table: pd.DataFrame) -> None:
        if len(self.classes) < 2:
            raise UserError(
                f"The corpus has only the class {self.classes[0]}; two or more are needed."
            )
        if len(self.classes) > max(20, len(table) / 2):
            raise UserError(
                f"The corpus has {len(self.classes)} classes for {len(table)} utterances. The "
                "labels must be categories, not file names. For continuous ratings, use "
                "dataset.targets."
            )

    def estimator_for(self, name: str, estimator: Any) -> Any:
        if name == "classifier" and not (_predicts(estimator) and not is_regressor(estimator)):
            raise UserError("The classifier must be a scikit-learn classifier.")
        factors = estimator.get_params().get("factors") if name == "balancing" else None
        for label in factors if isinstance(factors, Mapping) else ():
            if str(label) not in self.classes:
                raise unknown("class in balancing.factors", label, self.classes)
        return estimator

    def examples(self, table: pd.DataFrame, corpora: np.ndarray | None) -> dict[str, Examples]:
        rows, y, weights = np.arange(len(table)), table["label"].to_numpy(dtype=str), None
        if len(set(y)) < 2:
            raise UserError(
                "Fewer than two classes are left to train on. Each class needs utterances from at "
                "least two speakers, or in at least two folds."
            )
        if self._vote_shares(table) is not None:
            # Soft labels: repeat a row for each class with votes, weighted by that class's share.
            votes = self.truth(table)
            rows, voted = np.nonzero(votes)
            y, weights = np.array(self.classes)[voted], votes[rows, voted]
        if corpora is not None:
            weights = balance_corpora(
                corpora[rows], y, np.ones(len(y)) if weights is None else weights
            )
        return {"label": Examples(rows, y, weights)}

    def truth(self, table: pd.DataFrame) -> np.ndarray:
        one_hot = table["label"].to_numpy(dtype=str)[:, None] == np.array(self.classes)
        shares = self._vote_shares(table)
        return (
            one_hot.astype(float) if shares is None else np.where(np.isnan(shares), one_hot, shares)
        )

    def _vote_shares(self, table: pd.DataFrame) -> np.ndarray | None:
        shares = table.filter([f"share_{label}" for label in self.classes]).select_dtypes(float)
        return shares.to_numpy() if shares.shape[1] == len(self.classes) else None

    def estimator_outputs(self, estimators: Mapping[str, tuple[Any, np.ndarray]]) -> pd.DataFrame:
        """Classes absent from training get 0. Without `predict_proba`, the predicted one gets 1."""
        classifier, X = estimators["label"]
        labels = np.asarray(classifier.predict(X), dtype=str)
        probabilities = (labels[:, None] == np.array(self.classes)).astype(float)
        if predict_proba := getattr(classifier, "predict_proba", None):
            probabilities[:, np.searchsorted(self.classes, classifier.classes_)] = predict_proba(X)
        return self.outputs(probabilities, labels)

    def outputs(self, values: np.ndarray, labels: np.ndarray | None = None) -> pd.DataFrame:
        columns = [f"p_{label}" for label in self.classes]
        if labels is None:
            values = check_outputs(values, self.classes, "probability for each class")
            if (values < 0).any() or not np.allclose(values.sum(axis=1), 1, atol=1e-3):
                raise UserError("A learner's probabilities must be from 0 to 1, and sum to 1.")
            labels = np.array(self.classes)[values.argmax(axis=1)]
        outputs = pd.DataFrame(values, columns=columns, dtype=float)
        outputs.insert(0, "label", labels)
        return outputs

    def prediction_columns(self, table: pd.DataFrame, outputs: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([table["label"], outputs.rename(columns={"label": "predicted"})], axis=1)

    def sums(self, predictions: pd.DataFrame) -> np.ndarray:
        """For each true class: its rows, its correct predictions, and all predictions of it."""
        true, classes = pd.factorize(predictions["label"], sort=True)
        predicted, rows = classes.get_indexer(predictions["predicted"]), np.arange(len(true))
        sums = np.zeros((len(true), len(classes), 3))
        sums[rows, true, 0] = 1
        sums[rows, true, 1] = true == predicted
        sums[rows, predicted, 2] = predicted >= 0
        return sums

    def part_scores(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        """A class that is never predicted has precision 0."""
        support, hits, predicted = np.moveaxis(sums, -1, 0)
        return {
            "recall": hits / np.maximum(support, 1e-9),
            "precision": hits / np.maximum(predicted, 1e-9),
            "f1": 2 * hits / np.maximum(support + predicted, 1e-9),
        }

    def summary(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        return super().summary(sums) | {"wa_recall": self.with_metric("wa_recall").score(sums)}

    def scores(self, predictions: pd.DataFrame) -> dict[str, float]:
        sums = self.sums(predictions).sum(axis=0)
        return {key: float(self.with_metric(key).score(sums)) for key in self.metrics}

    def by_part(self, predictions: pd.DataFrame) -> pd.DataFrame:
        sums = self.sums(predictions).sum(axis=0)
        classes = pd.Index(sorted(predictions["label"].unique()), name="label").astype(str)
        return pd.DataFrame({"support": sums[:, 0].astype(int), **self.part_scores(sums)}, classes)

    def interval(self, score: float, left_out: np.ndarray, counts: np.ndarray) -> Interval:
        """Wilson's interval, with the effective sample size that the jackknife implies."""
        if len(left_out) < 2:
            return Interval(0.0, 1.0)
        error, t = jackknife_error(left_out)
        # The effective sample size cannot exceed that of independent utterances.
        trials = counts.sum() if self.metric.weighted else len(counts) ** 2 / (1 / counts).sum()
        if error > 1e-12 and 0 < score < 1:
            trials = min(trials, score * (1 - score) / error**2)
        centre = score + t**2 / (2 * trials)
        half_width = t * np.sqrt(score * (1 - score) / trials + (t / (2 * trials)) ** 2)
        bounds = (centre + np.array([-half_width, half_width])) / (1 + t**2 / trials)
        return Interval(*np.clip(bounds, [0, score], [score, 1]).tolist())

    def tables(self, predictions: pd.DataFrame) -> dict[str, pd.DataFrame]:
        wrong = predictions[predictions["label"] != predictions["predicted"]]
        confidence = (
            wrong.filter([f"p_{label}" for label in self.classes]).astype(float).max(axis=1)
        )
        errors = wrong[["label", "predicted"]].assign(confidence=confidence.round(3))
        return {
            "confusion": confusion(predictions).rename_axis("true \\ predicted"),
            "errors": errors.iloc[np.argsort(-confidence.to_numpy(), kind="stable")],
        }

    def unchanged(self, before: pd.DataFrame, after: pd.DataFrame) -> float:
        return float(np.mean(before["predicted"].to_numpy() == after["predicted"].to_numpy()))

    def notes(self, table: pd.DataFrame, folds: Sequence[Fold]) -> list[str]:
        classes, numbers = np.unique(table["label"].to_numpy(dtype=str), return_inverse=True)
        names = np.array([fold.name for fold in folds])
        trained, tested = (
            np.array([np.bincount(numbers[rows], minlength=len(classes)) for rows in side]).T
            for side in ((fold.train for fold in folds), (fold.test for fold in folds))
        )
        notes, fitted = [], trained.any(axis=0)
        for label, train, test in zip(classes, trained, tested, strict=True):
            findings = {
                "is absent from the training rows, and cannot be predicted,": fitted & (train == 0),
                f"has {FEW_ROWS} training rows or fewer": (train > 0) & (train <= FEW_ROWS),
                "is absent from the test rows": test == 0,
            }
            notes += [
                f"Class {label} {finding} in {_name_folds(names[where])}."
                for finding, where in findings.items()
                if where.any()
            ]
        return notes


def confusion(predictions: pd.DataFrame) -> pd.DataFrame:
    """The confusion matrix: counts by true class (rows) and predicted class (columns)."""
    both = np.concatenate(
        [predictions[side].to_numpy(dtype=str) for side in ("label", "predicted")]
    )
    classes, numbers = np.unique(both, return_inverse=True)
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, tuple(numbers.reshape(2, -1)), 1)
    return pd.DataFrame(counts, index=pd.Index(classes, name="label"), columns=classes)


def _predicts(estimator: Any) -> bool:
    return isinstance(estimator, BaseEstimator) and callable(getattr(estimator, "predict", None))


def _name_folds(names: np.ndarray) -> str:
    return f"{len(names)} folds" if len(names) > 3 else f"fold {', '.join(names)}"
