"""Robustness: each fitted fold is also tested under altered conditions, such as added noise."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from emolab.evaluation.dataset import Subset
from emolab.evaluation.learner import Predictor
from emolab.evaluation.result import Evaluation
from emolab.evaluation.statistics.comparison import paired_gain


@dataclass(frozen=True)
class Conditions:
    #: The signal-to-noise ratio in dB of each condition that has one.
    snr: Mapping[str, float]

    def __call__(
        self, predictor: Predictor, train: Subset, test: Subset
    ) -> dict[str, pd.DataFrame]:
        return {
            name: predictor.predict(test.dataset.variant(name).subset(test.rows))
            for name in test.dataset.conditions
        }

    def tables(self, by_fold: list[dict], clean: Evaluation) -> dict[str, pd.DataFrame]:
        rows = {}
        for name in by_fold[0]:
            altered = clean.with_outputs([outputs[name] for outputs in by_fold])
            drop = paired_gain(clean.predictions, altered.predictions, clean.task)
            rows[name] = {
                clean.task.primary: altered.score,
                **altered.interval._asdict(),
                "fall": drop.difference,
                "fall_low": drop.low,
                "fall_high": drop.high,
                "p": drop.p,
                "unchanged": clean.task.unchanged(clean.predictions, altered.predictions),
                "snr": self.snr.get(name, float("nan")),
            }
        return {"conditions": pd.DataFrame.from_dict(rows, "index").rename_axis("condition")}
