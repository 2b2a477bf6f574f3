import os
import pickle

import numpy as np
import pytest
import skops.io
from sklearn.dummy import DummyClassifier

import emolab
from emolab import catalog
from emolab.errors import UserError
from emolab.features.groups.harmony import Intervals
from tests.models.model_files import rewritten

STEPS = {"selector": {"name": "sffs", "n_features": 6}}


@pytest.fixture(scope="module")
def saved(demo_features, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.emolab"
    emolab.train(demo_features, **STEPS).save(path)
    return path


@pytest.mark.parametrize(
    "steps",
    [
        *({**STEPS, "classifier": name} for name in catalog.choices("classifier")),
        {
            "discretization": "mdl",
            "selector": "cfs",
            "balancing": "smote",
            "classifier": "naive_bayes",
        },
        {"discretization": "quantile", "selector": "none", "classifier": "ridge"},
    ],
)
def test_a_saved_model_gives_its_fold_s_predictions(demo_features, tmp_path, steps):
    held = demo_features.table["speaker"] == demo_features.table["speaker"][0]
    expected = emolab.evaluate(demo_features, **steps).predictions[held]
    emolab.train(demo_features.take(~held), **steps).save(tmp_path / "m.emolab")
    predicted = emolab.load_model(tmp_path / "m.emolab").predict(expected["file"])
    assert predicted["label"].tolist() == expected["predicted"].tolist()
    np.testing.assert_allclose(predicted.filter(like="p_"), expected.filter(like="p_"), atol=1e-12)


def test_group_settings_travel_with_the_model(demo, tmp_path):
    features = emolab.extract(demo, "int+std.zcr", settings={"int": {"q": 2}})
    emolab.train(features, selector="none").save(tmp_path / "m.emolab")
    assert emolab.load_model(tmp_path / "m.emolab").groups == features.groups


def test_a_model_replaces_only_a_known_model_unless_told_to(saved, tmp_path, monkeypatch):
    model, file = emolab.load_model(saved), tmp_path / "notes"
    file.write_text("mine")
    with pytest.raises(UserError, match="overwrite=True"):
        model.save(file)
    assert file.read_text() == "mine"
    model.save(file, overwrite=True)
    model.save(file)
    monkeypatch.setenv("EMOLAB_CACHE", str(tmp_path / "empty"))
    with pytest.raises(UserError, match="overwrite=True"):
        model.save(file)
    emolab.load_model(file).save(file)
    assert emolab.load_model(file).classes == model.classes


def test_damaged_foreign_and_newer_files_are_refused(saved, tmp_path):
    data, file = saved.read_bytes(), tmp_path / "other.emolab"
    middle = len(data) // 2
    cases = {
        data[:middle]: "damaged",
        data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]: "damaged",
        pickle.dumps({"a": 1}): "not an emolab model",
        skops.io.dumps(DummyClassifier()): "not an emolab model",
        b"": "not an emolab model",
        rewritten(saved, file, {"format_version": 99}).read_bytes(): "newer model format 99",
    }
    for content, message in cases.items():
        file.write_bytes(content)
        with pytest.raises(UserError, match=message):
            emolab.load_model(file)


def test_a_file_cannot_name_code_to_run(saved, tmp_path):
    file = rewritten(saved, tmp_path / "a", members={"foreign.skops": skops.io.dumps([os.getcwd])})
    with pytest.raises(UserError, match="getcwd"):
        emolab.load_model(file)
    call = {"_target_": "os.mkdir", "path": str(tmp_path / "ran")}
    file = rewritten(saved, tmp_path / "b", {"settings": dict.fromkeys(["std", "vq", "int"], call)})
    with pytest.raises(UserError, match="name code to run"):
        emolab.load_model(file)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("attribute", "value"), [("version", 99), ("__call__", lambda self, utterance: np.ones(31))]
)
def test_changed_features_never_predict_silently(saved, monkeypatch, attribute, value):
    monkeypatch.setattr(Intervals, attribute, value)
    with pytest.raises(UserError, match="other definitions of int "):
        emolab.load_model(saved)
