"""Vogt and André's 1,451 features (their section 3)."""

from emolab.features.group import FeatureGroup
from emolab.features.groups.vogt.pitch import Pitch
from emolab.features.groups.vogt.spectral import Cepstrum, Energy, Spectrum
from emolab.features.groups.vogt.voicing import Duration, VoicedSegments, VoiceQuality


def parts(pitch: str = "praat", adapt_channel: bool = True) -> list[FeatureGroup]:
    return [
        Pitch(pitch),
        Energy(),
        Duration(pitch),
        Spectrum(),
        Cepstrum(adapt_channel),
        VoicedSegments(pitch),
        VoiceQuality(pitch),
    ]
