"""The standard baseline feature sets, computed by openSMILE (Eyben, Wöllmer and Schuller, 2010)."""

import dataclasses
import functools
import warnings
from typing import Any, ClassVar

import numpy as np

from emolab.dsp.audio import RATE
from emolab.errors import import_extra
from emolab.features.group import Column, FeatureGroup, Utterance

LARGEST_SAMPLE = 32767 / 32768


@dataclasses.dataclass(frozen=True)
class OpenSmileGroup(FeatureGroup):
    """The functionals of one of openSMILE's feature sets, under openSMILE's names."""

    feature_set: ClassVar[str]

    def __post_init__(self) -> None:
        _opensmile()

    def columns(self) -> list[Column]:
        names = _extractor(self.feature_set).feature_names
        return [Column(name, "", f"as openSMILE's {self.feature_set} defines it") for name in names]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        extractor, samples = _extractor(self.feature_set), utterance.samples
        if not samples.any():
            return np.full(extractor.num_features, np.nan)
        # openSMILE casts to 16 bits unchecked, so samples beyond that range would overflow.
        samples = samples / max(1, samples.max() / LARGEST_SAMPLE, -samples.min())
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Segment too short")
            return extractor(samples, RATE).ravel()

    def definition(self) -> dict[str, Any]:
        return {**super().definition(), "opensmile": _opensmile().__version__}


class EGeMAPS(OpenSmileGroup):
    """The 88 features of the extended Geneva Minimalistic Acoustic Parameter Set."""

    name = "egemaps"
    feature_set = "eGeMAPSv02"


class ComParE(OpenSmileGroup):
    """The 6,373 features of the Interspeech Computational Paralinguistics Challenge."""

    name = "compare"
    feature_set = "ComParE_2016"


def _opensmile() -> Any:
    return import_extra("opensmile", extra="opensmile")


@functools.cache
def _extractor(feature_set: str) -> Any:
    return _opensmile().Smile(_opensmile().FeatureSet[feature_set])
