"""The learner whose outputs are adapted to the unlabelled rows that it is given together."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emolab.blocks import Blocks
from emolab.evaluation.adaptation import NOT_FOR_RATINGS, Unlabelled
from emolab.evaluation.dataset import Part
from emolab.evaluation.fitted import Fitted, Learner
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task
from emolab.speakers import identified


@dataclass(frozen=True)
class Adapted:
    learner: Learner
    method: Unlabelled

    def fit(self, train: Part) -> Fitted:
        return dataclasses.replace(self.learner.fit(train), adapt=Adapter(self.method))


@dataclass(frozen=True)
class Adapter:
    method: Unlabelled

    def __call__(
        self, task: Task, outputs: pd.DataFrame, X: Blocks, rows: pd.DataFrame
    ) -> pd.DataFrame:
        """Each corpus by itself. Of `rows`, only the columns `speaker` and `corpus` are read."""
        if not isinstance(task, Classes):
            outputs.attrs["notes"] = [NOT_FOR_RATINGS]
            return outputs
        rows = rows.reindex(columns=["speaker", "corpus"], fill_value="")
        speakers = rows["speaker"].where(identified(rows["speaker"]), "").to_numpy(dtype=str)
        adapted, notes = outputs.copy(), []
        for own in rows.groupby("corpus").indices.values():
            given = outputs.iloc[own, 1:].to_numpy(dtype=float)
            probabilities, note = self.method.adapt(
                np.asarray(X[own], np.float32), given, speakers[own]
            )
            if note:
                notes.append(note)
            else:
                adapted.iloc[own] = task.labelled(probabilities).to_numpy()
        adapted.attrs["notes"] = notes
        return adapted
