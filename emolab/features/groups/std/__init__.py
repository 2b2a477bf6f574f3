"""Yang and Lugger's 192 standard features (their section 3.1)."""

from emolab.features.group import FeatureGroup
from emolab.features.groups.std.duration import Duration
from emolab.features.groups.std.energy import Energy
from emolab.features.groups.std.formant import Formant
from emolab.features.groups.std.pitch import Pitch
from emolab.features.groups.std.zcr import ZeroCrossingRate


def parts(pitch: str = "rapt") -> list[FeatureGroup]:
    return [part(pitch) for part in (Energy, Pitch, Duration, Formant, ZeroCrossingRate)]
