"""The same fitted folds, on altered copies of their test rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from emolab.evaluation.dataset import Subset
from emolab.evaluation.learner import Predictor
from emolab.evaluation.result import Evaluation
from emolab.evaluation.statistics.comparison import paired_difference


@dataclass(frozen=True)
class Conditions:
    #: The signal-to-noise ratio in dB, of the conditions that have one.
    snr: Mapping[str, float]

    def __call__(
        self, predictor: Predictor, train: Subset, test: Subset
    ) -> dict[str, pd.DataFrame]:
        return {
            name: predictor.predict(test.dataset.variant(name).subset(test.rows))
            for name in test.dataset.conditions
        }

    def tables(self, found: list[dict], clean: Evaluation) -> dict[str, pd.DataFrame]:
        rows = {}
        for name in found[0]:
            altered = clean.with_outputs([own[name] for own in found])
            fall = paired_difference(clean.predictions, altered.predictions)
            rows[name] = {
                clean.task.primary: altered.score,
                **altered.interval._asdict(),
                "fall": fall.difference,
                "fall_low": fall.low,
                "fall_high": fall.high,
                "p": fall.p,
                "unchanged": clean.task.unchanged(clean.predictions, altered.predictions),
                "snr": self.snr.get(name, float("nan")),
            }
        return {"conditions": pd.DataFrame.from_dict(rows, "index").rename_axis("condition")}
