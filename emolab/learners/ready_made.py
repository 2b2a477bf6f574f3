"""A ready-made emotion model in the Hugging Face format, as a predictor."""

import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from emolab._runtime.parallel import on_threads
from emolab._runtime.progress import tracked
from emolab.errors import UserError
from emolab.evaluation.dataset import Subset
from emolab.evaluation.learner import Predictor
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.ratings import Ratings
from emolab.evaluation.tasks.task import Task
from emolab.neural.checkpoints import AUDEERING, AUDIO_CLASSIFIER, Checkpoint, find_checkpoint
from emolab.neural.devices import resolve_device

#: The clips that are in memory at a time.
BATCH_CLIPS = 64


@dataclass(frozen=True, eq=False)
class ReadyMade(Predictor):
    task: Task
    checkpoint: Checkpoint

    @classmethod
    def find(cls, model: str, revision: str | None = None) -> Self:
        checkpoint = find_checkpoint(model, revision, AUDIO_CLASSIFIER)
        architectures = checkpoint.config.get("architectures") or []
        if not any(name.endswith("Classification") for name in architectures):
            raise UserError(
                f"The model {model} is not a trained classifier: its architecture is "
                f"{', '.join(architectures) or 'not stated'}. To train on top of an encoder, give "
                "it to a feature group, as in features=wav2vec2 group.wav2vec2.model=NAME."
            )
        names = _output_names(checkpoint)
        if checkpoint.config.get("problem_type") == "regression" or len(names) == 1:
            return cls(Ratings(tuple(names)), checkpoint)
        return cls(Classes(tuple(sorted(set(names)))), checkpoint)

    @property
    def scales(self) -> dict[str, tuple[float, float]]:
        """The range of each rating, where the kind of model implies one."""
        is_audeering = AUDEERING in self.checkpoint.config["architectures"]
        return dict.fromkeys(self.task.targets if is_audeering else (), (0.0, 1.0))

    def predict(self, rows: Subset) -> pd.DataFrame:
        from emolab.neural.classifier import load_classifier
        from emolab.neural.execution import one_thread

        classify = load_classifier(self.checkpoint, resolve_device())
        clips = rows.audio()
        outputs: list[np.ndarray] = []
        with one_thread():
            for _ in tracked(range(0, len(rows), BATCH_CLIPS)):
                outputs += on_threads(classify, list(itertools.islice(clips, BATCH_CLIPS)))
        values = np.reshape(outputs, (len(rows), len(self._membership)))
        if self.task.targets:
            return self.task.outputs(values)
        return self.task.outputs(softmax(values, axis=1) @ self._membership)

    @functools.cached_property
    def _membership(self) -> np.ndarray:
        """Shape (outputs, classes): true where the model's output is that class."""
        return np.array(_output_names(self.checkpoint))[:, None] == np.array(self.task.names)

    def state(self) -> dict[str, Any]:
        return {"model": self.checkpoint.source, "revision": self.checkpoint.revision}

    @classmethod
    def from_state(cls, task: Task, state: Mapping[str, Any]) -> Self:
        return cls.find(**state)


def _output_names(checkpoint: Checkpoint) -> list[str]:
    # transformers leaves its default, two numbered classes, out of a config.
    labels = checkpoint.config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
    return [str(labels[number]).strip().lower() for number in sorted(labels, key=int)]
