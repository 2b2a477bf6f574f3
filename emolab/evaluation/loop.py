"""The one fold loop: fit on each fold's training rows alone, then predict its test rows."""

import dataclasses
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from emolab.errors import UserError
from emolab.evaluation.memo import Memo
from emolab.evaluation.pipeline import (
    Recipe,
    Rows,
    Steps,
    classify,
    fit_steps,
    transform,
    values_used,
)
from emolab.evaluation.protocols import Fold
from emolab.evaluation.speaker_normalization import standardise_speakers
from emolab.parallel import Workers


@dataclass(frozen=True)
class FoldResult:
    """What one fold predicted, and what its fitted steps chose."""

    fold: Fold
    predicted: np.ndarray
    probabilities: np.ndarray
    #: Predicted labels by subset size, for a selector that keeps a subset at each size.
    predicted_by_size: dict[int, np.ndarray]
    selected: np.ndarray | None
    intervals: np.ndarray | None
    #: What the classifier chose from its training rows, such as `pooling` or `n_components`.
    settings: dict[str, object]


@dataclass(frozen=True)
class FoldLoop:
    """`rows` is the whole corpus; `curve` also classifies with the smaller subsets."""

    rows: Rows
    recipe: Recipe
    curve: bool = True
    memo: Memo | None = None

    @classmethod
    def over(
        cls,
        values: pd.DataFrame,
        table: pd.DataFrame,
        recipe: Recipe,
        *,
        curve: bool = True,
        memo: Memo | None = None,
    ) -> "FoldLoop":
        rows = Rows(
            values.to_numpy(dtype=np.float64),
            table["label"].to_numpy(dtype=str),
            table["speaker"].to_numpy(dtype=str),
            values.columns.to_numpy(dtype=str),
        )
        return cls(rows, recipe, curve, memo)

    def run(self, folds: list[Fold], workers: Workers) -> Generator[FoldResult, None, None]:
        for fold in folds:
            if len(set(self.rows.labels[fold.train])) < 2:
                raise UserError(
                    f"Fold {fold.name} leaves fewer than two classes to train on. Each class needs "
                    "utterances from at least two speakers, or in at least two folds."
                )
        return workers.map(self, folds)

    def take(self, numbers: np.ndarray) -> Rows:
        """Some rows, which know nothing of the others: not even through their speaker's mean."""
        X, speakers = np.ascontiguousarray(self.rows.X[numbers]), self.rows.speakers[numbers]
        if self.recipe.per_speaker:
            X = standardise_speakers(X, speakers)
        return dataclasses.replace(
            self.rows, X=X, labels=self.rows.labels[numbers], speakers=speakers
        )

    def _test_rows(self, fold: Fold) -> np.ndarray:
        """Where a test speaker is trained on too, those rows help to find their mean."""
        speakers = self.rows.speakers
        known = self.recipe.per_speaker & np.isin(speakers[fold.train], speakers[fold.test])
        return self.take(np.concatenate([fold.test, fold.train[known]])).X[: len(fold.test)]

    def fit(self, train: np.ndarray) -> tuple[Steps, dict[str, Rows]]:
        return fit_steps(self.recipe.steps(), self.take(train), self.memo)

    def __call__(self, fold: Fold) -> FoldResult:
        steps, inputs = self.fit(fold.train)
        test = self._test_rows(fold)
        predicted, probabilities = classify(steps, test, np.unique(self.rows.labels).tolist())
        fitted = dict(steps)
        by_size = {}
        if self.curve and hasattr(fitted.get("selector"), "subsets_"):
            by_size = self._predict_by_size(steps, inputs["selector"], test)
            by_size[len(fitted["selector"].subsets_)] = predicted
        used = inputs["classifier"].names
        if hasattr(fitted["classifier"], "stages_"):
            used = used[fitted["classifier"].support_]
        cuts = getattr(fitted.get("discretization"), "cut_points_", None)
        return FoldResult(
            fold,
            predicted,
            probabilities,
            by_size,
            selected=None if self.recipe.selector is None else used,
            intervals=None if cuts is None else np.array([len(points) + 1 for points in cuts]),
            settings=chosen_settings(fitted["classifier"]),
        )

    def _predict_by_size(
        self, steps: Steps, train: Rows, test: np.ndarray
    ) -> dict[int, np.ndarray]:
        position = [name for name, _ in steps].index("selector")
        test = transform(steps[:position], test)
        later = [step for step in self.recipe.steps() if step[0] in ("balancing", "classifier")]
        predicted = {}
        for subset in steps[position][1].subsets_[:-1]:
            if on_curve(len(subset)):
                fresh = [(name, clone(step)) for name, step in later]
                [(_, classifier)], _ = fit_steps(fresh, train.columns(subset))
                predicted[len(subset)] = np.asarray(classifier.predict(test[:, subset]), dtype=str)
        return predicted


def on_curve(size: int) -> bool:
    """Each size costs a fit per fold, and the curve is flat where the sizes are thinned out."""
    return size <= 5 or size == 7 or size % (5 if size <= 50 else 25) == 0


def chosen_settings(classifier: Any) -> dict[str, object]:
    settings: dict[str, object] = dict(values_used(classifier))
    if isinstance(orders := getattr(classifier, "n_components_", None), np.ndarray):
        settings |= {f"order of {c}": n for c, n in zip(classifier.classes_, orders, strict=True)}
    if hasattr(classifier, "stages_"):
        settings["stages"] = len(classifier.stages_)
    return settings
