"""The hidden states of a pretrained encoder, pooled over time."""

import dataclasses
import functools
import itertools
import math
import platform
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from emolab._runtime import versions
from emolab.dsp.audio import RATE
from emolab.dsp.energy import speech_activity
from emolab.dsp.framing import FRAME, HOP
from emolab.dsp.series import smooth
from emolab.errors import UserError, unknown
from emolab.features import contours
from emolab.features.group import Column, FeatureGroup, Utterance
from emolab.neural.checkpoints import SPEECH_ENCODER, Checkpoint, Layout, find_checkpoint
from emolab.neural.devices import cpu_has_bfloat16, resolve_device

#: Whisper has position embeddings for 30 s.
WINDOW_SAMPLES = 30 * RATE
#: The 25 ms that make one frame.
MIN_SAMPLES = 400
#: With `absolute_level=false`, the loudest 25 ms are scaled to this level, which is −14 dB FS.
LOUDEST_RMS = 0.2
#: Kept before and after the speech, for the weak sounds at its edges.
MARGIN_SAMPLES = RATE // 10
PRECISIONS = ("auto", "float32", "bfloat16", "int8")
_LAYER_SETTINGS = ("first_layer", "last_layer", "layer_step")
STATISTICS = {"mean": "mean", "std": "standard deviation", "max": "maximum", "min": "minimum"}


@dataclasses.dataclass(frozen=True)
class PretrainedEncoder(FeatureGroup):
    """Statistics over time of every unit in the layers of a pretrained encoder.

    Building it fetches the model if the disk lacks it, and does not import torch. Without
    `statistics` it has no columns, and only names the encoder for a learner that reads frames.
    """

    libraries = versions.ENCODERS
    layout: ClassVar[Layout]

    model: str = "openai/whisper-small"
    revision: str | None = None
    layer_step: int = 1
    statistics: Sequence[str] = ("mean", "std")
    precision: str = "auto"
    #: None is the general choice; see `use_device`.
    device: str | None = None
    first_layer: int | None = None
    last_layer: int | None = None
    #: The name of its file in conf/group, such as `wavlm`.
    family: str = "whisper"

    def __post_init__(self) -> None:
        setting = f"group.{self.name}"
        if self.precision not in PRECISIONS:
            raise unknown("precision", self.precision, PRECISIONS)
        if not isinstance(self.statistics, list | tuple):
            raise UserError(f"{setting}.statistics must be a list, such as [mean,std].")
        for statistic in self.statistics:
            if statistic not in STATISTICS:
                raise unknown("statistic", statistic, STATISTICS)
        ordered = tuple(statistic for statistic in STATISTICS if statistic in self.statistics)
        object.__setattr__(self, "statistics", ordered)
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
            return find_checkpoint(
                str(self.model), self.revision and str(self.revision), self.layout
            )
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
        return np.concatenate([[], *(layer(utterance) for layer in self.cached_parts())])

    def cached_parts(self) -> list[FeatureGroup]:
        return [EncoderLayer(self, number) for number in self.layers if self.statistics]

    def by_products(self) -> list[FeatureGroup]:
        skipped = (number for number in range(1, self.layers[-1]) if number not in self.layers)
        return [EncoderLayer(self, number) for number in skipped if self.statistics]

    def frames(self, utterance: Utterance) -> np.ndarray:
        """The hidden states of the kept layers, of shape (layers, frames, width)."""
        empty = np.empty((len(self.layers), 0, self.checkpoint.width), np.float32)
        return np.concatenate([empty, *next(self.encode([utterance], self.layers))], axis=1)

    @abstractmethod
    def encode(
        self, utterances: Sequence[Utterance], layers: range, *, normalize: bool = True
    ) -> Iterator[Iterator[np.ndarray]]:
        """For each utterance, the hidden states (layers, frames, width) of each of its windows.

        Read them in this order. An utterance with nothing to encode has no window.
        """

    def definition(self) -> dict[str, Any]:
        """Without the device, so that a model trained on a GPU can be applied on a CPU."""
        return self._changed_settings("first_layer", "last_layer") | {
            "name": self.name,
            "version": self.version,
            "model": self.checkpoint.source,
            "revision": self.checkpoint.revision,
            "layer_step": self.layer_step,
            "statistics": list(self.statistics),
            "precision": self._precision,
        }

    def _changed_settings(self, *names: str) -> dict[str, Any]:
        """Settings at their defaults are left out, so that stored definitions stay valid."""
        values = {name: getattr(self, name) for name in names}
        return {name: value for name, value in values.items() if value != getattr(type(self), name)}

    def resolved_settings(self) -> dict[str, str]:
        """The settings that give these same features on another day or machine."""
        return {key: self.definition()[key] for key in ("model", "revision", "precision")}

    @property
    def forkable(self) -> bool:
        return resolve_device(self.device) == "cpu"

    @functools.cached_property
    def _precision(self) -> str:
        if self.precision != "auto":
            return self.precision
        on_cpu = resolve_device(self.device) == "cpu"
        if on_cpu and cpu_has_bfloat16():
            return "bfloat16"
        on_x86 = on_cpu and platform.machine() in ("x86_64", "AMD64")
        # Only for w2v-BERT has it been measured that int8 costs no accuracy.
        return "int8" if on_x86 and self.checkpoint.kind == "wav2vec2-bert" else "float32"


@dataclasses.dataclass(frozen=True)
class Encoder(PretrainedEncoder):
    """A speech encoder."""

    layout = SPEECH_ENCODER

    absolute_level: bool = True
    trim: bool = False

    def encode(
        self, utterances: Sequence[Utterance], layers: range, *, normalize: bool = True
    ) -> Iterator[Iterator[np.ndarray]]:
        if not utterances:
            return
        from emolab.neural.encoder import hidden_states

        windows = [self.windows(utterance) for utterance in utterances]
        states = hidden_states(
            self.checkpoint,
            itertools.chain(*windows),
            layers,
            precision=self._precision,
            device=resolve_device(self.device),
            normalize=normalize,
        )
        yield from (itertools.islice(states, len(parts)) for parts in windows)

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
        if len(samples) < MIN_SAMPLES or not samples.any():
            return []
        return np.array_split(samples, math.ceil(len(samples) / WINDOW_SAMPLES))

    def definition(self) -> dict[str, Any]:
        return self._changed_settings("absolute_level", "trim") | super().definition()


@dataclasses.dataclass(frozen=True)
class EncoderLayer(FeatureGroup):
    """One layer of an encoder, whose cache serves every choice of layers that includes it."""

    libraries = versions.ENCODERS

    encoder: PretrainedEncoder
    number: int

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.encoder.name

    @property
    def reads(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.encoder.reads

    @property
    def forkable(self) -> bool:
        return self.encoder.forkable

    @property
    def batched(self) -> bool:
        return self.encoder.batched

    def columns(self) -> list[Column]:
        return [
            Column(f"layer{self.number:02}.{statistic}.{unit}", "", meaning)
            for statistic in self.encoder.statistics
            for meaning in [f"{STATISTICS[statistic]} over time of a unit of layer {self.number}"]
            for unit in range(self.encoder.checkpoint.width)
        ]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        self.prefetch([utterance])
        return utterance.contours[self._key][self.number - 1].ravel()

    def prefetch(self, utterances: Sequence[Utterance]) -> None:
        """Store each utterance's statistics as float32 (layers, statistics, width)."""
        encoder = self.encoder
        pending = [utterance for utterance in utterances if self._key not in utterance.contours]
        layers = range(1, encoder.layers[-1] + 1)
        shape = (len(layers), len(encoder.statistics), encoder.checkpoint.width)
        for utterance, windows in zip(pending, encoder.encode(pending, layers), strict=True):
            values = utterance.contours[self._key] = np.full(shape, np.nan, np.float32)
            if pooled := pool(windows):
                values[:] = np.stack([pooled[name] for name in encoder.statistics], axis=1)

    @property
    def _key(self) -> tuple[PretrainedEncoder, Checkpoint]:
        return self.encoder, self.encoder.checkpoint

    def definition(self) -> dict[str, Any]:
        definition = self.encoder.definition() | {"layer": self.number}
        return {key: value for key, value in definition.items() if key not in _LAYER_SETTINGS}


def encoder_of(groups: Sequence[FeatureGroup]) -> PretrainedEncoder:
    """The one encoder among the groups, for a learner that reads its frames."""
    encoders = [group for group in groups if isinstance(group, PretrainedEncoder)]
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
    if not parts:
        return {}
    frames, means, variances, maxima, minima = map(np.array, zip(*parts, strict=True))
    mean = np.average(means, axis=0, weights=frames)
    variance = np.average(variances + (means - mean) ** 2, axis=0, weights=frames)
    return {"mean": mean, "std": np.sqrt(variance), "max": maxima.max(0), "min": minima.min(0)}
