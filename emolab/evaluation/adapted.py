"""The learner whose outputs are adapted to the unlabelled rows that it is given together."""

import dataclasses
import inspect
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emolab.blocks import Blocks
from emolab.evaluation.adaptation import Unlabelled
from emolab.evaluation.dataset import Part
from emolab.evaluation.fitted import Fitted, Learner
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task
from emolab.speakers import identified

NOT_FOR_RATINGS = (
    "Ratings are not adapted: without labels, a corpus's shift cannot be told from a real "
    "difference in its ratings."
)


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
        wants_names = "classes" in inspect.signature(self.method.adapt).parameters
        names = {"classes": task.classes} if wants_names else {}
        for own in rows.groupby("corpus").indices.values():
            given = outputs.iloc[own, 1:].to_numpy(dtype=float)
            probabilities, note = self.method.adapt(
                np.asarray(X[own], np.float32), given, speakers[own], **names
            )
            if note:
                notes.append(note)
            else:
                adapted.iloc[own] = task.labelled(probabilities).to_numpy()
                if shares := getattr(self.method, "shares", None):
                    notes.append(f"Adapted with the stated shares of the classes: {shares}.")
        adapted.attrs["notes"] = list(dict.fromkeys(notes))
        return adapted
