"""Whole commands on real speech. Each score is within 2 points of docs/results.md's."""

import pandas as pd
import pytest

import emolab


def documented(percent):
    return pytest.approx(percent / 100, abs=0.02)


def test_the_main_job_on_emodb_does_not_depend_on_jobs_or_the_cache(project, emodb_path):
    for jobs in (2, 1):  # cold, then warm
        project(f"dataset=emodb6 features=std+vq+int jobs={jobs}", f"dataset.path={emodb_path}")
    cold, warm = project.scored()
    pd.testing.assert_frame_equal(project.table(cold), project.table(warm), check_exact=True)
    assert cold.data.metrics["ua_recall"] == documented(80.5)


def test_vogt_s_system_on_emodb(project, emodb_path):
    steps = "discretization=mdl selector=cfs balancing=smote classifier=naive_bayes"
    project(f"dataset=emodb features=vogt {steps}", f"dataset.path={emodb_path}")
    [run] = project.scored()
    assert run.data.metrics["ua_recall"] == documented(70.4)
    assert len(project.table(run, "intervals.csv")) == 1451
    assert len(project.table(run, "selected_by_type.csv")) == 7


def test_ravdess_scores_alike_by_adapter_folder_and_manifest(project, ravdess_path):
    table = emolab.load_corpus("ravdess", path=ravdess_path).table
    table.sample(frac=1, random_state=0).to_csv("m.csv", index=False)
    common = "features=std.energy selector=none protocol=speaker_kfold"
    project(f"{common} dataset=ravdess", f"dataset.path={ravdess_path}")
    project(f"{common} dataset=manifest dataset.path=m.csv")
    pattern = "dataset.pattern=Actor_{speaker}/03-01-{label}-*"
    project(f"{common} dataset=folder", f"dataset.path={ravdess_path}", pattern)
    scores = [round(run.data.metrics["ua_recall"], 12) for run in project.scored()]
    assert scores == [scores[0]] * 3
    assert scores[0] > 0.3


def test_emodb_to_ravdess(project, emodb_path, ravdess_path, monkeypatch):
    monkeypatch.setenv("EMOLAB_DATA", str(emodb_path.parent))
    project("dataset=emodb protocol=cross_corpus protocol.test=ravdess")
    [run] = project.scored()
    assert run.data.metrics["ua_recall"] == documented(41.1)
    predictions = project.table(run)
    assert run.data.params["dataset"] == "emodb-to-ravdess"
    assert len(predictions) == 5 * 192 + 96
    assert predictions["file"].str.startswith(str(ravdess_path)).all()
