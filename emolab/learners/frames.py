"""The frames that a network reads: cached on disk once, and augmented anew in each epoch."""

import contextlib
import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np

from emolab._runtime.files import atomic_write, cache_folder
from emolab._runtime.parallel import Workers
from emolab.alterations.base import Seeded
from emolab.datasets.features import Features
from emolab.features.altered import band_limited, with_alteration
from emolab.features.cache import GroupCache
from emolab.learners.architecture import Backbone

#: The clips that one worker encodes at a time.
BATCH_CLIPS = 32
#: The length of one time mask.
MASK_SECONDS = 0.2


def frames_folder() -> Path:
    return cache_folder() / "frames"


@dataclass(frozen=True, eq=False)
class FrameCache:
    """One float16 file for each clip, named by the hash of its samples."""

    dataset: Features
    backbone: Backbone

    @functools.cached_property
    def folder(self) -> Path:
        encoder = dataclasses.replace(self.backbone.encoder, statistics=())
        [group] = band_limited([encoder], self.dataset.bandwidth)
        group = with_alteration(group, self.dataset.alteration)
        return GroupCache(frames_folder(), group).folder / self.backbone.name

    def missing(self) -> np.ndarray:
        """The rows that `fill` has to encode."""
        return np.flatnonzero([not self._has(row) for row in range(len(self.dataset.table))])

    def size(self, rows: np.ndarray) -> float:
        """An upper estimate of the bytes that these rows take."""
        frames = np.ceil(self.dataset.seconds[rows] * self.backbone.frame_rate).sum()
        return (
            2 * frames * len(self.backbone.cached_layers) * self.backbone.encoder.checkpoint.width
        )

    def fill(self, rows: np.ndarray, workers: Workers) -> None:
        self._store(rows[:1])  # loads the encoder, which the forked workers then share
        size = min(BATCH_CLIPS, math.ceil(len(rows) / workers.count)) or 1
        list(workers.map(self._store, [rows[n : n + size] for n in range(1, len(rows), size)]))

    def load(self, row: int) -> np.ndarray:
        """A row that the cache lacks is encoded and stored, since training reads it again."""
        frames = self._read(row)
        if frames is None:
            [frames] = self._encode([row])
            self._write(row, frames)
        return frames

    def read_or_encode(self, rows: Sequence[int]) -> Iterator[np.ndarray]:
        """For prediction, which reads each row once, and so stores nothing."""
        stored = [self._read(row) for row in rows]
        encoded = self._encode([row for row, one in zip(rows, stored, strict=True) if one is None])
        return (next(encoded) if frames is None else frames for frames in stored)

    def _store(self, rows: np.ndarray) -> None:
        for row, frames in zip(rows, self._encode(rows), strict=True):
            self._write(row, frames)

    def _write(self, row: int, frames: np.ndarray) -> None:
        with contextlib.suppress(OSError), atomic_write(self._file(row)) as stream:
            np.save(stream, frames)

    def _encode(self, rows: Sequence[int] | np.ndarray) -> Iterator[np.ndarray]:
        clips = self.dataset.read("audio", np.array(rows, dtype=int)) if len(rows) else ()
        return self.backbone.encode(list(clips))

    def _read(self, row: int) -> np.ndarray | None:
        if self.dataset.prints.size:  # unlabelled rows have no hashes
            with contextlib.suppress(OSError, ValueError, EOFError):
                return np.load(self._file(row))
        return None

    def _has(self, row: int) -> bool:
        return self._file(row).is_file()

    def _file(self, row: int) -> Path:
        return self.folder / f"{int(self.dataset.prints[row, 0]):013x}.npy"


def frame_caches(dataset: Features, backbone: Backbone) -> list[FrameCache]:
    """For the audio as it is, and for each augmented copy that is not drawn anew in each epoch."""
    copies = (dataset.variant(number) for number in range(len(dataset.copies)))
    fixed = (copy for copy in copies if not _is_redrawn(copy, backbone))
    return [FrameCache(variant, backbone) for variant in itertools.chain([dataset], fixed)]


def _is_redrawn(variant: Features, backbone: Backbone) -> bool:
    """A frozen encoder keeps its copies: encoding new ones would cost far more than an epoch."""
    return bool(backbone.trained_layers) and isinstance(variant.alteration, Seeded)


class TrainingInputs:
    """The `Inputs` of a training job, whose row n is the dataset's row `rows[n]`."""

    def __init__(
        self,
        dataset: Features,
        rows: np.ndarray,
        backbone: Backbone,
        max_seconds: float,
        masking: float,
    ) -> None:
        self.rows, self.backbone, self.masking = rows, backbone, masking
        self.max_frames = math.ceil(max_seconds * backbone.frame_rate)
        variants = [dataset, *map(dataset.variant, range(len(dataset.copies)))]
        self.caches = [FrameCache(variant, backbone) for variant in variants]

    def load(self, row: int) -> np.ndarray:
        frames = self.caches[0].load(self.rows[row])
        return self._crop(frames, max(frames.shape[1] - self.max_frames, 0) // 2)

    def draw(self, row: int, random: np.random.Generator) -> np.ndarray:
        cache = self.caches[random.integers(len(self.caches))]
        if _is_redrawn(cache.dataset, self.backbone):
            seeded = cast(Seeded, cache.dataset.alteration)
            alteration = dataclasses.replace(seeded, copy=int(random.integers(2**31)))
            variant = dataclasses.replace(cache.dataset, alteration=alteration)
            [frames] = self.backbone.encode(list(variant.read("audio", self.rows[[row]])))
        else:
            frames = cache.load(self.rows[row])
        frames = self._crop(frames, random.integers(max(frames.shape[1] - self.max_frames, 0) + 1))
        return self._mask(frames, random)

    def _crop(self, frames: np.ndarray, start: int | np.integer) -> np.ndarray:
        if not frames.shape[1]:  # digital silence, or under 25 ms
            return np.zeros((len(frames), 1, frames.shape[2]), frames.dtype)
        return frames[:, start : start + self.max_frames]

    def _mask(self, frames: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Time masking, as in SpecAugment. The frames are left out, which also saves their work."""
        length = max(1, round(MASK_SECONDS * self.backbone.frame_rate))
        stretches = (np.arange(frames.shape[1]) + random.integers(length)) // length
        keep = (random.random(stretches[-1] + 1) >= self.masking)[stretches]
        return frames[:, keep] if keep.any() else frames
