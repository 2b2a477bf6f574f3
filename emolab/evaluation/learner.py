"""What a learner is, and what it gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from emolab.blocks import Blocks
from emolab.evaluation.dataset import Subset
from emolab.evaluation.pipeline.steps import Steps, transform
from emolab.evaluation.tasks.task import Task
from emolab.learn.tags import remarks


@dataclass(frozen=True, eq=False)
class Predictor:
    """The fitted steps for each target: the label, or each rating."""

    task: Task
    pipelines: dict[str, Steps]
    #: Changes the outputs for rows that are predicted together, given their features and table.
    adapt: Callable[[Task, pd.DataFrame, Blocks, pd.DataFrame], pd.DataFrame] | None = field(
        default=None, kw_only=True
    )

    def outputs(self, X: np.ndarray) -> pd.DataFrame:
        """For rows of features, each by itself."""
        return self.task.outputs(
            {
                target: (steps[-1][1], transform(steps[:-1], X))
                for target, steps in self.pipelines.items()
            }
        )

    def predict(self, test: Subset) -> pd.DataFrame:
        return self.together(self.blocks(test), test.table.filter(["speaker", "corpus"]))

    def together(self, X: Blocks, rows: pd.DataFrame) -> pd.DataFrame:
        """`outputs`, adapted if it adapts. `attrs["notes"]` may say why they were not."""
        parts = X.map(lambda block, _: self.outputs(np.ascontiguousarray(block, dtype=float)))
        outputs = pd.concat(parts, ignore_index=True)
        return self.adapt(self.task, outputs, X, rows) if self.adapt else outputs

    def blocks(self, test: Subset) -> Blocks:
        """What reaches the first step."""
        return test.blocks()

    @property
    def remarks(self) -> list[str]:
        steps = (step for own in self.pipelines.values() for _, step in own)
        return [remark for step in steps for remark in remarks(step)]


class Learner(Protocol):
    def fit(self, train: Subset) -> Predictor: ...
