import os
import signal
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest

from emolab.app.studies import importances
from tests.project import QUICK, wait_until
from tests.tables import blobs, features_of


def finished_trials():
    [name] = optuna.get_all_study_names("sqlite:///optuna.db")
    trials = optuna.load_study(study_name=name, storage="sqlite:///optuna.db").trials
    return [trial for trial in trials if trial.state.name in ("COMPLETE", "PRUNED")]


def write_table(X, y, speakers):
    features = features_of(X, y, speakers)
    features.table[["file", "speaker", "label"]].join(features.values).to_csv("t.csv", index=False)


TABLE = "dataset=table dataset.path=t.csv"


def test_a_search_is_logged_and_its_winner_can_be_run(project):
    project("tune trials=9 features=int+std.zcr out=winner.yaml")
    [parent] = project.scored()
    children = project.runs(f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'")
    assert len(children) == len(finished_trials()) == 9
    assert parent.data.metrics["search_best_score"] == max(
        run.data.metrics.get("search_score", 0) for run in children
    )
    for trial in finished_trials():
        assert "int.dissonance" in trial.params
        assert ("sffs.n_features" in trial.params) == (trial.params["selector"] == "sffs")
    assert all(
        project.artifact(parent, name).exists() for name in ("history.png", "importance.png")
    )
    project("experiment=winner.yaml")
    assert project.scored()[-1].data.params == parent.data.params
    assert project.scored()[-1].data.tags["tuned_on_test"] == "true"


def test_the_search_never_sees_the_speakers_that_score_it(project):
    X, y, speakers = blobs(separation=0.4)
    histories = []
    for _ in range(2):
        write_table(X, y, speakers)
        project(f"tune {TABLE} trials=6 selector=none")
        run = project.scored()[-1]
        histories.append(project.table(run, "trials.csv"))
        held = np.isin(speakers, [int(name[1:]) for name in project.table(run)["speaker"]])
        X, y = np.where(held[:, None], -X, X), np.where(held, 2 - y, y)
    assert len(optuna.get_all_study_names("sqlite:///optuna.db")) == 2
    assert histories[0].equals(histories[1])


def test_shuffled_labels_score_at_chance(project):
    X, y, speakers = blobs(600, 30, classes=2, speakers=10)
    write_table(X, np.random.default_rng(0).permutation(y), speakers)
    output = project(f"tune {TABLE} trials=15 selector=none")
    assert project.scored()[0].data.metrics["ua_recall"] == pytest.approx(0.5, abs=0.1)
    assert "pruned after" in output


def test_a_killed_study_resumes_without_repeating_a_trial(project):
    line = f"tune {QUICK} trials=14"
    process = project.start(line)
    wait_until(lambda: len(project.runs("status = 'FINISHED'")) >= 3)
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
    assert len(finished_trials()) == 2


def test_a_choice_gets_the_importance_not_the_settings_that_come_with_it():
    rng = np.random.default_rng(0)
    is_svm = np.arange(60) % 2 == 0
    trials = pd.DataFrame({"trial": range(60), "pruned": False, "search_score": 0.5 + 0.2 * is_svm})
    trials["classifier"] = np.where(is_svm, "svm", "gmm")
    trials["svm.alpha"] = np.where(is_svm, rng.random(60), np.nan)
    trials["svm.kernel"] = pd.Series(rng.choice(["linear", "rbf"], 60)).where(is_svm)
    assert importances(trials)["classifier"] > 0.95
