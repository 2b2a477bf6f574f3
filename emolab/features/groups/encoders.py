"""The hidden states of a pretrained speech encoder, pooled over time."""

import dataclasses
import functools
import importlib.util
import math
import platform
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emolab._runtime import versions
from emolab.dsp.audio import RATE
from emolab.dsp.energy import speech_activity
from emolab.dsp.framing import FRAME, HOP
from emolab.dsp.series import smooth
from emolab.errors import UserError, import_extra, unknown
from emolab.features import contours
from emolab.features.group import Column, FeatureGroup, Utterance, once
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
_CHOICE_OF_LAYERS = ("first_layer", "last_layer", "layer_step")
STATISTICS = {"mean": "mean", "std": "standard deviation", "max": "maximum", "min": "minimum"}


@dataclasses.dataclass(frozen=True)
class Encoder(FeatureGroup):
    """Statistics over time of every unit in the layers of a pretrained speech encoder.

    Building it fetches the model if the disk lacks it, and does not import torch.
    """

    libraries = versions.ENCODERS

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
    #: The name of its file in conf/group, such as `wavlm`.
    family: str = "whisper"

    def __post_init__(self) -> None:
        setting = f"group.{self.name}"
        if self.precision not in PRECISIONS:
            raise unknown("precision", self.precision, PRECISIONS)
        if isinstance(self.statistics, str) or not self.statistics:
            raise UserError(f"{setting}.statistics must be a list, such as [mean,std].")
        for statistic in self.statistics:
            if statistic not in STATISTICS:
                raise unknown("statistic", statistic, STATISTICS)
        ordered = tuple(statistic for statistic in STATISTICS if statistic in self.statistics)
        object.__setattr__(self, "statistics", ordered)
        for module in ("torch", "transformers"):
            if importlib.util.find_spec(module) is None:
                import_extra(module, extra="neural")
        for name in ("first_layer", "last_layer"):
            if (n := getattr(self, name)) is not None and not (isinstance(n, int) and n >= 1):
                raise UserError(f"{setting}.{name} must be null or a layer's number, from 1.")
        layers = self.checkpoint.layers
        if not (isinstance(self.layer_step, int) and 1 <= self.layer_step <= layers):
            raise UserError(f"{setting}.layer_step must be a whole number from 1 to {layers}.")
        if not self.layers:
            raise UserError(f"{setting}.last_layer lies below first_layer or layer_step.")

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.family

    @functools.cached_property
    def checkpoint(self) -> Checkpoint:
        try:
            return find_checkpoint(str(self.model), self.revision and str(self.revision))
        except UserError as error:
            raise UserError(f"group.{self.name}.model: {error}") from error

    @property
    def layers(self) -> range:
        """The numbers of the layers that are kept, counted from 1."""
        top = self.checkpoint.layers
        first, last = self.first_layer or self.layer_step, self.last_layer or top
        return range(min(first, top), min(last, top) + 1, self.layer_step)

    def columns(self) -> list[Column]:
        return [column for layer in self.cached_parts() for column in layer.columns()]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        return np.concatenate([layer(utterance) for layer in self.cached_parts()])

    def cached_parts(self) -> list[FeatureGroup]:
        return [EncoderLayer(self, number) for number in self.layers]

    def by_products(self) -> list[FeatureGroup]:
        passed = (number for number in range(1, self.layers[-1]) if number not in self.layers)
        return [EncoderLayer(self, number) for number in passed]

    def frames(self, utterance: Utterance) -> np.ndarray:
        """The hidden states of the kept layers, of shape (layers, frames, width)."""
        kept = np.array(self.layers) - 1
        empty = np.empty((len(kept), 0, self.checkpoint.width), np.float32)
        return np.concatenate([empty, *(states[kept] for states in self.encode(utterance))], axis=1)

    def encode(self, utterance: Utterance) -> Iterator[np.ndarray]:
        """For each of `windows`, the hidden states of all layers up to the last that is kept."""
        from emolab.neural.encoder import hidden_states

        depth, options = self.layers[-1], {"precision": self._precision, "device": self.device}
        for window in self.windows(utterance):
            yield hidden_states(self.checkpoint, window, depth, **options)

    def windows(self, utterance: Utterance) -> list[np.ndarray]:
        """What the encoder is given: none for silence, and equal parts for more than 30 s."""
        samples = utterance.samples
        if not self.absolute_level:
            samples = contours.signal(utterance).samples * LOUDEST_RMS
        if self.trim:
            speech = np.flatnonzero(speech_activity(smooth(contours.level(utterance, FRAME), 8)))
            if speech.size:
                first, last = speech[0] * HOP, speech[-1] * HOP + FRAME
                samples = samples[max(0, first - MARGIN_SAMPLES) : last + MARGIN_SAMPLES]
        if len(samples) < FEWEST_SAMPLES or not samples.any():
            return []
        return np.array_split(samples, math.ceil(len(samples) / WINDOW_SAMPLES))

    def definition(self) -> dict[str, Any]:
        """Without the device, so that a model trained on a GPU can be applied on a CPU."""
        # Left out at their defaults, so that they change no definition that is already stored.
        options = {
            name: getattr(self, name)
            for name in ("first_layer", "last_layer", "absolute_level", "trim")
            if getattr(self, name) != getattr(Encoder, name)
        }
        return options | {
            "name": self.name,
            "version": self.version,
            "model": self.checkpoint.source,
            "revision": self.checkpoint.revision,
            "layer_step": self.layer_step,
            "statistics": list(self.statistics),
            "precision": self._precision,
        }

    def resolved_settings(self) -> dict[str, str]:
        """The settings that give these same features on another day or machine."""
        return {key: self.definition()[key] for key in ("model", "revision", "precision")}

    @property
    def forkable(self) -> bool:
        return self.device == "cpu"

    @functools.cached_property
    def _precision(self) -> str:
        if self.precision != "auto":
            return self.precision
        if self.device == "cpu" and _cpu_has_bfloat16():
            return "bfloat16"
        on_x86 = self.device == "cpu" and platform.machine() in ("x86_64", "AMD64")
        # Only for w2v-BERT has it been measured that int8 costs no accuracy.
        return "int8" if on_x86 and self.checkpoint.kind == "wav2vec2-bert" else "float32"


@dataclasses.dataclass(frozen=True)
class EncoderLayer(FeatureGroup):
    """One layer of an `Encoder`, whose cache serves every choice of layers that includes it."""

    libraries = versions.ENCODERS

    encoder: Encoder
    number: int

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.encoder.name

    @property
    def forkable(self) -> bool:
        return self.encoder.forkable

    def columns(self) -> list[Column]:
        return [
            Column(f"layer{self.number:02}.{statistic}.{unit}", "", meaning)
            for statistic in self.encoder.statistics
            for meaning in [f"{STATISTICS[statistic]} over time of a unit of layer {self.number}"]
            for unit in range(self.encoder.checkpoint.width)
        ]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        return _pooled_layers(utterance, self.encoder)[self.number - 1].ravel()

    def definition(self) -> dict[str, Any]:
        definition = self.encoder.definition() | {"layer": self.number}
        return {key: value for key, value in definition.items() if key not in _CHOICE_OF_LAYERS}


@once
def _pooled_layers(utterance: Utterance, encoder: Encoder) -> np.ndarray:
    """Shape (layers, statistics, width). In float32, as a large table holds them."""
    if not encoder.windows(utterance):
        shape = (encoder.layers[-1], len(encoder.statistics), encoder.checkpoint.width)
        return np.full(shape, np.nan, np.float32)
    pooled = pool(encoder.encode(utterance))
    return np.stack([pooled[name] for name in encoder.statistics], axis=1).astype(np.float32)


def encoder_of(groups: Sequence[FeatureGroup]) -> Encoder:
    """The one speech encoder among the groups, for a learner that reads its frames."""
    encoders = [group for group in groups if isinstance(group, Encoder)]
    if len(encoders) != 1:
        raise UserError(
            f"The learner needs one speech encoder among the features, not {len(encoders)}. Set "
            "features to whisper, w2vbert, wavlm, hubert or wav2vec2."
        )
    return encoders[0]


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
