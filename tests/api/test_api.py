import doctest
import inspect
import re
import subprocess
import sys
from functools import cached_property
from pathlib import Path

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
import emolab.learn
from emolab.errors import UserError
from tests.tables import blobs, features_of

EXPORTS = {name: getattr(home, name) for home in (emolab, emolab.learn) for name in home.__all__}
CALLED_BY_USERS = {"by", "save", "take"}


def run_examples(text, name):
    example = doctest.DocTestParser().get_doctest(text, {"emolab": emolab}, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert not failed
    return tried


def check_docstring(thing, text, name):
    """numpydoc: a summary, each parameter with a description on the next line, and the result."""
    summary, *parts = re.split(r"^(\w+)\n-{3,}\n", text or "", flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    assert summary.strip(), f"{name} has no summary"
    listed = sections.get("Parameters", "") + sections.get("Attributes", "")
    entries = re.findall(r"^(\*\*\w+$|[*\w, ]+(?= : )).*\n    \S", listed, re.MULTILINE)
    described = set(re.findall(r"\w+", " ".join(entries)))
    # An exception's constructor is built in, and has no signature.
    signature = inspect.signature((lambda *args: None) if thing is UserError else thing)
    lacking = signature.parameters.keys() - described - {"self"}
    assert not lacking, f"{name} does not describe {lacking}"
    if not inspect.isclass(thing) and signature.return_annotation not in (None, "None"):
        assert sections.keys() & {"Returns", "Yields"}, f"{name} does not say what it returns"
    return run_examples(sections.get("Examples", ""), name)


def test_the_package_s_example_runs():
    assert run_examples(emolab.__doc__, "emolab")


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_documented_and_its_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export = EXPORTS[name]
    assert check_docstring(export, inspect.cleandoc(export.__doc__ or ""), name), "no example"
    for own, method in inspect.getmembers(export, inspect.isroutine):
        ours = (getattr(method, "__module__", None) or "").startswith("emolab.")
        if not ours or own.startswith("_") or isinstance(method, cached_property):
            continue
        assert inspect.getdoc(method), f"{name}.{own} has no summary"
        # What users call has numpydoc. What emolab calls, such as a base class's hook, has none.
        if name in emolab.learn.__all__ or own in CALLED_BY_USERS or name == "Model":
            check_docstring(method, inspect.getdoc(method), f"{name}.{own}")


def test_the_api_page_lists_every_export():
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    assert sorted(re.findall(r"^\| `(\w+)[(`]", page, re.MULTILINE)) == sorted(EXPORTS)


def test_a_table_of_a_model_tested_on_its_training_audio_says_so(demo, tmp_path):
    model = emolab.train(emolab.extract(demo, "std.zcr"), selector="none")
    emolab.main_table({"Own": emolab.test(model, demo)}).save(tmp_path / "table.md")
    assert "trained on some of these test items" in (tmp_path / "table.md").read_text()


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
