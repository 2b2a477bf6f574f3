"""Embeddings of what was said, by a pretrained text encoder."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from emolab.errors import UserError
from emolab.features.group import Utterance
from emolab.features.groups.encoders import PretrainedEncoder
from emolab.features.transcripts import Transcriber, has_words
from emolab.neural.checkpoints import TEXT_ENCODER
from emolab.neural.devices import resolve_device

#: Transcribes for a model that was trained on a corpus's own transcripts.
DEFAULT_ASR = "openai/whisper-small"


@dataclasses.dataclass(frozen=True)
class TextEncoder(PretrainedEncoder):
    """Its frames are the transcript's tokens."""

    layout = TEXT_ENCODER
    reads_words = True

    family: str = "text"
    #: The Whisper model that transcribes; None takes the corpus's transcripts.
    asr: str | None = None
    asr_revision: str | None = None
    language: str | None = None
    #: Set by `for_prediction`: transcribe only the utterances that come without a transcript.
    prefers_given: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.precision == "int8":
            raise UserError("group.text.precision is auto, float32 or bfloat16.")
        if self.language is False:  # YAML reads Norwegian's code as a boolean
            object.__setattr__(self, "language", "no")

    @property
    def reads(self) -> tuple[str, ...]:  # type: ignore[override]
        if self.prefers_given:
            return ("audio", "transcript")
        return ("audio",) if self.asr else ("transcript",)

    @property
    def batched(self) -> bool:
        return True  # a sentence has too few tokens to keep even a CPU busy

    @functools.cached_property
    def transcriber(self) -> Transcriber:
        model, caches = str(self.asr or DEFAULT_ASR), not self.prefers_given
        return Transcriber(model, self.asr_revision, self.language, self.device, caches)

    def transcript(self, utterance: Utterance) -> str:
        uses_given = bool(utterance.transcript) if self.prefers_given else not self.asr
        return utterance.transcript if uses_given else self.transcriber(utterance.samples)

    def windows(self, text: str) -> list[np.ndarray]:
        from emolab.neural.text import tokenize

        return tokenize(self.checkpoint, text) if has_words(text) else []

    def encode(
        self, utterances: Sequence[Utterance], layers: range, *, normalize: bool = True
    ) -> Iterator[Iterator[np.ndarray]]:
        if not utterances:
            return
        from emolab.neural.text import token_states

        windows = [self.windows(self.transcript(utterance)) for utterance in utterances]
        options = {"precision": self._precision, "device": resolve_device(self.device)}
        states = iter(
            token_states(self.checkpoint, [*itertools.chain(*windows)], layers, **options)
        )
        yield from (itertools.islice(states, len(parts)) for parts in windows)

    def for_prediction(self, *, has_audio: bool, has_text: bool) -> TextEncoder:
        if not has_audio:
            return dataclasses.replace(self, prefers_given=False, asr=None, asr_revision=None)
        if not has_text:
            return dataclasses.replace(self, prefers_given=False, asr=self.asr or DEFAULT_ASR)
        return dataclasses.replace(self, prefers_given=True)

    def definition(self) -> dict[str, Any]:
        definition = super().definition() | self._changed_settings("language", "prefers_given")
        if self.prefers_given:  # Whisper is fetched only once an utterance needs it
            return definition | {"asr": self.asr, "asr_revision": self.asr_revision}
        return definition | self._asr_settings()

    def resolved_settings(self) -> dict[str, str]:
        return super().resolved_settings() | self._asr_settings()

    def _asr_settings(self) -> dict[str, str]:
        if not self.asr:
            return {}
        checkpoint = self.transcriber.checkpoint
        return {"asr": checkpoint.source, "asr_revision": checkpoint.revision}
