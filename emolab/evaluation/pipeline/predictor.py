"""The fitted pipeline."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from emolab.blocks import Blocks
from emolab.evaluation.dataset import Subset
from emolab.evaluation.learner import Predictor
from emolab.evaluation.pipeline.speaker_normalization import standardise_speakers
from emolab.evaluation.pipeline.steps import Rows, Steps, transform
from emolab.evaluation.tasks.task import Task
from emolab.learn.tags import abilities, remarks


class Training(NamedTuple):
    """Details of the fit that probes need. A saved model does not keep them."""

    rows: Subset
    per_speaker: bool
    has_selector: bool
    new_steps: Callable[[], Steps]
    #: For each target, the input of the selector and of the classifier.
    inputs: dict[str, dict[str, Rows]]


@dataclass(frozen=True, eq=False)
class FittedPipeline(Predictor):
    task: Task
    #: The fitted steps for each target: the label, or each rating.
    pipelines: dict[str, Steps]
    training: Training | None = None

    def predict(self, rows: Subset) -> pd.DataFrame:
        outputs = self.input_features(rows).map(lambda block, _: self._predict_block(block))
        return pd.concat(outputs, ignore_index=True)

    def _predict_block(self, block: np.ndarray) -> pd.DataFrame:
        X = np.ascontiguousarray(block, dtype=float)
        return self.task.estimator_outputs(
            {
                target: (steps[-1][1], transform(steps[:-1], X))
                for target, steps in self.pipelines.items()
            }
        )

    def input_features(self, rows: Subset) -> Blocks:
        if not (self.training and self.training.per_speaker) or rows.replaced is not None:
            return rows.blocks()
        # If a test speaker also has training rows, they are included in that speaker's statistics.
        train = self.training.rows
        same_speakers = train.rows[np.isin(train.speakers, rows.speakers)]
        combined = rows.dataset.subset(np.concatenate([rows.rows, same_speakers]))
        X = combined.features()
        return Blocks.of(standardise_speakers(X, combined.speakers, X)[: len(rows)])

    def selected_features(self) -> set[str]:
        """The names of the features that a selector kept; empty without a selector."""
        if not (self.training and self.training.has_selector):
            return set()
        selected: set[str] = set()
        for target, steps in self.pipelines.items():
            names, last = self.training.inputs[target]["classifier"].names, steps[-1][1]
            selected.update(names[last.support_] if abilities(last).takes_selector else names)
        return selected

    def used_features(self, names: pd.Index) -> np.ndarray:
        selected = self.selected_features()
        if selected and selected <= set(names):  # not so after a step such as PCA
            return names.isin(selected)
        return super().used_features(names)

    @property
    def remarks(self) -> list[str]:
        steps = (step for pipeline in self.pipelines.values() for _, step in pipeline)
        return [remark for step in steps for remark in remarks(step)]

    def state(self) -> dict[str, Any]:
        return {"pipelines": self.pipelines}
