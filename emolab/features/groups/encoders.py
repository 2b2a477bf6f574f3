"""The hidden states of a pretrained speech encoder, pooled over time."""

import dataclasses
import functools
import importlib.util
import math
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emolab.dsp.audio import RATE
from emolab.dsp.energy import speech_activity
from emolab.dsp.framing import FRAME, HOP
from emolab.dsp.series import smooth
from emolab.errors import UserError, import_extra, unknown
from emolab.features import contours
from emolab.features.group import Column, FeatureGroup, Utterance
from emolab.neural.checkpoints import Checkpoint, find_checkpoint

#: Whisper has position embeddings for no more.
WINDOW_SAMPLES = 30 * RATE
#: The 25 ms that make one frame.
FEWEST_SAMPLES = 400
#: Of the loudest 25 ms, where the recording's own level is set aside: −14 dB FS.
LOUDEST_RMS = 0.2
#: Kept before and after the speech, for the weak sounds at its edges.
MARGIN_SAMPLES = RATE // 10
PRECISIONS = ("auto", "float32", "bfloat16", "int8")
STATISTICS = {"mean": "mean", "std": "standard deviation", "max": "maximum", "min": "minimum"}


@dataclasses.dataclass(frozen=True)
class Whisper(FeatureGroup):
    """Statistics over time of every unit in the layers of a pretrained speech encoder.

    Building it fetches the model if the disk lacks it, and does not import torch.
    """

    name = "whisper"

    model: str = "openai/whisper-small"
    revision: str | None = None
    layer_step: int = 1
    statistics: Sequence[str] = ("mean", "std")
    precision: str = "auto"
    device: str = "cpu"
    first_layer: int | None = None
    last_layer: int | None = None
    absolute_level: bool = True
    trim: bool = False

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise unknown("precision", self.precision, PRECISIONS)
        if isinstance(self.statistics, str) or not self.statistics:
            raise UserError("group.whisper.statistics must be a list, such as [mean,std].")
        for statistic in self.statistics:
            if statistic not in STATISTICS:
                raise unknown("statistic", statistic, STATISTICS)
        for module in ("torch", "transformers"):
            if importlib.util.find_spec(module) is None:
                import_extra(module, extra="neural")
        for name in ("first_layer", "last_layer"):
            if (n := getattr(self, name)) is not None and not (isinstance(n, int) and n >= 1):
                raise UserError(f"group.whisper.{name} must be null or a layer's number, from 1.")
        layers = self.checkpoint.layers
        if not (isinstance(self.layer_step, int) and 1 <= self.layer_step <= layers):
            raise UserError(f"group.whisper.layer_step must be a whole number from 1 to {layers}.")
        if not self._layers:
            raise UserError("group.whisper.last_layer lies below first_layer or layer_step.")

    @functools.cached_property
    def checkpoint(self) -> Checkpoint:
        return find_checkpoint(str(self.model), self.revision and str(self.revision))

    def columns(self) -> list[Column]:
        return [
            Column(f"layer{layer:02}.{statistic}.{unit}", "", meaning)
            for layer in self._layers
            for statistic in self._statistics
            for meaning in [f"{STATISTICS[statistic]} over time of a unit of layer {layer}"]
            for unit in range(self.checkpoint.width)
        ]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        from emolab.neural.encoder import hidden_states

        samples, checkpoint = self._heard(utterance), self.checkpoint
        if len(samples) < FEWEST_SAMPLES or not samples.any():
            return np.full(len(self._layers) * len(self._statistics) * checkpoint.width, np.nan)
        # Windows of equal length, so that the last is never a scrap.
        windows = np.array_split(samples, math.ceil(len(samples) / WINDOW_SAMPLES))
        pooled = pool(
            hidden_states(
                checkpoint, window, self._layers, precision=self._precision, device=self.device
            )
            for window in windows
        )
        values = np.stack([pooled[statistic] for statistic in self._statistics], axis=1)
        return values.ravel().astype(np.float32)  # so that a large table holds the very same

    def definition(self) -> dict[str, Any]:
        """Without the device, so that a model trained on a GPU can be applied on a CPU."""
        # Left out at their defaults, so that they change no definition that is already stored.
        options = {
            name: getattr(self, name)
            for name in ("first_layer", "last_layer", "absolute_level", "trim")
            if getattr(self, name) != getattr(Whisper, name)
        }
        return options | {
            "name": self.name,
            "version": self.version,
            "model": self.checkpoint.source,
            "revision": self.checkpoint.revision,
            "layer_step": self.layer_step,
            "statistics": self._statistics,
            "precision": self._precision,
        }

    def resolved_settings(self) -> dict[str, str]:
        """The settings that give these same features on another day or machine."""
        return {key: self.definition()[key] for key in ("model", "revision", "precision")}

    @property
    def forkable(self) -> bool:
        return self.device == "cpu"

    def _heard(self, utterance: Utterance) -> np.ndarray:
        samples = utterance.samples
        if not self.absolute_level:
            samples = contours.signal(utterance).samples * LOUDEST_RMS
        if self.trim:
            speech = np.flatnonzero(speech_activity(smooth(contours.level(utterance, FRAME), 8)))
            if speech.size:
                first, last = speech[0] * HOP, speech[-1] * HOP + FRAME
                samples = samples[max(0, first - MARGIN_SAMPLES) : last + MARGIN_SAMPLES]
        return samples

    @property
    def _layers(self) -> range:
        top = self.checkpoint.layers
        first, last = self.first_layer or self.layer_step, self.last_layer or top
        return range(min(first, top), min(last, top) + 1, self.layer_step)

    @property
    def _statistics(self) -> list[str]:
        return [statistic for statistic in STATISTICS if statistic in self.statistics]

    @functools.cached_property
    def _precision(self) -> str:
        if self.precision != "auto":
            return self.precision
        if self.device == "cpu" and _cpu_has_bfloat16():
            return "bfloat16"
        on_x86 = self.device == "cpu" and platform.machine() in ("x86_64", "AMD64")
        # Only for w2v-BERT has it been measured that int8 costs no accuracy.
        return "int8" if on_x86 and self.checkpoint.kind == "wav2vec2-bert" else "float32"


def pool(windows: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    """The statistics over all frames of (layers, frames, width) arrays, one in memory at a time."""
    parts = [
        (
            states.shape[1],
            states.mean(axis=1, dtype=np.float64),
            states.var(axis=1),
            states.max(axis=1),
            states.min(axis=1),
        )
        for states in windows
    ]
    frames, means, variances, maxima, minima = map(np.array, zip(*parts, strict=True))
    mean = np.average(means, axis=0, weights=frames)
    variance = np.average(variances + (means - mean) ** 2, axis=0, weights=frames)
    return {"mean": mean, "std": np.sqrt(variance), "max": maxima.max(0), "min": minima.min(0)}


def _cpu_has_bfloat16() -> bool:
    """Without these instructions torch emulates bfloat16, more slowly than it runs float32."""
    description = Path("/proc/cpuinfo")
    return description.exists() and "avx512_bf16" in description.read_text()
