"""Which features follow the recording gain, and that they can be left out."""

import numpy as np
import pytest

from emolab.features.extraction import measure_all
from emolab.features.selection import make_groups
from tests.voices import sentence


def measured(samples, **std):
    groups = make_groups("std+vq+int+mel+rocket", {"std": std})
    names = [name for group in groups for name in group.column_names()]
    return dict(zip(names, measure_all(groups, samples), strict=True))


def test_exactly_the_features_that_follow_the_gain_are_left_out():
    loud, quiet = measured(sentence()), measured(sentence() / np.float32(16))
    steady = {n: v for n, v in loud.items() if np.isclose(quiet[n], v, atol=1e-3, equal_nan=True)}
    assert len(loud) - len(steady) == 5
    assert measured(sentence(), absolute_level=False) == pytest.approx(steady, nan_ok=True)
