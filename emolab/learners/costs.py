"""Estimates of the memory and the time that training takes, made before it starts."""

import functools
import time
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from emolab.learners.architecture import FRAMES_PER_SECOND, Backbone
from emolab.neural.checkpoints import CONFORMERS

#: A transformer layer of width w has about 12 w² weights, and a conformer layer twice as many.
WEIGHTS_PER_SQUARED_WIDTH = 12
#: A layer keeps about so many values of its width for each frame, for the backward pass.
ACTIVATIONS_PER_WIDTH = 24
#: Beside a trained weight: gradients, Adam's two moments, the average, and the best epoch's copy.
COPIES_OF_A_TRAINED_WEIGHT = 9
PROCESS_BYTES = 600e6
#: The share of a CPU's peak speed that a network reaches.
EFFICIENCY = 0.6


@dataclass(frozen=True)
class Costs:
    backbone: Backbone
    lora: bool

    @property
    def _layer_scale(self) -> int:
        return 2 if self.backbone.encoder.checkpoint.kind in CONFORMERS else 1

    @property
    def _layer_weights(self) -> int:
        return (
            self._layer_scale
            * WEIGHTS_PER_SQUARED_WIDTH
            * self.backbone.encoder.checkpoint.width**2
        )

    def memory(self, batch_size: int, clip_seconds: float) -> float:
        """In bytes, for one fit."""
        backbone, width = self.backbone, self.backbone.encoder.checkpoint.width
        trained, frames = len(backbone.trained_layers), clip_seconds * backbone.frame_rate
        copies = 2 if self.lora else 2 + COPIES_OF_A_TRAINED_WEIGHT
        weights = self._layer_weights * (backbone.cached_layers[-1] + trained * copies)
        attention = 2 * frames * width / 64  # its scores and their softmax, for heads of width 64
        per_frame = trained * (self._layer_scale * ACTIVATIONS_PER_WIDTH * width + attention)
        per_frame += 4 * len(backbone.head_layers) * width
        return PROCESS_BYTES + 4 * (weights + batch_size * frames * per_frame)

    def encoding_seconds(self, audio_seconds: float) -> float:
        """On one CPU core."""
        return self._forward_seconds(self.backbone.cached_layers[-1] + 1, audio_seconds)

    def training_seconds(self, audio_seconds: float) -> float:
        """For one pass on one CPU core. The backward pass costs up to twice the forward pass."""
        passes = 2 if self.lora else 3
        return passes * self._forward_seconds(len(self.backbone.trained_layers), audio_seconds)

    def _forward_seconds(self, layers: int, audio_seconds: float) -> float:
        operations = 2 * layers * self._layer_weights * audio_seconds * FRAMES_PER_SECOND
        return operations / (EFFICIENCY * _operations_per_second())


@functools.cache
def _operations_per_second() -> float:
    size, times = 512, []
    matrix = np.ones((size, size), np.float32)
    with threadpool_limits(1):
        for _ in range(3):
            started = time.thread_time()
            matrix @ matrix
            times.append(time.thread_time() - started)
    return 2 * size**3 / max(min(times), 1e-4)
