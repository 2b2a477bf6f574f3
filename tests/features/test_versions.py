"""Caches and model files trust a group's version, so its values must not change without it.

This pins what the code computes, and says nothing of whether that is right: other tests do.
"""

import numpy as np
import pytest

from emolab.features.extraction import measure_all
from emolab.features.selection import make_groups
from emolab.models.storage.self_check import probe_samples
from tests.features.papers import ALL

# name: (version, checksum of its features on the probe)
PINNED = {
    "std.energy": (1, -46.216),
    "std.pitch": (1, 161.19),
    "std.duration": (1, -4.5177),
    "std.formant": (1, 85.015),
    "std.zcr": (1, 27.47),
    "vq": (1, -5.3486),
    "int": (1, 5.3494),
    "tri": (1, 0.98536),
    "vogt.pitch": (1, 255.14),
    "vogt.energy": (1, 248.46),
    "vogt.duration": (1, 14.305),
    "vogt.spectrum": (1, 226.71),
    "vogt.cepstrum": (1, 3828.2),
    "vogt.voiced_segments": (1, 4.1871),
    "vogt.voice_quality": (1, 46.34),
    "mel.cepstrum": (1, -12.735),
    "mel.change": (1, 930.65),
    "mel.covariance": (1, -22.613),
    "mel.modulation": (1, -403.11),
    "rocket": (1, 37.838),
    "praat": (1, 104.66),
}


def checksum(group):
    values = np.nan_to_num(measure_all([group], probe_samples()))
    return float(np.arcsinh(values) @ np.linspace(1, 2, len(values)))


@pytest.mark.parametrize("group", make_groups(f"{ALL}+praat"), ids=lambda group: group.name)
def test_a_group_s_values_change_only_with_its_version(group):
    version, pinned = PINNED[group.name]
    assert (group.version, checksum(group)) == (version, pytest.approx(pinned, rel=1e-3))
