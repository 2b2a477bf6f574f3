"""The base class of the alterations, their combination in a `Mix`, and shared helpers."""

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

#: A number, or a range from which a value is drawn uniformly for each clip.
Amount = float | tuple[float, float]
SIDES = ("train", "test")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Seeded(ABC):
    """Base class of the alterations. A subclass is a frozen dataclass that defines `alter`.

    The random numbers depend on `seed`, `side` ("train" or "test"), `copy` and the clip's samples.
    They do not depend on the other settings, so a clip gets the same noise at every SNR.
    """

    #: Part of the cache's key. Increase it whenever the output changes.
    version: ClassVar[int] = 1
    #: The fields that are an `Amount`, with their lowest and highest valid values.
    limits: ClassVar[dict[str, tuple[float, float]]] = {}
    #: The fields that list names, of which one is drawn for each clip, with the valid names.
    choices: ClassVar[dict[str, Collection[str]]] = {}

    seed: int = 0
    side: str = "train"
    copy: int = 0

    def __post_init__(self) -> None:
        if self.side not in SIDES:
            raise unknown("side", self.side, SIDES)
        for name, limits in self.limits.items():
            object.__setattr__(self, name, _parse_amount(name, getattr(self, name), *limits))
        for name, valid in self.choices.items():
            object.__setattr__(self, name, _parse_names(name, getattr(self, name), valid))

    @abstractmethod
    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Return the altered samples. The input is float64 and is not all zero."""

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        samples = np.asarray(samples, np.float32)
        if not samples.any():
            return samples
        altered = self.alter(
            samples.astype(float), make_generator(self.seed, self.side, self.copy, samples)
        )
        return altered.astype(np.float32)

    def notes(self) -> list[str]:
        """Notes that a run with this alteration shows to the user."""
        return []

    def definition(self) -> dict[str, Any]:
        settings = {f.name: _as_json(getattr(self, f.name)) for f in dataclasses.fields(self)}
        return {"name": type(self).__name__.lower(), "version": self.version, **settings}


@dataclasses.dataclass(frozen=True)
class Mix(Seeded):
    """Apply `steps` in order, each with its probability and with the mix's random generator."""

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


def make_generator(*keys: object) -> np.random.Generator:
    return np.random.default_rng(int(digest(*keys), 16))


def draw(amount: Amount, random: np.random.Generator) -> float:
    return random.uniform(*amount) if isinstance(amount, tuple) else amount


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(samples**2)))


def match_rms(samples: np.ndarray, original: np.ndarray) -> np.ndarray:
    return samples * (rms(original) / (rms(samples) or 1.0))


def apply_filter(samples: np.ndarray, decibels: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A zero-phase filter. `decibels` maps octaves above 1 kHz to gains; flat below 62.5 Hz."""
    # The padding keeps the filter's tails from wrapping around.
    size = scipy.fft.next_fast_len(len(samples) + RATE // 10, real=True)
    octaves = np.log2(np.maximum(scipy.fft.rfftfreq(size, 1 / RATE), 62.5) / 1000)
    spectrum = scipy.fft.rfft(samples, size) * 10 ** (decibels(octaves) / 20)
    return scipy.fft.irfft(spectrum, size)[: len(samples)]


def _parse_amount(name: str, given: Any, lowest: float, highest: float) -> Amount:
    is_range = isinstance(given, Sequence) and len(given) == 2
    bounds = list(given) if is_range else [given]
    if not all(
        isinstance(b, Real) and math.isfinite(b) and lowest <= float(b) <= highest for b in bounds
    ):
        raise UserError(
            f"The setting {name} must be a number from {lowest:g} to {highest:g}, or two such "
            f"numbers as [low,high], not {given!r}."
        )
    return (float(min(bounds)), float(max(bounds))) if is_range else float(given)


def _parse_names(name: str, given: Any, valid: Collection[str]) -> tuple[str, ...]:
    names = tuple(given) if given and isinstance(given, list | tuple) else (given,)
    for choice in names:
        if choice not in list(valid):
            raise unknown(name.removesuffix("s"), choice, valid)
    return names


def _as_json(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_as_json(item) for item in value]
    return value.definition() if hasattr(value, "definition") else value
