"""The structure of a neural learner's network: its backbone, and the head on top of that."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from emolab.datasets.features import Features
from emolab.errors import UserError
from emolab.features.group import FeatureGroup, Utterance
from emolab.features.groups.encoders import PretrainedEncoder, encoder_of
from emolab.features.groups.text import TextEncoder

#: Of every supported speech encoder.
FRAMES_PER_SECOND = 50
FLOAT16_MAX = float(np.finfo(np.float16).max)


@dataclass(frozen=True)
class Backbone(ABC):
    """An encoder, split into a frozen part, whose output is cached, and a trainable trunk."""

    encoder: PretrainedEncoder

    @property
    @abstractmethod
    def name(self) -> str:
        """Names the frozen part's output in the cache."""

    @property
    @abstractmethod
    def cached_layers(self) -> range:
        """The layers whose outputs are the network's input. 0 is the front end."""

    @property
    @abstractmethod
    def trained_layers(self) -> range: ...

    @property
    @abstractmethod
    def head_layers(self) -> Sequence[int]: ...

    @property
    def frame_rate(self) -> float:
        return FRAMES_PER_SECOND

    def seconds(self, dataset: Features) -> np.ndarray:
        """The length of each row, for estimates."""
        return dataset.seconds

    def trunk(self) -> Any:
        return None

    def encode(self, clips: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        """Each clip's input to the network, as float16 (layers, frames, width)."""
        layers, utterances = self.cached_layers, [Utterance(clip) for clip in clips]
        empty = np.empty((len(layers), 0, self.encoder.checkpoint.width), np.float16)
        for windows in self.encoder.encode(utterances, layers, normalize=not self.trained_layers):
            reduced = (self._reduce(states).clip(-FLOAT16_MAX, FLOAT16_MAX) for states in windows)
            yield np.concatenate([empty, *reduced], axis=1, dtype=np.float16)

    def _reduce(self, states: np.ndarray) -> np.ndarray:
        return states


@dataclass(frozen=True)
class Frozen(Backbone):
    #: This many consecutive frames are averaged.
    stride: int

    @property
    def name(self) -> str:
        return f"stride{self.stride}"

    @property
    def cached_layers(self) -> range:
        return self.encoder.layers

    @property
    def trained_layers(self) -> range:
        return range(0)

    @property
    def head_layers(self) -> Sequence[int]:
        return self.encoder.layers

    @property
    def frame_rate(self) -> float:
        return FRAMES_PER_SECOND / self.stride

    def _reduce(self, states: np.ndarray) -> np.ndarray:
        starts = np.arange(0, states.shape[1], self.stride)
        counts = np.diff(starts, append=states.shape[1]).astype(np.float32)
        return np.add.reduceat(states, starts, axis=1) / counts[:, None]


@dataclass(frozen=True)
class FineTuned(Backbone):
    #: How many layers are trained, from the encoder group's last one down; None is all.
    layers: int | None
    lora_rank: int | None

    @property
    def name(self) -> str:
        return f"layer{self.cached_layers[0]}"

    @property
    def cached_layers(self) -> range:
        return range(self.trained_layers[0] - 1, self.trained_layers[0])

    @property
    def trained_layers(self) -> range:
        last = self.encoder.layers[-1]
        return range(max(last - (self.layers or last), 0) + 1, last + 1)

    @property
    def head_layers(self) -> Sequence[int]:
        return [number for number in self.encoder.layers if number in self.trained_layers]

    def trunk(self) -> Any:
        from emolab.neural.networks import speech_trunk

        checkpoint = self.encoder.checkpoint
        return speech_trunk(checkpoint, self.trained_layers, self.head_layers, self.lora_rank)


@dataclass(frozen=True)
class FineTunedText(FineTuned):
    """Its input is the tokens, so the frozen layers run in every step."""

    def seconds(self, dataset: Features) -> np.ndarray:
        """Of the audio that has as many frames as the text has tokens, at four letters each."""
        lengths = dataset.table["transcript"].str.len() if "transcript" in dataset.table else 0
        return np.zeros(len(dataset.table)) + np.asarray(lengths / 4 + 2) / FRAMES_PER_SECOND

    def trunk(self) -> Any:
        from emolab.neural.text import text_trunk

        checkpoint = self.encoder.checkpoint
        return text_trunk(checkpoint, self.trained_layers, self.head_layers, self.lora_rank)


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """With the model's encoder, this is all that is needed to build the network again."""

    #: A user's module, called with `layers`, `width` and `outputs`; None for the built-in head.
    head: Callable[..., Any] | None
    pooling: str
    projection: int
    dropout: float
    fine_tunes: bool
    frame_stride: int = 1
    layers: int | None = None
    lora_rank: int | None = None

    def backbone(self, groups: Sequence[FeatureGroup]) -> Backbone:
        encoder = encoder_of(groups)
        if isinstance(encoder, TextEncoder):
            if not self.fine_tunes:
                raise UserError(
                    "learner=head needs a speech encoder. For text, use learner=finetune."
                )
            return FineTunedText(encoder, self.layers, self.lora_rank)
        if self.fine_tunes:
            return FineTuned(encoder, self.layers, self.lora_rank)
        return Frozen(encoder, self.frame_stride)

    def build(self, backbone: Backbone, outputs: int) -> Any:
        """A new, untrained network."""
        from emolab.neural.networks import Network, PoolingHead

        make_head = self.head or functools.partial(
            PoolingHead, pooling=self.pooling, projection=self.projection, dropout=self.dropout
        )
        layers, width = len(backbone.head_layers), backbone.encoder.checkpoint.width
        head = make_head(layers=layers, width=width, outputs=outputs)
        return Network(head, (layers, width), outputs, backbone.trunk())
