"""Several corpora in one run."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

import emolab
from emolab.app.arguments import parse
from emolab.app.config.composition import compose_single
from emolab.errors import UserError
from tests.project import QUICK

SPELLED = {"anger": "Angry", "happiness": "joy"}


@pytest.fixture
def corpora(project, demo):
    """The demo's voices as a.csv, b.csv and c.csv. Only a spells classes its own way."""
    table = demo.table[["file", "speaker", "label"]]
    parts = {
        name: table[table["speaker"].str.endswith(n)] for name, n in zip("abc", "123", strict=True)
    }
    parts["a"] = parts["a"].replace({"label": SPELLED})[3:]
    parts["c"] = parts["c"].query("label != 'sadness'")
    for name, part in parts.items():
        part.to_csv(f"{name}.csv", index=False)
    return parts


def test_each_corpus_is_left_out_on_one_class_set(project, corpora):
    line = f"{QUICK} protocol=leave_corpus_out"
    output = project(f"{line} dataset=[a.csv,b.csv,c.csv] protocol.matrix=true")
    assert "The classes are anger, happiness, neutral." in output
    pd.concat(corpora, names=["corpus"]).reset_index(0).to_csv("all.csv", index=False)
    project(
        f"{line} dataset=manifest dataset.path=all.csv dataset.labels=[Angry,happiness,neutral]"
    )
    listed, column = project.scored()
    each = {
        name: balanced_accuracy_score(own["label"], own["predicted"])
        for name, own in project.table(listed).groupby("corpus")
    }
    for run in (listed, column):
        assert run.data.metrics["ua_recall"] == pytest.approx(sum(each.values()) / 3)
        assert run.data.metrics["ua_recall_by_corpus/b"] == pytest.approx(each["b"])

    crossed = "protocol=cross_corpus protocol.train=b protocol.test=a"
    project(f"{QUICK} dataset=[a.csv,b.csv,c.csv] {crossed}")
    matrix = project.table(listed, "matrix.csv").set_index("trained \\ tested")
    assert matrix.loc["b", "a"] == pytest.approx(project.scored()[-1].data.metrics["ua_recall"])
    assert matrix.loc["all others"].to_dict() == pytest.approx(each)
    assert matrix.notna().all(axis=None)
    assert project.artifact(listed, "matrix.png").exists()


def test_a_crossed_corpus_is_neither_trained_on_nor_counted_in(project, corpora):
    crossed = f"{QUICK} dataset=manifest dataset.path=a.csv protocol=cross_corpus"
    project(f"train {crossed} protocol.train=[b.csv,c.csv]")
    assert emolab.load_model("model.emolab").provenance["utterances"] == 60
    outputs = [project(f"{crossed} protocol.train={train}") for train in ("b.csv", "[a.csv,b.csv]")]
    assert "37 utterances of 2 speakers tested, with 40 others to train on" in outputs[0]
    first, second = project.scored()
    assert first.data.params["dataset"] == "b-to-a"
    assert project.table(first).equals(project.table(second))
    project(f"experiment={first.info.run_id} name=again")
    assert project.table(project.scored()[-1]).equals(project.table(first))


def test_runs_within_and_across_corpora_are_paired(project, corpora):
    project(f"{QUICK} dataset=b.csv name=within")
    others = "{name:demo,where:{speaker:[f3,m3]}}"
    project(f"{QUICK} dataset=b.csv protocol=cross_corpus name=across", f"protocol.train={others}")
    assert "across   within" in project("compare within across")


def test_shared_audio_gives_away_renamed_speakers(project, demo):
    table = demo.table[["file", "speaker", "label"]]
    table[::2].to_csv("a.csv", index=False)
    copied = table[::3].assign(speaker=lambda rows: "other " + rows["speaker"])
    Path("copies").mkdir()
    copied.assign(file=[shutil.copy(file, "copies") for file in copied["file"]]).to_csv(
        "b.csv", index=False
    )
    output = project(f"{QUICK} dataset=[a.csv,b.csv] protocol=leave_corpus_out")
    assert "other f1 = f1" in output
    assert project.scored()[0].data.tags["speaker_independent"] == "false"


@pytest.mark.parametrize(("options", "people"), [({}, 2), ({"separate_speakers": True}, 4)])
def test_one_name_in_two_corpora_is_one_person_unless_told(options, people):
    rows = pd.DataFrame({"speaker": ["01", "02"], "label": ["x", "y"]})
    frames = [rows.assign(file=[f"/{folder}/1.wav", f"/{folder}/2.wav"]) for folder in "ab"]
    corpus = emolab.load_corpus(frames, mapping={}, **options)
    assert corpus.table["speaker"].nunique() == people
    assert "separate_speakers" in corpus.notes[-1]


def test_rows_are_filtered_by_any_column():
    corpus = emolab.load_corpus("demo", where={"Sex": "Female"}, without={"speaker": ["f1", "f2"]})
    assert set(corpus.table["speaker"]) == {"f3"}
    with pytest.raises(UserError, match="Did you mean 'female'"):
        emolab.load_corpus("demo", where={"sex": "femal"})


def test_targets_within_the_list_bring_their_default_classifier():
    listed = "dataset=[{path:a.csv,targets:{arousal:act}},{name:demo,targets:arousal}]"
    assert compose_single(parse([listed]))["classifier"]["name"] == "ridge"
    with pytest.raises(UserError, match=r"its own dataset\.columns"):
        compose_single(parse([listed, "dataset.columns.label=emotion"]))


def test_a_dataset_on_neither_side_takes_no_class_away(project, corpora):
    crossed = f"{QUICK} dataset=c.csv protocol=cross_corpus protocol.train=a.csv"
    project(f"{crossed} protocol.test=b.csv")
    assert "sadness" in set(project.table(project.scored()[0])["label"])
    with pytest.raises(UserError, match="Did you mean 'ravdess'"):
        project(f"{crossed} protocol.test=ravdes")


def test_a_stated_scale_holds_for_the_corpora_of_a_crossed_manifest(project):
    table = pd.DataFrame({"corpus": list("uuvv"), "speaker": list("pqrs"), "a": [1, 5, 0, 50]})
    table.assign(file=table["speaker"] + ".wav").to_csv("all.csv", index=False)
    line = "dataset=all.csv dataset.targets=a dataset.scale={u:[1,5],v:[0,100]}"
    config = compose_single(parse([*line.split(), "protocol=cross_corpus", "protocol.test=v"]))
    assert emolab.load_corpus(**config["dataset"]).table["a"].tolist() == [1, 5, 1, 3]


def test_the_sides_may_be_values_of_the_column_corpus(project, corpora):
    named = {"emodb": corpora["a"], "2019": corpora["b"]}
    pd.concat(named, names=["corpus"]).reset_index(0).to_csv("all.csv", index=False)
    sides = "protocol.train=emodb protocol.test=2019"
    output = project(f"{QUICK} dataset=all.csv protocol=cross_corpus {sides}")
    assert "40 utterances of 2 speakers tested, with 37 others" in output
