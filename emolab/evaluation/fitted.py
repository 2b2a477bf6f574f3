"""What a learner is, and what it gives."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from emolab.evaluation.dataset import Part
from emolab.evaluation.steps import Steps, transform
from emolab.evaluation.tasks.task import Task
from emolab.learn.tags import remarks


@dataclass(frozen=True, eq=False)
class Fitted:
    """The fitted steps for each target: the label, or each rating."""

    task: Task
    pipelines: dict[str, Steps]

    def outputs(self, X: np.ndarray) -> pd.DataFrame:
        """For rows of features. `attrs["notes"]` may say something about them."""
        return self.task.outputs(
            {
                target: (steps[-1][1], transform(steps[:-1], X))
                for target, steps in self.pipelines.items()
            }
        )

    def predict(self, test: Part) -> pd.DataFrame:
        return self.outputs(self.matrix(test))

    def matrix(self, test: Part) -> np.ndarray:
        """What reaches the first step."""
        return test.matrix()

    @property
    def remarks(self) -> list[str]:
        steps = (step for own in self.pipelines.values() for _, step in own)
        return [remark for step in steps for remark in remarks(step)]


class Learner(Protocol):
    def fit(self, train: Part) -> Fitted: ...
