"""The base class of feature groups, and the utterance that they analyse."""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, ClassVar, Concatenate, NamedTuple

import numpy as np

from emolab._runtime import versions
from emolab.dsp.samples import RATE


class Utterance:
    """The input of a feature group: samples, and the contours computed from them so far.

    Parameters
    ----------
    samples : array
        Finite mono float32 samples at 16 kHz.
    stored_rate : float
        The rate of the file that the samples come from.
    findings : set of str
        What is unusual about that file: "several_voices", "gaps" or "several_tracks".
    stored_samples : array, optional
        The samples before resampling, at `stored_rate`.
    transcript : str
        Its words, if the corpus has them and the group `reads` them.

    Attributes
    ----------
    contours : dict
        The results of analyses that several groups share.

    Examples
    --------
    >>> import numpy as np
    >>> utterance = emolab.Utterance(np.zeros(8000, dtype=np.float32))
    >>> len(utterance.samples) / 16_000
    0.5
    """

    def __init__(
        self,
        samples: np.ndarray,
        stored_rate: float = RATE,
        findings: Collection[str] = (),
        stored_samples: np.ndarray | None = None,
        transcript: str = "",
    ) -> None:
        self.samples = samples
        self.stored_rate = stored_rate
        self.findings = findings
        self.stored_samples = samples if stored_samples is None else stored_samples
        self.transcript = transcript
        self.contours: dict[Hashable, Any] = {}


def once[**P, T](
    analysis: Callable[Concatenate[Utterance, P], T],
) -> Callable[Concatenate[Utterance, P], T]:
    """Run `analysis` once per utterance and arguments, however many groups ask for it."""

    @functools.wraps(analysis)
    def cached(utterance: Utterance, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (analysis, args, frozenset(kwargs.items()))
        if key not in utterance.contours:
            utterance.contours[key] = analysis(utterance, *args, **kwargs)
        return utterance.contours[key]

    return cached


class Column(NamedTuple):
    """One feature. Its full name is the group's name, a dot, and `name`.

    Parameters
    ----------
    name : str
        Unique within its group.
    unit : str
        Such as "Hz", or "1" for none.
    meaning : str
        A phrase, which reports show beside the name.

    Examples
    --------
    >>> emolab.Column("peak", "1", "the largest magnitude").name
    'peak'
    """

    name: str
    unit: str
    meaning: str


@dataclasses.dataclass(frozen=True)
class FeatureGroup(ABC):
    """Turns an utterance into a fixed list of numbers.

    Subclasses are frozen dataclasses whose fields are their parameters. A dotted name, such as
    `std.pitch`, makes the group a part that `features=std` includes.

    Attributes
    ----------
    name : str
        Class attribute. The names of its columns start with it.
    version : int
        Class attribute. Raise it whenever the values change: caches and model files store it.
    needs_float64 : bool
        Class attribute. Whether it holds codes or times, which a large table must not round to
        float32.
    reads : tuple of str
        Class attribute. "audio", "transcript" or both. Their content is part of the cache key.
        Without "audio", the utterance may have no samples.
    reads_words : bool
        Class attribute. Set it if the group reads only audio, but transcribes it. Runs then guard
        against memorised sentences, as they do for a group that reads the transcript.
    libraries : tuple of str
        Class attribute. The installed packages whose versions can change the values. These
        versions are part of the cache key.

    Examples
    --------
    >>> class Peak(emolab.FeatureGroup):
    ...     name = "peak"
    ...     def columns(self):
    ...         return [emolab.Column("level", "1", "the largest magnitude")]
    ...     def __call__(self, utterance):
    ...         return abs(utterance.samples).max(keepdims=True)
    >>> list(emolab.extract(emolab.load_corpus("demo"), [Peak()], jobs=1).values.columns)
    ['peak.level']
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    needs_float64: ClassVar[bool] = False
    reads: ClassVar[tuple[str, ...]] = ("audio",)
    reads_words: ClassVar[bool] = False
    libraries: ClassVar[tuple[str, ...]] = versions.CONTOURS

    @abstractmethod
    def columns(self) -> Sequence[Column]:
        """The features, in the order of their values."""

    @abstractmethod
    def __call__(self, utterance: Utterance) -> np.ndarray:
        """One value per column, with NaN where a feature is undefined."""

    def column_names(self) -> list[str]:
        """The features' full names: the group's name, a dot, and the column's name."""
        return [f"{self.name}.{column.name}" for column in self.columns()]

    def definition(self) -> dict[str, Any]:
        """All that determines the values, as JSON data: `name`, `version` and the fields."""
        return {"name": self.name, "version": self.version, **dataclasses.asdict(self)}

    def cached_parts(self) -> list[FeatureGroup]:
        """Groups that are cached one by one, and whose columns side by side are this group's."""
        return [self]

    def by_products(self) -> list[FeatureGroup]:
        """Groups that cost nothing more once this one is measured, and so are cached with it."""
        return []

    def prefetch(self, utterances: Sequence[Utterance]) -> None:  # noqa: B027 (it is optional)
        """Analyse several utterances as one batch, and keep the results in their `contours`."""

    @property
    def batched(self) -> bool:
        """Whether `prefetch` is faster than one utterance at a time, as it is on a GPU."""
        return not self.forkable

    def for_prediction(self, *, has_audio: bool, has_text: bool) -> FeatureGroup:
        """This group as a trained model applies it to new rows, with the inputs they may have."""
        return self

    @property
    def forkable(self) -> bool:
        """Whether forked worker processes may compute it. On a GPU they may not."""
        return True


def column_names(groups: Sequence[FeatureGroup]) -> list[str]:
    return [name for group in groups for name in group.column_names()]


def for_prediction(
    groups: Sequence[FeatureGroup], *, has_audio: bool = True, has_text: bool = True
) -> list[FeatureGroup]:
    return [group.for_prediction(has_audio=has_audio, has_text=has_text) for group in groups]


def reads_words(groups: Sequence[FeatureGroup]) -> bool:
    return any(group.reads_words or "transcript" in group.reads for group in groups)


def split_by_group(values: np.ndarray, groups: Sequence[FeatureGroup]) -> list[np.ndarray]:
    """Views of each group's columns, from rows that hold the groups side by side."""
    ends = np.cumsum([len(group.columns()) for group in groups], dtype=int)
    return np.split(values, ends, axis=1)[:-1]
