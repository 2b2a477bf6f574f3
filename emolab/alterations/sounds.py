"""A user's folder of noises, voices or room impulse responses."""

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
#: After this many silent excerpts in a row, the folder counts as silent.
ATTEMPTS = 100


class Sound(NamedTuple):
    #: A hash of the file's bytes.
    content: str
    seconds: float
    file: str

    @property
    def side(self) -> str:
        """Training or testing. Only the file's bytes decide, not its name, the seed or others."""
        return SIDES[int(self.content, 16) % 2]

    def first_piece(self) -> np.ndarray:
        return _read_piece(self, 0)


@dataclasses.dataclass(frozen=True)
class Sounds:
    """A folder's audio files. With `divide`, each is used for either training or testing."""

    folder: Path
    files: tuple[Sound, ...] = dataclasses.field(hash=False, repr=False)
    divide: bool = True
    notes: tuple[str, ...] = ()

    @classmethod
    def read(cls, folder: Location, *, divide: bool = True, option: str = "folder") -> Self:
        root = existing_folder(folder, option)
        by_content = {}
        for file in audio_files(root):
            try:
                seconds = read_header(file).seconds
            except AudioError as error:
                raise UserError(f"{option}: {file}: {error}. Fix or remove it.") from error
            content = content_key(file)
            by_content[content] = Sound(content, seconds, file)
        if not by_content:
            raise UserError(f"{option}: {root} holds no audio files.")
        return cls(root, tuple(sorted(by_content.values())), divide)

    def select(self, usable: Callable[[Sound], bool], fault: str) -> Self:
        """Keep the files that are `usable`, and add a note that the others have the `fault`."""
        unusable = sorted(sound.file for sound in self.files if not usable(sound))
        if not unusable:
            return self
        names = examples((Path(file).name for file in unusable), limit=10)
        if len(unusable) == len(self.files):
            raise UserError(f"All files in {self.folder} {fault}: {names}. Choose another folder.")
        note = f"{len(unusable)} file(s) in {self.folder} {fault}, and were left out: {names}."
        selected = tuple(filter(usable, self.files))
        return dataclasses.replace(self, files=selected, notes=(*self.notes, note))

    def definition(self) -> dict[str, object]:
        return {"content": digest([sound.content for sound in self.files]), "divide": self.divide}

    def for_side(self, side: str) -> list[Sound]:
        if not self._by_side[side]:
            raise UserError(
                f"Each sound is used for either training or testing, and none of the "
                f"{len(self.files)} in {self.folder} is assigned to {side}ing. Add sounds, or set "
                f"divide=false next to the folder's option if it is used only for {side}ing."
            )
        return self._by_side[side]

    def excerpt(self, side: str, length: int, random: np.random.Generator) -> np.ndarray:
        """`length` samples from a random point of a random sound, looped if it is too short."""
        for _ in range(ATTEMPTS):
            sound = self.draw(side, random)
            piece = _read_piece(sound, int(random.integers(_count_pieces(sound))))
            if piece.any() and (excerpt := random_loop(piece, length, random)).any():
                return excerpt
        raise UserError(f"The sounds in {self.folder} are silent. Choose another folder.")

    def draw(self, side: str, random: np.random.Generator) -> Sound:
        sounds = self.for_side(side)
        return sounds[random.integers(len(sounds))]

    @functools.cached_property
    def _by_side(self) -> dict[str, list[Sound]]:
        return {
            side: [s for s in self.files if s.side == side or not self.divide] for side in SIDES
        }


def optional_sounds(folder: Location | None, divide: bool, option: str) -> Sounds | None:
    """Read the folder that `option` names, if the user gave one."""
    return None if folder is None else Sounds.read(folder, divide=divide, option=option)


def random_loop(sound: np.ndarray, length: int, random: np.random.Generator) -> np.ndarray:
    return sound.take(random.integers(len(sound)) + np.arange(length), mode="wrap").astype(float)


def _count_pieces(sound: Sound) -> int:
    return max(1, math.ceil(sound.seconds / PIECE_SECONDS))


@functools.lru_cache(maxsize=64)
def _read_piece(sound: Sound, number: int) -> np.ndarray:
    seconds = sound.seconds / _count_pieces(sound)
    try:
        return read_audio(sound.file, number * seconds, (number + 1) * seconds)
    except AudioError as error:
        # As an AudioError, it would be blamed on the clip that is being altered.
        raise UserError(f"{sound.file}: {error}. Fix or remove it.") from error
