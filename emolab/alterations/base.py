"""What the alterations share: their random numbers, their settings and their definition."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import scipy

from emolab._runtime.digests import digest
from emolab.dsp.audio import RATE
from emolab.errors import UserError, unknown

#: A number, or the bounds between which each clip draws its own.
Amount = float | tuple[float, float]
SIDES = ("train", "test")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Seeded(ABC):
    """An alteration whose random numbers depend on the seed, the side, the copy and the clip.

    They do not depend on its settings, so a clip meets the same noise at every SNR.
    """

    #: Raise it whenever the samples change: caches are keyed by it.
    version: ClassVar[int] = 1
    #: The fields that are an `Amount`, with the least and the most that they may be.
    limits: ClassVar[dict[str, tuple[float, float]]] = {}
    #: The fields that name what each clip draws one of, with the valid names.
    choices: ClassVar[dict[str, Collection[str]]] = {}

    seed: int = 0
    side: str = "train"
    copy: int = 0

    def __post_init__(self) -> None:
        if self.side not in SIDES:
            raise unknown("side", self.side, SIDES)
        for name, limits in self.limits.items():
            object.__setattr__(self, name, _amount(name, getattr(self, name), *limits))
        for name, valid in self.choices.items():
            object.__setattr__(self, name, _names(name, getattr(self, name), valid))

    @abstractmethod
    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Change float64 samples that are not all zero."""

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        samples = np.asarray(samples, np.float32)
        if not samples.any():
            return samples
        altered = self.alter(
            samples.astype(float), generator(self.seed, self.side, self.copy, samples)
        )
        return altered.astype(np.float32)

    def notes(self) -> list[str]:
        """What a run that uses it must tell the user."""
        return []

    def definition(self) -> dict[str, Any]:
        settings = {f.name: _plain(getattr(self, f.name)) for f in dataclasses.fields(self)}
        return {"name": type(self).__name__.lower(), "version": self.version, **settings}


@dataclasses.dataclass(frozen=True)
class Mix(Seeded):
    """Each of `steps` in turn, with its chance. They draw from the mix's random numbers."""

    steps: tuple[Seeded, ...]
    chances: tuple[float, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        steps = (dataclasses.replace(step, seed=self.seed, side=self.side) for step in self.steps)
        object.__setattr__(self, "steps", tuple(steps))
        object.__setattr__(self, "chances", tuple(self.chances))

    def notes(self) -> list[str]:
        return [note for step in self.steps for note in step.notes()]

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        for step, chance in zip(self.steps, self.chances, strict=True):
            if random.random() < chance and samples.any():
                samples = step.alter(samples, random)
        return samples


def generator(*keys: object) -> np.random.Generator:
    return np.random.default_rng(int(digest(*keys), 16))


def draw(amount: Amount, random: np.random.Generator) -> float:
    return random.uniform(*amount) if isinstance(amount, tuple) else amount


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(samples**2)))


def as_loud(samples: np.ndarray, original: np.ndarray) -> np.ndarray:
    return samples * (rms(original) / (rms(samples) or 1.0))


def filtered(samples: np.ndarray, decibels: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Without delay, by a gain given for octaves above 1 kHz. It stays level below 62.5 Hz."""
    # The padding keeps the filter's tails from wrapping around.
    size = scipy.fft.next_fast_len(len(samples) + RATE // 10, real=True)
    octaves = np.log2(np.maximum(scipy.fft.rfftfreq(size, 1 / RATE), 62.5) / 1000)
    spectrum = scipy.fft.rfft(samples, size) * 10 ** (decibels(octaves) / 20)
    return scipy.fft.irfft(spectrum, size)[: len(samples)]


def _amount(name: str, given: Any, least: float, most: float) -> Amount:
    is_range = isinstance(given, Sequence) and len(given) == 2
    bounds = list(given) if is_range else [given]
    if not all(
        isinstance(b, Real) and math.isfinite(b) and least <= float(b) <= most for b in bounds
    ):
        raise UserError(
            f"The setting {name} must be a number from {least:g} to {most:g}, or two such "
            f"numbers as [low,high], not {given!r}."
        )
    return (float(min(bounds)), float(max(bounds))) if is_range else float(given)


def _names(name: str, given: Any, valid: Collection[str]) -> tuple[str, ...]:
    names = tuple(given) if given and isinstance(given, list | tuple) else (given,)
    for one in names:
        if one not in list(valid):
            raise unknown(name.removesuffix("s"), one, valid)
    return names


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.definition() if hasattr(value, "definition") else value
