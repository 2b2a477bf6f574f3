import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from emolab.errors import UserError
from tests.project import QUICK, wait_until


def test_a_run_logs_all_that_it_takes_to_read_and_repeat_it(project):
    output = project("features=vq+std selector.n_features=6 classifier=gmm")
    [run] = project.scored()
    assert run.info.run_name == "demo/std+vq/sffs/gmm/n_features=6"
    assert {
        "features": "std+vq",
        "protocol": "loso",
        "seed": "0",
    }.items() <= run.data.params.items()
    assert {"data_fingerprint", "version.numpy"} <= run.data.tags.keys()
    assert run.data.tags["synthetic"] == run.data.tags["speaker_independent"] == "true"
    metrics, predictions = run.data.metrics, project.table(run)
    ua = balanced_accuracy_score(predictions["label"], predictions["predicted"])
    assert metrics["ua_recall_low"] < metrics["ua_recall"] == pytest.approx(ua)
    assert {
        "wa_recall",
        "ua_precision",
        "wa_precision",
        "macro_f1",
        "weighted_f1",
        "recall/anger",
    } <= metrics.keys()
    assert {
        "chosen/order of anger",
        "selected/std.pitch",
        "ua_recall_by_sex/male",
    } <= metrics.keys()
    assert len(project.table(run, "by_fold.csv")) == 6
    assert "ua_recall_by_fold" not in run.data.metrics  # the UI would show the last fold's score
    assert project.table(run, "curve.csv")["features"].tolist() == [1, 2, 3, 4, 5, 6]
    assert project.table(run, "selected_features.csv")["folds"].sum() == 6 * 6
    assert project.table(run, "folds.csv")["fold"].equals(predictions["speaker"])
    assert project.artifact(run, "confusion.png").read_bytes().startswith(b"\x89PNG")
    assert all(text in output for text in ("synthetic", f"{100 * ua:.1f}%", "mlflow ui"))

    project(f"experiment={project.artifact(run, 'config.yaml')} jobs=1")
    assert project.table(project.scored()[1]).equals(predictions)


def test_caveats_are_tagged_and_the_optimistic_score_has_its_own_name(project):
    project(f"{QUICK} protocol=kfold normalization=speaker")
    for optimistic in ("false", "true"):
        project(f"features=std.pitch selector.n_features=3 optimistic={optimistic}")
    random, nested, both = project.scored()
    assert random.data.tags["speaker_independent"] == "false"
    assert random.data.tags["speaker_normalized"] == "true"
    assert both.data.metrics.keys() - nested.data.metrics.keys() == {"optimistic_ua_recall"}
    assert both.data.metrics["ua_recall"] == nested.data.metrics["ua_recall"]


def test_any_estimator_plugs_in(project):
    project(
        f"{QUICK} +classifier.n_estimators=5",
        "classifier._target_=sklearn.ensemble.RandomForestClassifier",
    )
    [run] = project.scored()
    assert run.info.run_name == "demo/std.pitch/RandomForestClassifier/n_estimators=5"


def test_awkward_labels_stay_text(project, demo):
    names = {"anger": "=1+1", "happiness": "<b>", "neutral": "a/b", "sadness": "$^$:[%"}
    demo.table.assign(label=demo.table["label"].map(names)).to_csv(
        "Größe (1), neu.csv", index=False
    )
    for classifier in ("gmm", "ridge"):
        project(
            f"{QUICK} dataset=manifest classifier={classifier}", "dataset.path=Größe (1), neu.csv"
        )
    runs = project.scored()
    assert len([key for key in runs[0].data.metrics if key.startswith("recall/")]) == 4
    assert "'=1+1" in set(project.table(runs[0])["label"])
    project("compare out=report.html", *(run.info.run_name for run in runs))
    assert "<b>" not in Path("report.html").read_text()


def test_a_label_that_the_terminal_cannot_encode_is_escaped(project, demo):
    demo.table.replace({"label": {"anger": "złość"}}).to_csv("m.csv", index=False)
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    process = project.start(f"{QUICK} dataset=m.csv", env=environment, encoding="cp1252")
    assert r"z\u0142o\u015b\u0107" in process.communicate()[0]
    assert process.returncode == 0


def test_bad_files_fail_the_run_unless_skipped_and_recorded(project, demo):
    demo.table.assign(file=["gone.wav", *demo.table["file"][1:]]).to_csv("m.csv", index=False)
    line = f"{QUICK} dataset=manifest dataset.path=m.csv"
    with pytest.raises(UserError, match=r"gone\.wav: the file is missing"):
        project(line)
    project(f"{line} skip_bad_files=true")
    failed, finished = project.runs()
    assert (failed.info.status, finished.info.status) == ("FAILED", "FINISHED")
    assert project.table(finished, "skipped.csv")["cause"].tolist() == ["the file is missing"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_is_not_recorded_as_finished(project, number):
    process = project.start("+selector.estimator._target_=sklearn.svm.SVC")
    wait_until(lambda: project.runs("params.seed = '0'"))
    os.killpg(process.pid, number)
    assert "Traceback" not in process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert [run.info.status for run in project.runs()] == ["KILLED"]


def test_old_runs_keep_their_artifacts_when_the_folder_moves(project, monkeypatch):
    project(QUICK)
    old = Path.cwd()
    monkeypatch.chdir(shutil.move(old, old.with_name("moved é 100%")))
    project(QUICK)
    assert [len(project.table(run)) for run in project.scored()] == [120, 120]
    assert not old.exists()


def test_eight_jobs_can_start_on_a_new_store(bare_project):
    processes = [bare_project.start(f"{QUICK} seed={seed} jobs=1") for seed in range(8)]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * 8, outputs
    assert len(bare_project.scored()) == 8


def test_telemetry_is_off_outside_ci_too():
    script = (
        "import emolab.app.mlflow_model, mlflow.telemetry as t; print(t.get_telemetry_client())"
    )
    environment = {"PATH": os.environ["PATH"]}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"None\n"


@pytest.mark.parametrize("suffix", ["csv", "parquet", "arff"])
def test_an_exported_table_gives_the_same_predictions(project, suffix):
    project(f"extract features=std out=features.{suffix}")
    project(QUICK)
    project(f"{QUICK} dataset=table dataset.path=features.{suffix}")
    from_audio, from_table = map(project.table, project.scored())
    pd.testing.assert_frame_equal(from_audio[list(from_table)], from_table, check_exact=True)


def test_extract_writes_the_documented_columns_and_never_over_its_input(project, demo):
    demo.table[["file", "speaker", "label"]].to_csv("m.csv", index=False)
    project("extract dataset=manifest dataset.path=m.csv features=int out=f.csv")
    assert list(pd.read_csv("f.csv"))[:4] == ["file", "speaker", "label", "int.h01"]
    with pytest.raises(UserError, match="overwrite"):
        project("extract dataset=manifest dataset.path=m.csv out=./m.csv")
