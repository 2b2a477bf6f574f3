"""Regression of ratings such as arousal, by default scored by Lin's concordance (CCC)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier

import emolab.learn
from emolab.errors import UserError
from emolab.evaluation.tasks.task import (
    Examples,
    Interval,
    Metric,
    Task,
    balance_corpora,
    check_outputs,
)
from emolab.evaluation.uncertainty import jackknife_error
from emolab.learn.tags import abilities

PREDICTED = "predicted_"
MIN_ROWS = 3
#: A prediction counts as unchanged if it moves by at most this many standard deviations.
UNCHANGED_TOLERANCE = 0.25
METRICS = {
    "ccc": Metric("CCC", "CCC", "ccc"),
    "pearson": Metric("Pearson's r", "r", "pearson"),
    "rmse": Metric("RMSE", "RMSE", "rmse", is_error=True),
    "mae": Metric("MAE", "MAE", "mae", is_error=True),
}


@dataclass(frozen=True)
class Ratings(Task):
    """The outputs have a column per target. Missing ratings are neither trained on nor scored."""

    targets: tuple[str, ...]
    primary: str = field(default="ccc", kw_only=True)

    metrics = METRICS
    part_table = "by_target"
    default_steps = (("classifier", "ridge"),)

    @property
    def columns(self) -> dict[str, str]:
        return {target: PREDICTED + target for target in self.targets}

    @property
    def names(self) -> tuple[str, ...]:
        return self.targets

    def by_target(self) -> dict[str, Task]:
        return {target: Ratings((target,), primary=self.primary) for target in self.targets}

    def check(self, table: pd.DataFrame) -> None:
        for target in self.targets:
            if target in ("predicted", "repeat") or target.startswith(PREDICTED):
                raise UserError(f"A target cannot be named {target}. Rename that column.")

    def estimator_for(self, name: str, estimator: Any) -> Any:
        declared = abilities(estimator)
        if declared.for_ratings:
            regressor = getattr(emolab.learn, declared.for_ratings)()
            settings = estimator.get_params(deep=False)
            return regressor.set_params(
                **{k: settings[k] for k in regressor.get_params() if k in settings}
            )
        usable = isinstance(estimator, BaseEstimator) and not is_classifier(estimator)
        if name == "balancing" or declared.needs_classes or not usable:
            choices = "ridge or svm" if name == "classifier" else "none"
            raise UserError(
                f"{type(estimator).__name__} needs classes, and dataset.targets are ratings. "
                f"Use {name}={choices}."
            )
        return estimator

    def examples(self, table: pd.DataFrame, corpora: np.ndarray | None) -> dict[str, Examples]:
        examples = {}
        for target in self.targets:
            rows = np.flatnonzero(table[target].notna())
            if len(rows) < MIN_ROWS:
                raise UserError(f"Only {len(rows)} rating(s) of {target} are left to train on.")
            ones = np.ones(len(rows))
            weights = None if corpora is None else balance_corpora(corpora[rows], ones, ones)
            examples[target] = Examples(rows, table[target].to_numpy()[rows], weights)
        return examples

    def truth(self, table: pd.DataFrame) -> np.ndarray:
        return table[list(self.targets)].to_numpy(dtype=float)

    def outputs(self, values: np.ndarray) -> pd.DataFrame:
        values = check_outputs(values, self.targets, "value for each rating")
        return pd.DataFrame(values, columns=list(self.targets), dtype=float)

    def estimator_outputs(self, estimators: Mapping[str, tuple[Any, np.ndarray]]) -> pd.DataFrame:
        predicted = {
            name: np.ravel(regressor.predict(X)) for name, (regressor, X) in estimators.items()
        }
        return pd.DataFrame(predicted, dtype=float)

    def prediction_columns(self, table: pd.DataFrame, outputs: pd.DataFrame) -> pd.DataFrame:
        return table[list(self.targets)].join(outputs.add_prefix(PREDICTED))[self._paired_columns]

    def sums(self, predictions: pd.DataFrame) -> np.ndarray:
        x, y = self._truth_and_predicted(predictions)
        rated = ~np.isnan(x)
        # Centre first, because a large mean would cost the sums of squares their precision.
        centre = np.nansum(x, axis=0) / np.maximum(rated.sum(axis=0), 1)
        x, y = np.where(rated, x - centre, 0), np.where(rated, y - centre, 0)
        return np.stack([rated, x, y, x * x, y * y, x * y, np.abs(x - y)], axis=-1)

    def part_scores(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        """The correlations are 0 where there is no variance."""
        _, x, y, xx, yy, xy, distance = np.moveaxis(sums / np.maximum(sums[..., :1], 1e-9), -1, 0)
        variances, covariance = np.maximum([xx - x * x, yy - y * y], 0), xy - x * y
        return {
            "ccc": 2 * covariance / np.maximum(variances.sum(axis=0) + (x - y) ** 2, 1e-12),
            "pearson": covariance / np.maximum(np.sqrt(variances.prod(axis=0)), 1e-12),
            "rmse": np.sqrt(np.maximum(xx + yy - 2 * xy, 0)),
            "mae": distance,
        }

    def summary(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        per_target = {
            f"{self.primary}/{t}": scores
            for t, scores in zip(self.targets, self._scores_or_nan(sums).T, strict=True)
        }
        return super().summary(sums) | (per_target if len(per_target) > 1 else {})

    def scores(self, predictions: pd.DataFrame) -> dict[str, float]:
        table = self.by_part(predictions).drop(columns="ratings")
        per_target = {
            f"{name}/{target}": value for (name, target), value in table.T.stack().items()
        }
        return {**table.mean().to_dict(), **per_target}

    def by_part(self, predictions: pd.DataFrame) -> pd.DataFrame:
        sums = self.sums(predictions).sum(axis=0)
        table = pd.DataFrame(self.part_scores(sums), pd.Index(self.targets, name="target"))
        table.insert(0, "ratings", sums[:, 0].astype(int))
        return table[table["ratings"] > 0]

    def interval(self, score: float, left_out: np.ndarray, counts: np.ndarray) -> Interval:
        """A jackknife interval on a scale where it is about symmetric: log, or Fisher's z."""
        if self.metric.is_error:
            if len(left_out) < 2:
                return Interval(0.0, np.inf)
            # The delta method, since a jackknife score may be 0, which has no logarithm.
            error, t = jackknife_error(left_out)
            factor = np.exp(t * error / max(score, 1e-12))
            return Interval(float(score / factor), float(score * factor))
        if len(left_out) < 2:
            return Interval(-1.0, 1.0)
        z = np.arctanh(np.clip([score, *left_out], -0.999999, 0.999999))
        error, t = jackknife_error(z[1:])
        return Interval(*np.tanh(z[0] + np.array([-t, t]) * error).tolist())

    def tables(self, predictions: pd.DataFrame) -> dict[str, pd.DataFrame]:
        x, y = self._truth_and_predicted(predictions)
        distances = np.nan_to_num(np.abs(x - y) / np.fmax(pd.DataFrame(x).std().to_numpy(), 1e-12))
        worst = distances.max(axis=1)
        pairs = predictions[self._paired_columns].round(3)
        errors = pairs.assign(error_in_sd=worst.round(3)).iloc[np.argsort(-worst, kind="stable")]
        return {"errors": errors[errors["error_in_sd"] > 1]}

    def unchanged(self, before: pd.DataFrame, after: pd.DataFrame) -> float:
        old, new = (self._truth_and_predicted(table)[1] for table in (before, after))
        return float(np.mean(np.abs(new - old) <= UNCHANGED_TOLERANCE * old.std(axis=0)))

    @property
    def _paired_columns(self) -> list[str]:
        return [name for pair in self.columns.items() for name in pair]

    def _truth_and_predicted(self, predictions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        truth, predicted = list(self.columns), list(self.columns.values())
        return predictions[truth].to_numpy(float), predictions[predicted].to_numpy(float)

    def _scores_or_nan(self, sums: np.ndarray) -> np.ndarray:
        return np.where(sums[..., 0] > 0, self.part_scores(sums)[self.primary], np.nan)
