"""Transcripts by automatic speech recognition (ASR), cached by the content of the audio."""

import contextlib
import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emolab._runtime import versions
from emolab._runtime.digests import digest, samples_hash
from emolab._runtime.files import atomic_write, cache_folder
from emolab.dsp.vad import contains_speech
from emolab.errors import UserError
from emolab.neural.checkpoints import TRANSCRIBER, Checkpoint, find_checkpoint
from emolab.neural.devices import resolve_device

#: Raise it whenever the transcripts change.
VERSION = 1


def has_words(text: str) -> bool:
    """A transcript without letters or digits is a missing value."""
    return any(character.isalnum() for character in text)


@dataclass(frozen=True)
class Transcriber:
    model: str
    revision: str | None
    #: Whisper's code, such as "de"; None detects it in each clip.
    language: str | None
    device: str | None
    #: Whether to keep the transcripts on disk.
    caches: bool = True

    @functools.cached_property
    def checkpoint(self) -> Checkpoint:
        try:
            return find_checkpoint(self.model, self.revision, TRANSCRIBER)
        except UserError as error:
            raise UserError(f"group.text.asr: {error}") from error

    def __call__(self, samples: np.ndarray) -> str:
        """Empty where nobody speaks, because Whisper invents words over silence and noise."""
        key = samples_hash(samples)
        if (text := self.cached(key)) is not None:
            return text
        text = self._recognise(samples) if contains_speech(samples) else ""
        if self.caches:
            with contextlib.suppress(OSError), atomic_write(self._file(key)) as stream:
                stream.write(text.encode())
        return text

    def cached(self, key: int) -> str | None:
        """The stored transcript, if any. `key` is the `samples_hash` of the audio."""
        with contextlib.suppress(OSError, UnicodeError):
            return self._file(key).read_text("utf-8") if self.caches else None
        return None

    def _recognise(self, samples: np.ndarray) -> str:
        from emolab.neural.transcription import transcribe

        return transcribe(self.checkpoint, samples, self.language, resolve_device(self.device))

    def _file(self, key: int) -> Path:
        libraries = versions.installed(*versions.ENCODERS)
        name = digest(VERSION, self.checkpoint.revision, self.language, libraries)
        return cache_folder() / "transcripts" / name / f"{key:013x}.txt"
