"""All that a release stored opens whole. `make_archive.sh` made each archive, once."""

import tarfile
from pathlib import Path

import mlflow.pyfunc
import optuna
import pandas as pd
import pytest

import emolab

MODELS = ["gaussian", "gmm", "naive_bayes", "svm", "ridge", "logistic", "cascade"]
ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
#: For what 0.1.0 could not store.
since_0_2 = pytest.mark.parametrize("release", ARCHIVES[1:], ids=lambda f: f.name, indirect=True)


@pytest.fixture(params=ARCHIVES, ids=lambda file: file.name)
def release(request, bare_project):
    with tarfile.open(request.param) as archive:
        archive.extractall(filter="data")
    return bare_project


def assert_labels_as_then(predicted, name):
    then = pd.read_csv(f"models/{name}.csv").drop(columns=["file", "start", "end"])
    pd.testing.assert_frame_equal(predicted[then.columns], then, check_dtype=False, atol=0.02)


def named(project, name):
    return project.runs(f"attributes.run_name = '{name}'")[-1]


@pytest.mark.parametrize("name", [*MODELS, "rbf", "mdl", "quantile"])
def test_a_model_file_gives_its_labels(release, demo, name):
    model = emolab.load_model(f"models/{name}.emolab")
    assert_labels_as_then(model.predict(demo.table["file"]), name)
    model.save("again.emolab")
    assert_labels_as_then(emolab.load_model("again.emolab").predict(demo.table["file"]), name)


@since_0_2
@pytest.mark.parametrize("name", ["ratings", "narrow"])
def test_a_newer_kind_of_model_gives_its_outputs(release, demo, name):
    model = emolab.load_model(f"models/{name}.emolab")
    assert_labels_as_then(model.predict(demo.table["file"]), name)


def test_the_mlflow_model_gives_its_labels(release, demo):
    [folder] = Path("mlruns/models").glob("*/artifacts")
    model = mlflow.pyfunc.load_model(str(folder))
    assert_labels_as_then(model.predict(demo.table["file"].tolist()), "ridge")


def test_runs_are_compared_with_each_other_and_with_new_ones(release):
    release("name=new features=std.pitch selector=none")
    output = release("compare single grid tuned new out=report.html")
    for name in ("single", "tuned", "demo/std.pitch+int/ridge"):
        assert f"{100 * named(release, name).data.metrics['ua_recall']:.1f}" in output
    assert "tuned on these test items" in output


def test_a_run_s_config_gives_its_predictions(release):
    release("compare single grid")  # any command finds the artifacts of a store that has moved
    then = named(release, "single")
    release(f"experiment={release.artifact(then, 'config.yaml')} name=again")
    now = release.table(named(release, "again"))
    assert now["predicted"].tolist() == release.table(then)["predicted"].tolist()


def test_a_tuned_experiment_gives_its_score_and_keeps_its_mark(release):
    release("experiment=tuned.yaml name=again")
    then, now = named(release, "tuned"), named(release, "again")
    assert now.data.metrics["ua_recall"] == pytest.approx(then.data.metrics["ua_recall"])
    assert now.data.tags["tuned_on_test"] == "true"


def test_a_study_goes_on_from_its_trials(release):
    [name] = optuna.get_all_study_names("sqlite:///optuna.db")
    then = optuna.load_study(study_name=name, storage="sqlite:///optuna.db").trials
    line = "tune features=std.pitch+int selector=none trials=5 holdout=0.3 name=tuning"
    assert "4 of 5 trials are done" in release(line)
    trials = release.table(named(release, "tuning"), "trials.csv")
    assert trials["search_score"][:4].tolist() == pytest.approx([trial.value for trial in then])
    assert optuna.load_study(study_name=name, storage="sqlite:///optuna.db").trials[:4] == then


@since_0_2
@pytest.mark.parametrize(
    ("name", "score"),
    [("rated", "ccc"), ("table", "ua_recall"), ("crossed", "ua_recall")],
)
def test_a_newer_kind_of_run_is_repeated(release, name, score):
    release(f"experiment={name} name=again")
    then, now = (named(release, run).data.metrics[score] for run in (name, "again"))
    assert now == pytest.approx(then, abs=0.02)


@since_0_2
def test_an_adapted_run_is_repeated_only_with_the_class_shares_given(release):
    """0.2.0 adapted without shares, and by a slightly different method."""
    assert "adaptation.shares=even" in release("experiment=altered name=unadapted")
    release("experiment=altered adaptation.shares=even name=again")
    then, unadapted, now = (named(release, run).data for run in ("altered", "unadapted", "again"))
    assert [run.tags["adapted"] for run in (then, unadapted, now)] == ["true", "false", "true"]
    assert then.params.items() <= now.params.items()
    assert now.metrics["ua_recall"] == pytest.approx(then.metrics["ua_recall"], abs=0.02)


@since_0_2
def test_the_test_of_a_model_is_repeated_and_explained(release):
    release("test experiment=tested name=again")
    then, now = (release.table(named(release, run)) for run in ("tested", "again"))
    assert now["predicted"].tolist() == then["predicted"].tolist()
    assert "Importance is not shown" not in release("explain tested out=page.html clips=0")


@since_0_2
def test_a_model_with_an_encoder_gives_its_labels(release, demo, whisper_tiny):
    model = emolab.load_model("models/encoder.emolab")
    assert_labels_as_then(model.predict(demo.table["file"]), "encoder")


@since_0_2
def test_a_nested_search_goes_on_from_its_trials(release):
    storage = "sqlite:///nested.db"
    names = optuna.get_all_study_names(storage)
    then = [optuna.load_study(study_name=name, storage=storage).trials for name in names]
    line = f"tune features=std.pitch+int selector=none trials=3 storage={storage}"
    assert "2 of 3 trials are done" in release(line)
    now = [optuna.load_study(study_name=name, storage=storage).trials[:2] for name in names]
    assert len(names) == 6 and now == then
