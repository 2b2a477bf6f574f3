"""The score of each encoder layer by itself, in the same folds."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emolab._runtime import large
from emolab.errors import UserError
from emolab.evaluation.dataset import Subset
from emolab.evaluation.learner import Learner, Predictor, checked_outputs
from emolab.evaluation.result import Evaluation


def layer_columns(names: pd.Index) -> dict[int, np.ndarray]:
    """For each layer of the one encoder among the features, the mask of its columns."""
    parts = names.astype(str).str.extract(r"^(?P<group>[^.]+)\.layer(?P<layer>\d+)\.")
    if (encoders := parts["group"].nunique()) != 1:
        raise UserError(
            f"layer_curve=true needs one encoder among the features, such as features=whisper, "
            f"not {encoders}."
        )
    layers = parts["layer"].astype(float)
    return {int(layer): (layers == layer).to_numpy() for layer in layers.dropna().unique()}


@dataclass(frozen=True)
class LayerCurve:
    learner: Learner
    columns: dict[int, np.ndarray]

    def __call__(
        self, predictor: Predictor, train: Subset, test: Subset
    ) -> dict[int, pd.DataFrame]:
        outputs, data = {}, train.dataset
        for layer, mask in self.columns.items():
            values, *copies = (
                large.take(table, columns=mask) for table in (data.values, *data.copies)
            )
            one_layer = dataclasses.replace(data, values=values, copies=tuple(copies))
            fitted = self.learner.fit(one_layer.subset(train.rows))
            outputs[layer] = checked_outputs(fitted, one_layer.subset(test.rows))
        return outputs

    def tables(self, by_fold: list[dict], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        runs = [evaluation.with_outputs([fold[n] for fold in by_fold]) for n in self.columns]
        table = pd.DataFrame(
            [(run.score, *run.interval) for run in runs],
            pd.Index(self.columns, name="layer"),
            [evaluation.task.primary, "low", "high"],
        )
        return {"layer_curve": table}
