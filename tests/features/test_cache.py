import dataclasses
import importlib
import sys
from pathlib import Path

import pytest

from emolab import versions
from emolab.features.altered import Altered
from emolab.features.cache import GroupCache
from emolab.features.groups.intervals import Intervals

MINE = """
import pooch
from emolab.features.groups.intervals import Intervals

class Mine(Intervals):
    pass

class Change:
    def definition(self):
        return {}
"""


@dataclasses.dataclass(frozen=True)
class Encoder(Intervals):
    name = "whisper"


def key(group):
    return GroupCache(Path(), group).folder


@pytest.mark.parametrize(
    ("library", "changed"),
    [
        *((name, [True, True]) for name in ("numpy", "scipy", "soundfile", "av", "soxr")),
        *((name, [True, False]) for name in ("numba", "praat-parselmouth")),
        *((name, [False, True]) for name in ("torch", "transformers")),
        ("scikit-learn", [False, False]),
    ],
)
def test_a_release_renews_only_the_groups_that_it_can_change(monkeypatch, library, changed):
    before = {group: key(group) for group in (Intervals(), Encoder())}
    real = versions._version
    monkeypatch.setattr(versions, "_version", lambda name: "99" if name == library else real(name))
    assert [key(group) != then for group, then in before.items()] == changed
    assert versions.versions()[library] == "99"


def test_a_user_s_code_and_its_libraries_count_however_it_is_wrapped(tmp_path, monkeypatch):
    (tmp_path / "wrapped_group.py").write_text(MINE)
    monkeypatch.syspath_prepend(tmp_path)
    mine = importlib.import_module("wrapped_group")
    change = mine.Change()
    monkeypatch.setattr(ours := type("Ours", (mine.Change,), {}), "__module__", "emolab.change")
    groups = [
        mine.Mine(),
        Altered(Altered(mine.Mine(), ours()), ours()),
        Altered(Intervals(), change),
    ]
    keys = [*map(key, groups)]
    assert keys == [*map(key, groups)]
    (tmp_path / "wrapped_group.py").write_text(MINE + "# edited\n")
    keys += map(key, groups)
    monkeypatch.setattr("pooch.__version__", "99")
    keys += map(key, groups)
    del sys.modules["wrapped_group"]
    assert len(set(keys)) == 9
