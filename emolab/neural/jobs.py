"""What a training job consists of, and what it gives back. This does not import torch."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np


class Inputs(Protocol):
    """The network's input for each row, as an array of shape (layers, frames, width)."""

    def load(self, row: int) -> np.ndarray:
        """The row as it is."""

    def draw(self, row: int, random: np.random.Generator) -> np.ndarray:
        """The row with a random augmentation, for one training step."""


class Objective(NamedTuple):
    """One term of the loss: cross-entropy for classes, or 1 - CCC for ratings."""

    #: Which of the network's outputs it applies to.
    outputs: slice
    #: Shape (rows, outputs). For classes, each row's weighted share of each class.
    weights: np.ndarray
    #: Standardised ratings of the same shape; None for classes.
    ratings: np.ndarray | None = None
    importance: float = 1.0


class Validation(NamedTuple):
    """How good the outputs for the held-out rows are, after calibration."""

    loss: float
    score: float
    #: The factor for each output that calibrates it.
    scales: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Job:
    """It can be pickled, for worker processes. Rows are numbered from 0."""

    build_network: Callable[[], Any]
    inputs: Inputs
    objectives: list[Objective]
    train_rows: np.ndarray
    validation_rows: np.ndarray
    #: From the network's outputs for `validation_rows`.
    validate: Callable[[np.ndarray], Validation]
    epochs: int
    patience: int
    #: Whether to train again on all rows, for the number of epochs that was best.
    refit: bool
    batch_size: int
    learning_rate: float
    trunk_learning_rate: float
    weight_decay: float
    seed: int
    device: str
    mixed_precision: bool
    #: A folder for the state after each epoch, from which an interrupted job continues.
    checkpoints: Path | None
    #: What to tell the user if the device runs out of memory.
    memory_advice: str


class Trained(NamedTuple):
    weights: dict[str, np.ndarray]
    #: Of the best epoch; None without validation rows.
    scales: np.ndarray | None
    best_epoch: int
    #: For each epoch: its `train_loss`, and any `validation_loss` and `validation_score`.
    history: list[dict[str, float]]
