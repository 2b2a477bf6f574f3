"""A trained network as a predictor, and the probe that records how its training went."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from emolab._runtime.parallel import on_threads
from emolab.datasets.features import Features
from emolab.evaluation.dataset import Subset
from emolab.evaluation.learner import Predictor, Weights
from emolab.evaluation.result import Evaluation
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.ratings import Ratings
from emolab.evaluation.tasks.task import Task
from emolab.learners.architecture import Architecture, Backbone, FineTunedText
from emolab.learners.frames import BATCH_CLIPS, FrameCache
from emolab.learners.targets import score, to_table
from emolab.learners.tokens import TokenSource
from emolab.neural.devices import resolve_device


@dataclass(eq=False)
class NetworkPredictor(Predictor):
    task: Task
    #: The further tasks of a multi-task network, whose outputs follow those of `task`.
    auxiliary: Sequence[Task]
    architecture: Architecture
    weights: Weights
    #: The logits or the ratings are `offsets + scales * outputs`.
    offsets: np.ndarray
    scales: np.ndarray
    #: For each epoch, the losses and the validation score.
    history: list[dict[str, float]]
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        self._networks: dict[tuple[Backbone, str], Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_networks": {}}

    def predict(self, rows: Subset) -> pd.DataFrame:
        return self.predict_tasks(rows)[0]

    def predict_tasks(self, rows: Subset) -> list[pd.DataFrame]:
        """A table for `task`, and one for each of `auxiliary`."""
        tasks = [self.task, *self.auxiliary]
        values = self.offsets + self.scales * self._outputs(rows)
        ends = np.cumsum([len(task.names) for task in tasks])[:-1]
        return list(map(to_table, tasks, np.split(values, ends, axis=1), strict=True))

    def _outputs(self, rows: Subset) -> np.ndarray:
        from emolab.neural.execution import one_thread
        from emolab.neural.inference import network_outputs, restore

        dataset = cast(Features, rows.dataset)
        backbone = self.architecture.backbone(dataset.groups)
        source = (TokenSource if isinstance(backbone, FineTunedText) else FrameCache)(
            dataset, backbone
        )
        device = resolve_device(backbone.encoder.device)
        if (backbone, device) not in self._networks:
            build = functools.partial(self.architecture.build, backbone, len(self.scales))
            self._networks[backbone, device] = restore(build, self.weights, device)
        network = self._networks[backbone, device]

        def outputs_of(batch: Sequence[int]) -> list[np.ndarray]:
            return [network_outputs(network, clip, device) for clip in source.read_or_encode(batch)]

        size = min(BATCH_CLIPS, math.ceil(len(rows) / 8)) or 1
        batches = list(itertools.batched(rows.rows, size, strict=False))
        with one_thread():
            outputs = list(itertools.chain(*on_threads(outputs_of, batches)))
        return np.reshape(outputs, (len(rows), len(self.scales)))

    @property
    def remarks(self) -> Sequence[str]:
        return self.notes

    @property
    def training_curves(self) -> pd.DataFrame:
        return pd.DataFrame(self.history, pd.RangeIndex(1, len(self.history) + 1, name="epoch"))

    def state(self) -> dict[str, Any]:
        return {
            "auxiliary": [(bool(task.targets), task.names) for task in self.auxiliary],
            "architecture": dict(vars(self.architecture)),
            **{name: vars(self)[name] for name in ("weights", "offsets", "scales", "history")},
        }

    @classmethod
    def from_state(cls, task: Task, state: Mapping[str, Any]) -> Self:
        auxiliary = [(Ratings if rated else Classes)(names) for rated, names in state["auxiliary"]]
        decoded = {"auxiliary": auxiliary, "architecture": Architecture(**state["architecture"])}
        return cls(task, **{**state, **decoded})


class TrainingProbe:
    """Each fold's curves and layer weights, and the scores of the auxiliary tasks."""

    def __call__(self, predictor: Predictor, train: Subset, test: Subset) -> dict[str, Any]:
        network = cast(NetworkPredictor, predictor.unadapted)
        found: dict[str, Any] = {"curves": network.training_curves, "tasks": network.auxiliary}
        if network.auxiliary:
            found["outputs"] = network.predict_tasks(test)[1:]
        if network.architecture.head is None:
            layers = network.architecture.backbone(cast(Features, test.dataset).groups).head_layers
            exponentials = np.exp(network.weights["head.layer_weights"].astype(float))
            found["layers"] = pd.Series(exponentials / exponentials.sum(), list(layers))
        return found

    def tables(self, found: list[dict], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        folds = [result.fold for result in evaluation.results]
        curves = [fold["curves"] for fold in found]
        names = [fold.name for fold in folds]
        tables = {"training_curves": pd.concat(curves, keys=names, names=["fold"])}
        if "layers" in found[0]:
            weights = pd.concat([fold["layers"] for fold in found], axis=1).mean(axis=1)
            tables["layer_weights"] = weights.rename_axis("layer").to_frame("weight")
        tested = evaluation.data.table.iloc[np.concatenate([fold.test for fold in folds])]
        scores = {}
        for position, task in enumerate(found[0]["tasks"]):
            outputs = pd.concat([fold["outputs"][position] for fold in found], ignore_index=True)
            for name, part in (task.by_target() or {"label": task}).items():
                scores[name] = {"metric": part.primary, "score": score(part, tested, outputs)}
        if scores:
            tables["auxiliary"] = pd.DataFrame.from_dict(scores, "index").rename_axis("target")
        return tables
