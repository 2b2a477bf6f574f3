"""Yang and Lugger's 192 standard features (their section 3.1)."""

from emolab.features.group import FeatureGroup
from emolab.features.groups.std.duration import Duration
from emolab.features.groups.std.energy import Energy, RelativeEnergy
from emolab.features.groups.std.formant import Formant
from emolab.features.groups.std.pitch import Pitch
from emolab.features.groups.std.zcr import ZeroCrossingRate


def parts(pitch: str = "rapt", absolute_level: bool = True) -> list[FeatureGroup]:
    energy = Energy if absolute_level else RelativeEnergy
    return [part(pitch) for part in (energy, Pitch, Duration, Formant, ZeroCrossingRate)]
