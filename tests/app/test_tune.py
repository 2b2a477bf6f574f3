import os
import signal
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest

from emolab.tuning.result import importances
from tests.project import QUICK
from tests.tables import blobs, features_of


def finished_trials():
    name = min(optuna.get_all_study_names("sqlite:///optuna.db"), key=len)
    trials = optuna.load_study(study_name=name, storage="sqlite:///optuna.db").trials
    return [trial for trial in trials if trial.state.name in ("COMPLETE", "PRUNED")]


def write_table(X, y, speakers):
    features = features_of(X, y, speakers)
    features.table[["file", "speaker", "label"]].join(features.values).to_csv("t.csv", index=False)


TABLE = "dataset=table dataset.path=t.csv"


def test_a_search_is_logged_and_its_winner_can_be_run(project):
    output = project("tune trials=9 features=int+std.zcr jobs=2 out=winner.yaml")
    [parent] = project.scored()
    assert parent.info.run_name.startswith("demo/nested_search/")
    for words in ("a nested search", "Tuning gains", "untuned configuration", "is optimistic"):
        assert words in output and words in parent.data.tags["mlflow.note.content"]
    children = project.runs(f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'")
    assert len(children) == len(finished_trials()) == 9
    assert parent.data.metrics["search_best_score"] == max(
        run.data.metrics.get("search_score", 0) for run in children
    )
    assert (
        len(project.table(parent)) == len(project.table(parent, "untuned_predictions.csv")) == 120
    )
    assert parent.data.metrics["tuning_gain"] == pytest.approx(
        parent.data.metrics["ua_recall"] - parent.data.metrics["untuned_ua_recall"]
    )
    assert "tuned_on_test" not in parent.data.tags
    assert [trial.params["classifier"] for trial in finished_trials()[:3]] == [
        "ridge",
        "svm",
        "gaussian",
    ]
    for trial in finished_trials()[3:]:
        assert "int.dissonance" in trial.params
        assert ("sffs.n_features" in trial.params) == (trial.params["selector"] == "sffs")
    assert all(
        project.artifact(parent, name).exists() for name in ("history.png", "importance.png")
    )
    project("experiment=winner.yaml")
    params = parent.data.params
    assert (params["features"], params["classifier"]) == ("std.zcr+int", "nested search")
    winner = {k: params.get(f"winner.{k}", v) for k, v in params.items() if "winner." not in k}
    assert project.scored()[-1].data.params == winner
    assert project.scored()[-1].data.tags["tuned_on_test"] == "true"


def test_other_values_make_another_study_and_the_mark_outlives_an_edit(project):
    X, y, speakers = blobs(columns=6, separation=0.4)
    line = f"tune {TABLE} trials=2 selector=none holdout=0.3 out=winner.yaml"
    write_table(X, y, speakers)
    project(line)
    [run] = project.scored()
    assert run.data.params["protocol"] == "holdout of loso"
    assert run.data.tags["utterances"] == str(len(project.table(run))) != "240"
    held = np.isin(speakers, [int(name[1:]) for name in project.table(run)["speaker"]])
    write_table(X[held], y[held], speakers[held])
    Path("t.csv").write_text(Path("t.csv").read_text().replace(".wav", "_new.wav"))
    project("experiment=winner.yaml")
    write_table(X, np.r_[1, y[1:]], speakers)
    project("experiment=winner.yaml")
    assert [run.data.tags.get("tuned_on_test") for run in project.scored()[1:]] == [None, "true"]
    write_table(X[::-1], y, speakers)
    assert "Resuming" not in project(line)
    assert "Resuming: 2 of 2" in project(line)


def test_lists_dicts_and_exponents_can_be_searched(project):
    Path("mine/search").mkdir(parents=True)
    Path("mine/search/own.yaml").write_text(
        "classifier:\n  gaussian:\n    priors: [[1, 1, 1, 2], {anger: 1, happiness: 1, neutral: 2, "
        "sadness: 1}]\n    shrinkage: {low: 1e-2, high: 1e0, log: true}"
    )
    project(f"tune {QUICK} --config-dir mine search=own trials=4 holdout=0.3 out=winner.yaml")
    assert len(finished_trials()) == 4
    project("experiment=winner.yaml")


def test_a_killed_study_resumes_without_repeating_a_trial(project):
    line = f"tune {QUICK} trials=14 holdout=0.3"
    process = project.start(line)
    assert any(row.startswith("Trial 2") for row in process.stdout)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    before = finished_trials()
    assert 0 < len(before) < 14
    project(f"{line} workers=2")
    assert finished_trials()[: len(before)] == before
    assert len({str(trial.params) for trial in finished_trials()}) == 14
    assert not project.runs("status = 'RUNNING'")


def test_a_small_space_is_exhausted_not_repeated(project):
    Path("mine/search").mkdir(parents=True)
    Path("mine/search/two.yaml").write_text("classifier: {gaussian: {pooling: [0.5, 1.0]}}")
    assert "no untried setting" in project(f"tune {QUICK} --config-dir mine search=two trials=5")
    assert len(finished_trials()) == 3  # with the untuned one


def test_a_choice_gets_the_importance_not_the_settings_that_come_with_it():
    rng = np.random.default_rng(0)
    is_svm = np.arange(60) % 2 == 0
    trials = pd.DataFrame({"trial": range(60), "pruned": False, "search_score": 0.5 + 0.2 * is_svm})
    trials["classifier"] = np.where(is_svm, "svm", "gmm")
    trials["svm.alpha"] = np.where(is_svm, rng.random(60), np.nan)
    trials["svm.kernel"] = pd.Series(rng.choice(["linear", "rbf"], 60)).where(is_svm)
    assert importances(trials)["classifier"] > 0.95
