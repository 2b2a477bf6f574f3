"""What a feature group is, and the utterance that it measures."""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, Concatenate, NamedTuple, ParamSpec, TypeVar

import numpy as np

from emolab.dsp.samples import RATE

P = ParamSpec("P")
T = TypeVar("T")


class Utterance:
    """Finite mono float32 samples at 16 kHz, and the contours computed from them so far."""

    def __init__(
        self, samples: np.ndarray, stored_rate: float = RATE, several_voices: bool = False
    ) -> None:
        self.samples = samples
        #: The rate of the file that the samples come from.
        self.stored_rate = stored_rate
        #: Whether that file has other sound on a channel that is not analysed, unasked.
        self.several_voices = several_voices
        self.contours: dict[Hashable, Any] = {}


def once(
    analysis: Callable[Concatenate[Utterance, P], T],
) -> Callable[Concatenate[Utterance, P], T]:
    """Run `analysis` once per utterance and arguments, however many groups ask for it."""

    @functools.wraps(analysis)
    def remembered(utterance: Utterance, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (analysis, args, frozenset(kwargs.items()))
        if key not in utterance.contours:
            utterance.contours[key] = analysis(utterance, *args, **kwargs)
        return utterance.contours[key]

    return remembered


class Column(NamedTuple):
    """One feature. Its full name is the group's name, a dot, and `name`."""

    name: str
    unit: str
    meaning: str


@dataclasses.dataclass(frozen=True)
class FeatureGroup(ABC):
    """Turns an utterance into a fixed list of numbers.

    Subclasses are frozen dataclasses whose fields are their parameters. A dotted name, such as
    `std.pitch`, makes the group a part that `features=std` includes.
    """

    name: ClassVar[str]
    #: Raise it whenever the values change: caches and model files are keyed by it.
    version: ClassVar[int] = 1
    #: Whether it holds codes or times, which must not be rounded to float32 in a large table.
    needs_float64: ClassVar[bool] = False

    @abstractmethod
    def columns(self) -> Sequence[Column]:
        """The features, in the order of their values."""

    @abstractmethod
    def __call__(self, utterance: Utterance) -> np.ndarray:
        """One value per column; NaN where a feature is undefined."""

    def column_names(self) -> list[str]:
        return [f"{self.name}.{column.name}" for column in self.columns()]

    def definition(self) -> dict[str, Any]:
        """All that decides the values, as JSON data."""
        return {"name": self.name, "version": self.version, **dataclasses.asdict(self)}

    @property
    def forkable(self) -> bool:
        """Whether worker processes may compute it; not so on a GPU."""
        return True


def split_by_group(values: np.ndarray, groups: Sequence[FeatureGroup]) -> list[np.ndarray]:
    """Views of each group's columns, from rows that hold the groups side by side."""
    return np.split(values, np.cumsum([len(group.columns()) for group in groups])[:-1], axis=1)
