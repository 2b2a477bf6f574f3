"""Yang and Lugger's 192 standard features (their section 3.1)."""

from emolab.features.group import FeatureGroup
from emolab.features.std.duration import Duration
from emolab.features.std.energy import Energy
from emolab.features.std.formant import Formant
from emolab.features.std.pitch import Pitch
from emolab.features.std.zcr import ZeroCrossingRate


def parts(pitch: str = "rapt") -> list[FeatureGroup]:
    return [part(pitch) for part in (Energy, Pitch, Duration, Formant, ZeroCrossingRate)]
