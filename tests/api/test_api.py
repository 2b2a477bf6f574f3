import doctest
import subprocess
import sys

import numpy as np
import pytest
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    LeaveOneGroupOut,
    RepeatedKFold,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import emolab
from emolab.errors import UserError
from tests.tables import blobs, features_of


def test_the_package_s_example_runs():
    assert doctest.testmod(emolab) == (0, 4)


@pytest.mark.parametrize(
    "name", [n for n in emolab.__all__ if ">>>" in (getattr(emolab, n).__doc__ or "")]
)
def test_a_docstring_s_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = getattr(emolab, name).__doc__
    example = doctest.DocTestParser().get_doctest(text, {"emolab": emolab}, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried > failed == 0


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


@pytest.mark.parametrize(
    "splitter",
    [
        KFold(3),
        StratifiedKFold(3),
        GroupKFold(3),
        LeaveOneGroupOut(),
        RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        GroupShuffleSplit(3, random_state=0),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_any_of_scikit_learn_s_splitters_gives_its_folds(splitter):
    X, y, speakers = blobs(separation=0.4)
    ours = emolab.evaluate(
        features_of(X, y, speakers), protocol=splitter, selector="none", classifier=SVC(), jobs=1
    )
    groups = speakers if "Group" in type(splitter).__name__ else None
    pipeline = make_pipeline(StandardScaler(), SVC())
    theirs = cross_val_score(pipeline, X, y, groups=groups, cv=splitter)
    np.testing.assert_allclose(ours.by("fold")["wa_recall"], theirs)


def test_a_data_frame_is_a_corpus(demo):
    frame = demo.table[["file", "speaker", "label"]].rename(columns={"label": "Emotion"})
    assert emolab.load_corpus(frame).table["label"].equals(demo.table["label"])


def test_what_would_have_no_effect_is_refused(demo, demo_features):
    with pytest.raises(UserError, match="Did you mean 'std'"):
        emolab.extract(demo, "std", settings={"sdt": {"pitch": "praat"}})
    with pytest.raises(UserError, match="both trained and tested"):
        emolab.evaluate(demo_features, protocol="cross_corpus")
