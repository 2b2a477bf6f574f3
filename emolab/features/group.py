"""What a feature group is, and the utterance that it measures."""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, ClassVar, Concatenate, NamedTuple

import numpy as np

from emolab.dsp.samples import RATE


class Utterance:
    """What a feature group measures: samples, and the contours computed from them so far.

    Parameters
    ----------
    samples : array
        Finite mono float32 samples at 16 kHz.
    stored_rate : float
        The rate of the file that the samples come from.
    findings : set of str
        What is unusual about that file: "several_voices", "gaps" or "several_tracks".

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
        self, samples: np.ndarray, stored_rate: float = RATE, findings: Collection[str] = ()
    ) -> None:
        self.samples = samples
        self.stored_rate = stored_rate
        self.findings = findings
        self.contours: dict[Hashable, Any] = {}


def once[**P, T](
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
        Of the class. Its columns' names start with it.
    version : int
        Of the class. Raise it whenever the values change: caches and model files are keyed by it.
    needs_float64 : bool
        Of the class. Whether it holds codes or times, which a large table must not round to
        float32.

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

    @abstractmethod
    def columns(self) -> Sequence[Column]:
        """The features, in the order of their values.

        Returns
        -------
        list of Column
        """

    @abstractmethod
    def __call__(self, utterance: Utterance) -> np.ndarray:
        """Measure one utterance.

        Parameters
        ----------
        utterance : Utterance
            Its `samples` are mono float32 at 16 kHz.

        Returns
        -------
        array
            One value per column; NaN where a feature is undefined.
        """

    def column_names(self) -> list[str]:
        """The features' full names.

        Returns
        -------
        list of str
            Each is the group's name, a dot, and the column's.
        """
        return [f"{self.name}.{column.name}" for column in self.columns()]

    def definition(self) -> dict[str, Any]:
        """All that decides the values.

        Returns
        -------
        dict
            JSON data: `name`, `version` and the fields.
        """
        return {"name": self.name, "version": self.version, **dataclasses.asdict(self)}

    @property
    def forkable(self) -> bool:
        """Whether worker processes may compute it; not so on a GPU."""
        return True


def split_by_group(values: np.ndarray, groups: Sequence[FeatureGroup]) -> list[np.ndarray]:
    """Views of each group's columns, from rows that hold the groups side by side."""
    return np.split(values, np.cumsum([len(group.columns()) for group in groups])[:-1], axis=1)
