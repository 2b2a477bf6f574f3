"""The learners `head` and `finetune`. conf/learner explains their settings."""

import contextlib
import dataclasses
import functools
import math
import shutil
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from emolab._runtime import capacity
from emolab._runtime.digests import code_digest, digest
from emolab._runtime.files import cache_folder
from emolab._runtime.parallel import Workers
from emolab._runtime.progress import announce, format_duration, show_progress, tracked
from emolab._runtime.versions import versions
from emolab.datasets.features import Features
from emolab.errors import UserError, unknown
from emolab.evaluation.dataset import CorpusLike, Dataset, Subset, make_task
from emolab.evaluation.learner import Learner, Probe, Weights
from emolab.evaluation.memory import limit_workers_for_bytes
from emolab.learn.folds import inner_folds
from emolab.learners.architecture import Architecture, Backbone, FineTunedText
from emolab.learners.costs import Costs
from emolab.learners.frames import FrameCache, TrainingInputs, frame_caches, frames_folder
from emolab.learners.predictor import NetworkPredictor, TrainingProbe
from emolab.learners.targets import (
    CLASS_WEIGHTS,
    ClassWeights,
    Target,
    auxiliary_tasks,
    labelled_rows,
    validate,
)
from emolab.learners.tokens import TokenInputs
from emolab.neural.devices import accelerator, cpu_has_bfloat16, resolve_device
from emolab.neural.jobs import Inputs, Job, Trained

POOLINGS = ("mean", "attentive")
#: The type, the lowest and the highest value of each numeric setting.
LIMITS = {
    **dict.fromkeys(("epochs", "patience", "projection", "processes"), (int, 1, math.inf)),
    **dict.fromkeys(("frame_stride", "layers", "lora_rank"), (int, 1, math.inf)),
    **dict.fromkeys(("learning_rate", "encoder_learning_rate"), (float, 0, math.inf)),
    **dict.fromkeys(("weight_decay", "auxiliary_weight", "max_hours"), (float, 0, math.inf)),
    **dict.fromkeys(("dropout", "masking"), (float, 0, 0.9)),
    "batch_size": (int, 2, math.inf),
    "validation": (float, 0, 0.5),
    "max_seconds": (float, 0.1, 30),
}
#: An estimate above this is announced.
LONG_RUN_SECONDS = 600


@dataclass(frozen=True, kw_only=True)
class NeuralLearner(Learner):
    head: Callable[..., Any] | None
    pooling: str
    projection: int
    dropout: float
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    masking: float
    max_seconds: float
    validation: float
    patience: int
    refit: bool
    class_weights: ClassWeights
    auxiliary: Sequence[str]
    auxiliary_weight: float
    processes: int
    max_hours: float
    seed: int = 0
    equal_corpora: bool = True
    #: Set by `running`.
    checkpoints: Path | None = dataclasses.field(default=None, repr=False)

    def __post_init__(self) -> None:
        for name, (kind, lowest, highest) in LIMITS.items():
            value = getattr(self, name, lowest)
            is_number = type(value) in (int, kind) or isinstance(value, np.number)
            is_unset = (name, value) in (("layers", "all"), ("lora_rank", None))
            if not (is_unset or (is_number and lowest <= value <= highest)):
                upper = f" to {highest}" if highest < math.inf else ""
                number = "a whole number" if kind is int else "a number"
                raise UserError(
                    f"learner.{name} must be {number} from {lowest}{upper}, not {value}."
                )
        if self.pooling not in POOLINGS:
            raise unknown("pooling", self.pooling, POOLINGS)
        if not (isinstance(self.class_weights, Mapping) or self.class_weights in CLASS_WEIGHTS):
            raise UserError("learner.class_weights is balanced, none, or a dict such as {anger:2}.")
        if not isinstance(self.auxiliary, list | tuple):
            raise UserError("learner.auxiliary is a list of columns, such as [arousal,valence].")
        if isinstance(self.head, type):
            object.__setattr__(self, "head", functools.partial(self.head))
        if not (self.head is None or isinstance(self.head, functools.partial)):
            raise UserError("learner.head is a class: give its `_target_` and `_partial_: true`.")
        if self.batch_size < 2 * self.processes:
            raise UserError("learner.batch_size must give each of learner.processes two clips.")

    @property
    @abstractmethod
    def architecture(self) -> Architecture: ...

    @property
    def reads(self) -> tuple[str, ...]:
        return ("frames",)

    @property
    def forkable(self) -> bool:
        # Where torch sees a GPU, its autograd has threads that do not survive a fork.
        return self.processes == 1 and not accelerator()[1]

    def check(self, corpus: CorpusLike) -> None:
        task = make_task(corpus)
        tasks = [task, *auxiliary_tasks(task, corpus.table, self.auxiliary)]
        for auxiliary in tasks[1:]:
            auxiliary.examples(labelled_rows(auxiliary, corpus.table), None)
        classes = [name for task in tasks if not task.targets for name in task.names]
        weights = self.class_weights if isinstance(self.class_weights, Mapping) else {}
        for name, weight in weights.items():
            if name not in classes:
                raise unknown("class in learner.class_weights", name, classes)
            if not (isinstance(weight, int | float) and 0 < weight < math.inf):
                raise UserError(f"learner.class_weights.{name} must be a number above 0.")

    def probes(self) -> list[Probe]:
        return [TrainingProbe()]

    def limit_workers(self, workers: Workers, rows: int, width: int) -> Workers:
        return workers  # `running` does this, since it knows the lengths of the clips

    @contextlib.contextmanager
    def running(
        self, data: Dataset, workers: Workers, training_rows: Sequence[np.ndarray]
    ) -> Iterator[tuple[Learner, Workers]]:
        features = cast(Features, data)
        backbone = self.architecture.backbone(features.groups)
        device = resolve_device(backbone.encoder.device)
        if device != "cpu" and self.processes > (gpus := accelerator()[1]):
            raise UserError(f"learner.processes={self.processes} needs as many GPUs, not {gpus}.")
        caches = [] if isinstance(backbone, FineTunedText) else frame_caches(features, backbone)
        missing = {cache: cache.missing() for cache in caches}
        fitting = workers
        if device == "cpu":
            fitting = self._check_memory(features, backbone, workers)
            self._check_time(features, backbone, workers, training_rows, missing)
        _encode(missing, Workers(workers.count if device == "cpu" else 1))
        folder = cache_folder() / "checkpoints" / self._run_key(features, backbone, device)
        if folder.is_dir():
            announce("Continuing an interrupted run from its last saved epochs.")
        yield dataclasses.replace(self, checkpoints=folder), fitting
        shutil.rmtree(folder, ignore_errors=True)  # not reached if the run fails

    def fit(self, train: Subset) -> NetworkPredictor:
        dataset = cast(Features, train.dataset)
        backbone, targets = self.architecture.backbone(dataset.groups), self._targets(train)
        train_rows, validation_rows = self._hold_out(train, targets[0])
        device = resolve_device(backbone.encoder.device)
        has_bfloat16 = (
            backbone.encoder.definition()["precision"] == "bfloat16" and cpu_has_bfloat16()
        )
        fit_key = digest(
            train.table[["file", "start", "end"]].to_numpy().tolist(), train.task.names
        )
        job = Job(
            build_network=functools.partial(
                self.architecture.build, backbone, targets[-1].objective.outputs.stop
            ),
            inputs=self._inputs(dataset, train.rows, backbone),
            objectives=[target.objective for target in targets],
            train_rows=train_rows,
            validation_rows=validation_rows,
            validate=functools.partial(validate, targets, train.table, validation_rows),
            epochs=self.epochs,
            patience=self.patience,
            refit=self.refit,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            trunk_learning_rate=getattr(self, "encoder_learning_rate", 0.0),
            weight_decay=self.weight_decay,
            seed=self.seed,
            device=device,
            mixed_precision=device != "cpu" or has_bfloat16,
            checkpoints=self.checkpoints and self.checkpoints / fit_key,
            memory_advice=(
                f"One fit needs about {capacity.format_bytes(self._memory(dataset, backbone))}. "
                + self._memory_advice
            ),
        )
        trained = self._train(job)
        scales = np.concatenate([target.spreads for target in targets])
        return NetworkPredictor(
            train.task,
            [target.task for target in targets[1:]],
            self.architecture,
            Weights(trained.weights),
            np.concatenate([target.offsets for target in targets]),
            scales if trained.scales is None else scales * trained.scales,
            trained.history,
            self._notes(trained, train),
        )

    def _inputs(self, dataset: Features, rows: np.ndarray, backbone: Backbone) -> Inputs:
        if isinstance(backbone, FineTunedText):
            return TokenInputs(dataset, rows, backbone)
        return TrainingInputs(dataset, rows, backbone, self.max_seconds, self.masking)

    def _train(self, job: Job) -> Trained:
        if self.processes > 1:
            from emolab.neural.distributed import train_in_processes

            return train_in_processes(job, self.processes)
        from emolab.neural.training import train

        return train(job)

    def _targets(self, train: Subset) -> list[Target]:
        table = train.dataset.table
        targets, start = [], 0
        for task in [train.task, *auxiliary_tasks(train.task, table, self.auxiliary)]:
            target = Target.of(
                task,
                train.table,
                slice(start, start + len(task.names)),
                importance=self.auxiliary_weight if start else 1.0,
                class_weights=self.class_weights,
                equal_corpora=self.equal_corpora,
            )
            targets.append(target)
            start += len(task.names)
        return targets

    def _hold_out(self, train: Subset, target: Target) -> tuple[np.ndarray, np.ndarray]:
        """The rows to train on, and those of the speakers who are held out for validation."""
        rows, weights = np.arange(len(train)), target.objective.weights
        if len(rows) < 2 * self.processes:
            raise UserError(f"{len(rows)} utterance(s) are too few to train a network on.")
        if self.validation:
            random = np.random.default_rng(self.seed)
            count = round(1 / self.validation)
            folds = inner_folds(weights.argmax(axis=1), train.speakers, count, random)
            for fold in np.unique(folds):
                kept = folds != fold
                has_all_outputs = (weights[kept].any(axis=0) == weights.any(axis=0)).all()
                if has_all_outputs and kept.sum() >= 2 * self.processes and (~kept).sum() > 1:
                    return rows[kept], rows[~kept]
        return rows, rows[:0]

    def _notes(self, trained: Trained, train: Subset) -> list[str]:
        if self.validation and trained.scales is None:
            return [
                "No training speakers could be held out without losing a class or a rating, so the "
                "network was trained for all its epochs and was not calibrated."
            ]
        if self.validation and len(set(train.speakers)) < 2:
            return ["With one training speaker, validation uses clips of that same speaker."]
        return []

    @property
    def _memory_advice(self) -> str:
        if self.architecture.fine_tunes:
            return "Lower learner.batch_size, max_seconds or layers, or set learner.lora_rank=8."
        return "Lower learner.batch_size or learner.max_seconds."

    def _costs(self, backbone: Backbone) -> Costs:
        return Costs(backbone, lora=bool(self.architecture.lora_rank))

    def _memory(self, features: Features, backbone: Backbone) -> float:
        # Nearly every batch has a clip this long.
        seconds = min(float(np.quantile(backbone.seconds(features), 0.9)), self.max_seconds)
        return self._costs(backbone).memory(self.batch_size, seconds)

    def _check_memory(self, features: Features, backbone: Backbone, workers: Workers) -> Workers:
        if workers.cluster:
            return workers
        needed = self._memory(features, backbone)
        capacity.require_memory(
            needed * self.processes, "Training the network", self._memory_advice
        )
        return limit_workers_for_bytes(workers, needed)

    def _check_time(
        self,
        features: Features,
        backbone: Backbone,
        workers: Workers,
        training_rows: Sequence[np.ndarray],
        missing: Mapping[FrameCache, np.ndarray],
    ) -> None:
        costs, seconds = self._costs(backbone), backbone.seconds(features)
        cropped = np.minimum(seconds, self.max_seconds) * (1 - self.masking)
        passes = self.epochs * (2 - self.validation if self.refit and self.validation else 1)
        trained = passes * sum(cropped[rows].sum() for rows in training_rows)
        encoded = sum(seconds[rows].sum() for rows in missing.values())
        # Text, and augmented copies that are drawn anew, pass the frozen layers in every epoch.
        uncached = trained * (1 - len(missing) / (1 + len(features.copies)))
        work = costs.encoding_seconds(encoded + uncached) + costs.training_seconds(trained)
        estimate = work / workers.count
        finding = (
            f"{len(training_rows)} fit(s) of up to {self.epochs} epochs will take up to about "
            f"{format_duration(estimate)} on {workers.count} CPU core(s)."
        )
        if estimate > 3600 * self.max_hours and not workers.cluster:
            raise UserError(
                f"{finding} Use a GPU, a smaller encoder, fewer layers, epochs or folds, or raise "
                f"learner.max_hours from {self.max_hours:g}."
            )
        if estimate > LONG_RUN_SECONDS and not workers.cluster:
            announce(finding)

    def _run_key(self, features: Features, backbone: Backbone, device: str) -> str:
        """A hash of all that determines the weights, except for the training rows of each fit."""
        settings = {key: value for key, value in vars(self).items() if key != "max_hours"}
        head = getattr(self.head, "func", self.head)
        return digest(
            [settings, type(self).__name__, head and code_digest(head), device, versions()],
            [FrameCache(features, backbone).folder.parent.name, features.fingerprint],
            [alteration.definition() for alteration in features.alterations.values()],
            features.table.drop(columns="file").to_numpy().tolist(),
            features.task.names,
        )


def _encode(missing: Mapping[FrameCache, np.ndarray], workers: Workers) -> None:
    count = sum(map(len, missing.values()))
    if not count:
        return
    size = sum(cache.size(rows) for cache, rows in missing.items())
    capacity.require_disk_space(
        size,
        frames_folder(),
        f"The frames of {count:,} clips",
        "With learner=head, fewer layers or a higher learner.frame_stride take less.",
    )
    announce(f"Caching up to {capacity.format_bytes(size)} of frames in {frames_folder()}.")
    with show_progress(f"Encoding {count:,} clips"):
        for cache in tracked(list(missing), [len(rows) for rows in missing.values()]):
            cache.fill(missing[cache], workers)


@dataclass(frozen=True, kw_only=True)
class HeadLearner(NeuralLearner):
    """Trains a small network on the frames of a frozen encoder."""

    frame_stride: int

    @property
    def architecture(self) -> Architecture:
        return Architecture(
            **_head_settings(self), fine_tunes=False, frame_stride=self.frame_stride
        )


@dataclass(frozen=True, kw_only=True)
class FineTuningLearner(NeuralLearner):
    """Trains the top layers of the encoder together with the head."""

    layers: int | str
    lora_rank: int | None
    encoder_learning_rate: float

    @property
    def architecture(self) -> Architecture:
        layers = None if self.layers == "all" else int(self.layers)
        return Architecture(
            **_head_settings(self), fine_tunes=True, layers=layers, lora_rank=self.lora_rank
        )


def _head_settings(learner: NeuralLearner) -> dict[str, Any]:
    return {name: getattr(learner, name) for name in ("head", "pooling", "projection", "dropout")}
