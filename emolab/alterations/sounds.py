"""A user's folder of noises, voices or room responses."""

import dataclasses
import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from emolab._runtime.digests import digest
from emolab.alterations.base import SIDES
from emolab.corpora.cells import examples
from emolab.corpora.files import Location, audio_files, existing_folder
from emolab.dsp.audio import AudioError, read_audio, read_header
from emolab.errors import UserError
from emolab.features.cache import content_key

#: A longer file is read a piece at a time.
PIECE_SECONDS = 30
#: Draws of a piece or an excerpt, before the folder is taken to be silent.
ATTEMPTS = 100


class Sound(NamedTuple):
    content: str
    seconds: float
    file: str

    @property
    def side(self) -> str:
        """By its own bytes, so that no other file, name or seed can move it to the other side."""
        return SIDES[int(self.content, 16) % 2]

    def opening(self) -> np.ndarray:
        return _piece(self, 0)


@dataclasses.dataclass(frozen=True)
class Sounds:
    """Audio files, known by their content. With `divide`, each serves one side alone."""

    folder: Path
    files: tuple[Sound, ...] = dataclasses.field(hash=False, repr=False)
    divide: bool = True
    notes: tuple[str, ...] = ()

    @classmethod
    def read(cls, folder: Location, *, divide: bool = True, option: str = "folder") -> Self:
        root = existing_folder(folder, option)
        found = {}
        for file in audio_files(root):
            try:
                seconds = read_header(file).seconds
            except AudioError as error:
                raise UserError(f"{option}: {file}: {error}. Mend or remove it.") from error
            content = content_key(file)
            found[content] = Sound(content, seconds, file)
        if not found:
            raise UserError(f"{option}: {root} holds no audio files.")
        return cls(root, tuple(sorted(found.values())), divide)

    def only(self, usable: Callable[[Sound], bool], fault: str) -> Self:
        """Without the files that are not `usable`. A note says that those have the `fault`."""
        unusable = sorted(sound.file for sound in self.files if not usable(sound))
        if not unusable:
            return self
        names = examples((Path(file).name for file in unusable), limit=10)
        if len(unusable) == len(self.files):
            raise UserError(f"All files in {self.folder} {fault}: {names}. Choose another folder.")
        note = f"{len(unusable)} file(s) in {self.folder} {fault}, and were left out: {names}."
        kept = tuple(filter(usable, self.files))
        return dataclasses.replace(self, files=kept, notes=(*self.notes, note))

    def definition(self) -> dict[str, object]:
        return {"content": digest([sound.content for sound in self.files]), "divide": self.divide}

    def of(self, side: str) -> list[Sound]:
        if not self._by_side[side]:
            raise UserError(
                f"Each sound serves either training or testing, and none of the {len(self.files)} "
                f"in {self.folder} falls to {side}ing. Add sounds, or set divide=false beside the "
                f"folder if it is used for {side}ing alone."
            )
        return self._by_side[side]

    def excerpt(self, side: str, length: int, random: np.random.Generator) -> np.ndarray:
        """`length` samples that are not all silent, from any point of a sound, repeated to fit."""
        for _ in range(ATTEMPTS):
            sound = self._draw(side, random)
            piece = _piece(sound, int(random.integers(_pieces(sound))))
            if piece.any() and (excerpt := looped(piece, length, random)).any():
                return excerpt
        raise self._silent()

    def opening(self, side: str, random: np.random.Generator) -> np.ndarray:
        """The first piece of a sound."""
        return self._draw(side, random).opening()

    @functools.cached_property
    def _by_side(self) -> dict[str, list[Sound]]:
        return {
            side: [s for s in self.files if s.side == side or not self.divide] for side in SIDES
        }

    def _draw(self, side: str, random: np.random.Generator) -> Sound:
        sounds = self.of(side)
        return sounds[random.integers(len(sounds))]

    def _silent(self) -> UserError:
        return UserError(f"The sounds in {self.folder} are silent.")


def looped(sound: np.ndarray, length: int, random: np.random.Generator) -> np.ndarray:
    return sound.take(random.integers(len(sound)) + np.arange(length), mode="wrap").astype(float)


def _pieces(sound: Sound) -> int:
    return max(1, math.ceil(sound.seconds / PIECE_SECONDS))


@functools.lru_cache(maxsize=64)
def _piece(sound: Sound, number: int) -> np.ndarray:
    seconds = sound.seconds / _pieces(sound)
    try:
        return read_audio(sound.file, number * seconds, (number + 1) * seconds)
    except AudioError as error:
        # As an AudioError, it would be blamed on the clip that is being altered.
        raise UserError(f"{sound.file}: {error}. Mend or remove it.") from error
