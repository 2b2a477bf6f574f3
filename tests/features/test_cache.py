import dataclasses
import importlib
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from emolab._runtime import versions
from emolab.features.altered import Altered
from emolab.features.cache import GroupCache
from emolab.features.groups import encoders
from emolab.features.groups.harmony import Intervals

MINE = """
import pooch
from emolab.features.groups.harmony import Intervals

class Mine(Intervals):
    pass

class Change:
    def definition(self):
        return {}
"""


@dataclasses.dataclass(frozen=True)
class Encoder(Intervals):
    libraries = encoders.Encoder.libraries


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


@pytest.fixture
def filled(tmp_path):
    cache = GroupCache(tmp_path, Intervals())
    rows = np.random.default_rng(0).normal(size=(500, cache.width))
    rows[:250] = rows[:250].astype(np.float32)
    for first in range(0, 500, 10):
        cache.store([f"clip {n}" for n in range(first, first + 10)], rows[first : first + 10])
    return cache, rows


def test_a_key_costs_one_batch_and_a_stranger_none(filled, monkeypatch):
    (cache, rows), opened, real = filled, [], zipfile.ZipFile
    monkeypatch.setattr(zipfile, "ZipFile", lambda file: opened.append(file) or real(file))
    values = np.zeros((3, cache.width))
    assert cache.fill(["clip 3", "stranger", "clip 499"], values).tolist() == [True, False, True]
    assert len(opened) == 2
    assert np.array_equal(values[[0, 2]], rows[[3, 499]])


def test_a_torn_index_costs_its_last_rows_and_takes_new_ones(filled):
    cache, rows = filled
    for index in cache.folder.glob("*.index"):
        index.write_bytes(index.read_bytes()[:-21] + b"\xff")
    cache.store(["new"], rows[:1])
    values = np.zeros((501, cache.width))
    found = cache.fill([*(f"clip {n}" for n in range(500)), "new"], values)
    assert found[-1] and found.sum() >= 501 - 64
    assert np.array_equal(values[found], np.vstack([rows, rows[:1]])[found])
