"""A feature group measured on altered audio, which is extracted and cached like any other."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from emolab.dsp.bandwidth import Band, band_edges, band_pass
from emolab.features.group import Column, FeatureGroup, Utterance, once


class Alteration(Protocol):
    """A change of audio. It is hashable, and the same samples always get the same change."""

    def __call__(self, samples: np.ndarray) -> np.ndarray: ...

    def definition(self) -> dict[str, Any]:
        """All that determines the change, as JSON data."""


@once
def _altered(utterance: Utterance, alteration: Alteration) -> Utterance:
    return Utterance(alteration(utterance.samples), transcript=utterance.transcript)


@dataclasses.dataclass(frozen=True)
class Altered(FeatureGroup):
    group: FeatureGroup
    alteration: Alteration

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.group.name

    @property
    def needs_float64(self) -> bool:  # type: ignore[override]
        return self.group.needs_float64

    @property
    def reads(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.group.reads

    @property
    def libraries(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.group.libraries

    def cached_parts(self) -> list[FeatureGroup]:
        return [Altered(part, self.alteration) for part in self.group.cached_parts()]

    def by_products(self) -> list[FeatureGroup]:
        return [Altered(part, self.alteration) for part in self.group.by_products()]

    def columns(self) -> Sequence[Column]:
        return self.group.columns()

    def __call__(self, utterance: Utterance) -> np.ndarray:
        return self.group(_altered(utterance, self.alteration))

    def prefetch(self, utterances: Sequence[Utterance]) -> None:
        self.group.prefetch([_altered(utterance, self.alteration) for utterance in utterances])

    def definition(self) -> dict[str, Any]:
        inner = self.group.definition()
        return inner | {"altered": [*inner.get("altered", []), self.alteration.definition()]}

    @property
    def batched(self) -> bool:
        return self.group.batched

    @property
    def forkable(self) -> bool:
        return self.group.forkable


@dataclasses.dataclass(frozen=True)
class BandLimit:
    """A band-pass filter between two frequencies in Hz."""

    bottom: float
    top: float

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        return band_pass(samples, self.bottom, self.top)

    def definition(self) -> dict[str, Any]:
        return {"name": "band_limit", "version": 1, "hz": [self.bottom, self.top]}


def with_alteration(group: FeatureGroup, alteration: Alteration | None) -> FeatureGroup:
    """The group on altered audio. One that reads no audio is unchanged."""
    return Altered(group, alteration) if alteration and "audio" in group.reads else group


def band_limited(groups: Sequence[FeatureGroup], bandwidth: Band | None) -> list[FeatureGroup]:
    """The groups on audio that is filtered to `bandwidth`, or unchanged if that is None."""
    if bandwidth is None:
        return list(groups)
    return [with_alteration(group, BandLimit(*band_edges(bandwidth))) for group in groups]
