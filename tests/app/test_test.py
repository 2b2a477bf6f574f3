"""The command `test`."""

import shutil

import pytest
import soundfile

import emolab
from emolab.errors import UserError
from tests.project import QUICK


@pytest.fixture
def model(project, demo):
    rows = demo.take(demo.table["speaker"] != "m2")
    emolab.train(emolab.extract(rows, "std.pitch"), selector="none").save("model.emolab")


def test_a_held_out_speaker_scores_as_in_their_fold_also_when_altered(project, model):
    project(f"{QUICK} conditions=[room] protocol=loso")
    output = project("test dataset.where={speaker:m2} conditions=[room]")
    folds, tested = project.scored()
    expected = project.table(folds).query("speaker == 'm2'")
    assert project.table(tested)["predicted"].tolist() == expected["predicted"].tolist()
    assert "ua_recall/room" in tested.data.metrics
    assert "none of this audio" in output
    assert tested.data.tags["caveat"] == "synthetic audio"


def test_overlaps_are_said(project, model, demo):
    rows = demo.table[["file", "speaker", "label"]].query("speaker in ['f1', 'm2']").copy()
    for number, (row, file) in enumerate(rows["file"].items()):
        rows.loc[row, "file"] = shutil.copy(file, f"{number}.wav")
    soundfile.write("0.wav", soundfile.read("0.wav")[0][800:] / 2, 16000)
    rows.replace({"anger": "Angry", "sadness": "tired", "f1": "x"}).to_csv("m.csv", index=False)
    output = project("test dataset=m.csv")
    assert all(text in output for text in ("15 of these 30", "Angry as anger", "know them: tired"))
    tags = project.scored()[0].data.tags
    assert (tags["trained_on_test"], tags["speaker_independent"]) == ("true", "false")


def test_ratings_are_tested_on_the_model_s_scale(demo, tmp_path):
    rated = emolab.load_corpus("demo", targets=["arousal"])
    model = emolab.train(emolab.extract(rated, "std.pitch"), selector="none")
    low, high = rated.scales["arousal"]
    table = rated.table[["file", "speaker"]].assign(
        arousal=100 * (rated.table["arousal"] - low) / (high - low)
    )
    with pytest.raises(UserError, match="different scales"):
        emolab.test(model, emolab.load_corpus(table, targets="arousal"))
    stated = emolab.load_corpus(table, targets="arousal", scale=[0, 100])
    assert emolab.test(model, stated).score == pytest.approx(emolab.test(model, rated).score)
    with pytest.raises(UserError, match="gives ratings"):
        emolab.test(model, demo)


def test_a_model_keeps_its_bandwidth(demo, tmp_path):
    features = emolab.extract(demo.take(demo.table.index % 3 == 0), "std.energy", bandwidth=2000)
    emolab.train(features, selector="none").save(tmp_path / "m.emolab")
    model = emolab.load_model(tmp_path / "m.emolab")
    heard = model.predict(features.corpus).iloc[:, 3:]
    assert heard.equals(model.predict_features(features.values))
