"""What was typed or written in an experiment is what runs, also when a run is repeated."""

import os
import sys
from pathlib import Path

import pytest

import emolab
from emolab.app.arguments import parse
from emolab.app.config.composition import compose_single, expand_grid
from emolab.app.config.experiments import dump_experiment
from emolab.app.config.setup import PreparedRun
from emolab.errors import UserError
from tests.project import QUICK


@pytest.mark.parametrize("choice", [[], ["classifier=svm"]])
def test_a_typed_setting_reaches_another_target(choice):
    config = compose_single(
        parse([*choice, "classifier._target_=sklearn.svm.SVC", "classifier.kernel=linear"])
    )
    assert config["classifier"] == {
        "name": "SVC",
        "_target_": "sklearn.svm.SVC",
        "kernel": "linear",
    }


def test_an_exponent_is_a_number(tmp_path):
    file = tmp_path / "own.yaml"
    file.write_text("defaults: [{override /classifier: ridge}]\nclassifier: {alpha: 1e-3}")
    assert compose_single(parse([f"experiment={file}"]))["classifier"]["alpha"] == 0.001


def test_a_run_of_one_s_own_choices_is_repeated_without_their_folder_named(project, monkeypatch):
    for group in ("classifier", "protocol"):
        Path("mine", group).mkdir(parents=True)
    Path("mine/replayed.py").write_text("from replayed_helper import Own")
    Path("mine/replayed_helper.py").write_text("from sklearn.svm import SVC as Own")
    Path("mine/classifier/own.yaml").write_text("_target_: replayed.Own\nC: 0.2")
    Path("mine/protocol/thirds.yaml").write_text("defaults: [speaker_kfold]\nfolds: 3")
    monkeypatch.setattr(sys, "path", list(sys.path))
    project(f"--config-dir mine {QUICK} classifier=own protocol=thirds")
    del os.environ["EMOLAB_CONF"]
    [first] = project.scored()
    for name in ("replayed.py", "replayed_helper.py"):
        assert (
            project.artifact(first, f"source.{name}").read_text() == Path("mine", name).read_text()
        )
    process = project.start(f"experiment={first.info.run_name}")
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert project.table(project.scored()[1]).equals(project.table(first))
    with pytest.raises(UserError, match="Did you mean 'best'"):
        project("experiment=bset")


def test_ratings_from_sweep_to_model(project, demo):
    rated = "dataset.targets=[arousal,valence] features=std.pitch selector=none"
    assert "Ranked by CCC" in project(f"-m {rated} classifier=ridge,svm name=both")
    assert "valence" in project("compare both")
    run = project.scored() or project.runs("metrics.ccc > 0 and params.classifier = 'ridge'")
    assert {"ccc/arousal", "rmse/valence", "class_mean_ccc", "raters_ccc/arousal"} <= run[
        0
    ].data.metrics.keys()
    project(f"train {rated} dataset.without={{speaker:m2}}")
    expected = project.table(run[0]).query("speaker == 'm2'")
    predicted = emolab.load_model("model.emolab").predict(expected["file"])
    assert predicted["valence"].tolist() == pytest.approx(
        expected["predicted_valence"].tolist(), abs=1e-12
    )


@pytest.mark.parametrize(("typed", "expected"), [("[b]", ["b"]), ("{b:[y]}", {"b": ["y"]})])
def test_a_typed_value_replaces_an_experiment_s_dict(tmp_path, typed, expected):
    file = tmp_path / "own.yaml"
    file.write_text("dataset: {targets: {a: [x]}}")
    config = compose_single(parse([f"experiment={file}", f"dataset.targets={typed}"]))
    assert config["dataset"]["targets"] == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("test experiment=best_classic", "has its own configuration"),
        ("conditions=[gain] condition.noise.snr=5", r"without conditions=\[noise\]"),
        ("tune condition.noise.snr=5", "no effect"),
        ("tune conditions=[gain]", "has no conditions"),
        ("predict +channel=0", "Did you mean 'channels'"),
        ("predict ++channel=0", "Unknown setting 'channel'"),
        ("predict +dataset=emodb", "predict takes no dataset="),
        ("predict input=a.wav channels=2", "no effect on files"),
        ("predict input=- out=p.csv", "no effect on a stream"),
        ("predict hydra/launcher=joblib", "no effect"),
        ("compare a b +level=0.01", "Unknown setting 'level'"),
        ("+a.b=1", "Unknown setting 'a'"),
        ("clasifier._target_=sklearn.svm.SVC", "Did you mean 'classifier'"),
        ("hydra.run.dir=out", "no effect"),
        ("train +conditions=[gain]", "Unknown setting 'conditions'"),
        ("train protocol=kfold", "makes no folds"),
        ("extract normalization=speaker", "no effect on extract"),
        ("check classifier=svm", "no effect on check"),
        ("features=std group.int.q=3", "unless features= includes int"),
        ("test group.int.q=3", "no effect on test"),
        ("predict pause=-1", "0 or more"),
        ("augmentation=[noise,room]", "augmentation=mixed"),
    ],
)
def test_a_setting_that_cannot_act_is_refused(line, message):
    with pytest.raises(UserError, match=message):
        compose_single(parse(line.split()))


def test_settings_that_can_act_are_taken():
    assert (
        compose_single(parse(["test", "dataset.targets=arousal"]))["dataset"]["targets"]
        == "arousal"
    )
    assert (
        len(expand_grid(parse(["-m", "conditions=[gain],[noise]", "condition.noise.snr=5"]))) == 2
    )
    assert (
        compose_single(parse(["+n=7", "selector.n_features=${n}"]))["selector"]["n_features"] == 7
    )
    assert compose_single(parse(["++seed=3", "group.int.q=3"]))["seed"] == 3


def test_a_mistyped_key_in_an_experiment_is_refused(tmp_path):
    (file := tmp_path / "own.yaml").write_text("sead: 3")
    with pytest.raises(UserError, match="Did you mean 'seed'"):
        compose_single(parse([f"experiment={file}"]))


@pytest.mark.parametrize("name", ["Ann's", 'a "b", [c] é', "${x} #1 50%", "back\\"])
def test_a_config_folder_may_have_any_name(tmp_path, monkeypatch, name):
    (tmp_path / name / "classifier").mkdir(parents=True)
    (tmp_path / name / "classifier" / "own.yaml").write_text("defaults: [ridge]\nalpha: 3")
    monkeypatch.setenv("EMOLAB_CONF", str(tmp_path / name))
    config = compose_single(parse(["classifier=own"]))
    assert config["classifier"]["alpha"] == 3
    (file := tmp_path / "saved.yaml").write_text(dump_experiment(config))
    assert compose_single(parse([f"experiment={file}"]))["import_from"] == [str(tmp_path / name)]


def test_an_old_config_keeps_the_folds_that_its_seed_did_not_deal(tmp_path, demo):
    file = tmp_path / "config.yaml"
    file.write_text(
        "defaults: [{override /protocol: speaker_kfold}]\nseed: 3\nprotocol: {folds: 3, by: "
        "speaker, _target_: emolab.evaluation.protocols.GroupedFolds}"
    )
    typed = ["protocol=speaker_kfold", "protocol.folds=3"]
    old, first, dealt = (
        [
            fold.test.tolist()
            for fold in PreparedRun.of(compose_single(parse(words))).plan.splitter.split(demo.table)
        ]
        for words in ([f"experiment={file}"], typed, [*typed, "seed=3"])
    )
    assert old == first != dealt
