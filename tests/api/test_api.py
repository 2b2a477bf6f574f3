import dataclasses
import doctest
import subprocess
import sys

import pytest

import emolab
from emolab.errors import UserError


def test_the_package_s_example_runs():
    assert doctest.testmod(emolab) == (0, 4)


def test_the_api_needs_neither_hydra_nor_a_store_nor_torch(tmp_path):
    script = """
import sys, emolab
features = emolab.extract(emolab.load_corpus("demo"), "std.energy")
emolab.evaluate(features, selector="none")
emolab.train(features, selector="none").predict(features.table["file"][0])
print(sorted({"hydra", "mlflow", "optuna", "torch"} & set(sys.modules)))
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output == "[]\n"
    assert not list(tmp_path.iterdir())


def test_a_cross_corpus_study_keeps_the_shared_classes(demo):
    first = demo.table["speaker"].str.endswith("1")
    train = dataclasses.replace(demo.take(~first & (demo.table["label"] != "anger")), name="a")
    test = dataclasses.replace(demo.take(first & (demo.table["label"] != "sadness")), name="b")
    joined = emolab.cross_corpus([train], test)
    assert set(joined.table["label"]) == {"happiness", "neutral"}
    assert "anger, sadness" in joined.notes[-1]
    evaluation = emolab.evaluate(emolab.extract(joined, "std.pitch"), selector="none")
    assert set(evaluation.predictions["file"]) < set(test.table["file"])
    assert evaluation.speaker_independent
    mapped = emolab.cross_corpus([train], test, mapping="activation")
    assert len(mapped.table) == len(train.table) + len(test.table)
    with pytest.raises(UserError, match="both trained and tested"):
        emolab.cross_corpus([demo], demo)


def test_the_same_speakers_in_two_manifests_are_the_same_people(demo):
    even = demo.table.index % 2 == 0
    joined = emolab.cross_corpus([demo.take(even)], demo.take(~even))
    evaluation = emolab.evaluate(emolab.extract(joined, "std.pitch"), selector="none")
    assert not evaluation.speaker_independent


def test_what_would_have_no_effect_is_refused(demo, demo_features):
    with pytest.raises(UserError, match="Did you mean 'std'"):
        emolab.extract(demo, "std", settings={"sdt": {"pitch": "praat"}})
    with pytest.raises(UserError, match=r"emolab\.cross_corpus"):
        emolab.evaluate(demo_features, protocol="cross_corpus")
