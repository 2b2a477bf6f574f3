"""The command `test`."""

import shutil

import numpy as np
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
    with pytest.raises(UserError, match=r"different scales.*State this corpus's"):
        emolab.test(model, emolab.load_corpus(table, targets="arousal"))
    stated = emolab.load_corpus(table, targets="arousal", scale=[0, 100])
    assert emolab.test(model, stated).score == pytest.approx(emolab.test(model, rated).score)
    with pytest.raises(UserError, match="predicts ratings"):
        emolab.test(model, demo)


def test_a_scale_stated_for_the_corpus_alone_is_not_taken_for_the_model_s():
    table = emolab.load_corpus("demo", targets="arousal").table[["file", "speaker", "arousal"]]
    unstated = emolab.load_corpus(table, targets="arousal")
    model = emolab.train(emolab.extract(unstated, "std.pitch"), selector="none")
    same = emolab.load_corpus(table, targets="arousal", scale=[0, 10])
    assert emolab.test(model, same).score == emolab.test(model, unstated).score
    percent = table.assign(arousal=25 * (table["arousal"] - 1))
    with pytest.raises(UserError, match="to both train and test"):
        emolab.test(model, emolab.load_corpus(percent, targets="arousal", scale=[0, 100]))


def test_labels_do_not_choose_the_rows_that_are_adapted_to(demo):
    model = emolab.train(emolab.extract(demo, "std.pitch"), selector="none", classifier="ridge")
    table, settings = demo.table[["file", "speaker", "label"]], {"conditions": ["tilt"], "jobs": 1}
    adaptation = {"name": "unlabelled", "shares": {"anger": 0.7}}
    partly = emolab.load_corpus(table.replace({"sadness": "tired"}))
    whole = emolab.test(model, demo, adaptation=adaptation, **settings)
    adapted = emolab.test(model, partly, adaptation=adaptation, **settings)
    plain = emolab.test(model, partly, **settings)
    kept = (table["label"] != "sadness").to_numpy()
    for column in ("file", "label", "predicted", "p_anger"):
        np.testing.assert_array_equal(adapted.predictions[column], whole.predictions[column][kept])
    assert not np.allclose(adapted.predictions["p_anger"], plain.predictions["p_anger"])
    assert adapted.data.fingerprint == plain.data.fingerprint  # so the two can be compared
    assert adapted.tables["conditions"]["unchanged"]["tilt"] > 0.5


@pytest.mark.parametrize(
    ("trained", "tested", "said", "independent"),
    [
        ({"speaker": "Ann 07"}, {"speaker": "ann 7"}, "speakers named ann 7", False),
        ({"speaker": "07", "corpus": ["a", "b"] * 10}, {"speaker": "07"}, "named 07", False),
        ({"speaker": "03"}, {"speaker": "3.0"}, "speakers named 3", False),
        ({"speaker": "3.0"}, {"speaker": "3"}, "speakers named 3", False),
        ({"speaker": "3"}, {"speaker": "03"}, "speakers named 03", False),
        ({"speaker": "07"}, {"speaker": "70"}, "no speaker of these names", True),
        ({"speaker": "07"}, {}, "have no name", None),
        ({}, {"speaker": "07"}, "have no name", None),
        ({"speaker": ["a", "Unknown"] * 10}, {"speaker": ["b", "Unknown"] * 10}, "no name", None),
    ],
)
def test_speakers_are_known_by_their_names(demo, trained, tested, said, independent):
    old, new = (
        emolab.load_corpus(rows[["file", "label"]].assign(**columns))
        for rows, columns in [(demo.table[::6], trained), (demo.table[1::6], tested)]
    )
    model = emolab.train(emolab.extract(old, "std.pitch"), selector="none")
    evaluation = emolab.test(model, new)
    assert said in evaluation.notes[0]
    assert evaluation.speaker_independent is independent
    assert emolab.test(model, new, separate_speakers=True).speaker_independent


def test_a_model_keeps_its_bandwidth(demo, tmp_path):
    features = emolab.extract(demo.take(demo.table.index % 3 == 0), "std.energy", bandwidth=2000)
    emolab.train(features, selector="none").save(tmp_path / "m.emolab")
    model = emolab.load_model(tmp_path / "m.emolab")
    heard = model.predict(features.corpus).loc[:, "label":]
    assert heard.equals(model.predict_features(features.values))


def test_a_public_corpus_and_a_manifest_of_its_other_files_share_their_speakers(demo):
    first, second = demo.take(demo.table.index % 2 == 0), demo.take(demo.table.index % 2 == 1)
    listed = emolab.load_corpus(second.table[["file", "label", "speaker"]])
    for trained, tested in [(first, listed), (listed, first)]:
        model = emolab.train(emolab.extract(trained, "std.pitch"), selector="none")
        assert emolab.test(model, tested).speaker_independent is False
