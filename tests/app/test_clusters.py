import os
import sys
from pathlib import Path

import pytest

import emolab
from tests.project import QUICK, free_port, serving


@pytest.fixture
def local_score(demo):
    return emolab.evaluate(emolab.extract(demo, "std.pitch"), selector="none").scores["ua_recall"]


def scores(project):
    return [run.data.metrics["ua_recall"] for run in project.scored()]


@pytest.mark.parametrize(
    ("launcher", "plugin"), [("joblib", "joblib"), ("submitit_local", "submitit")]
)
def test_a_launcher_gives_the_local_scores(project, local_score, launcher, plugin):
    pytest.importorskip(
        f"hydra_plugins.hydra_{plugin}_launcher", reason="needs that launcher's extra"
    )
    process = project.start(f"-m {QUICK} seed=0,1 jobs=1 hydra/launcher={launcher}")
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert scores(project) == [local_score] * 2
    assert len({run.data.tags["mlflow.parentRunId"] for run in project.scored()}) == 1


def test_a_dask_cluster_gives_the_local_scores(project, local_score, monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the extra [dask]")
    monkeypatch.setenv("EMOLAB_CACHE", str(tmp_path / "cold"))
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        project(f"{QUICK} cluster={cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks > 6 + 2  # the folds, and batches of audio
    assert scores(project) == [local_score]


def test_an_mlflow_server_gets_the_run_but_no_credentials(project, local_score, monkeypatch):
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--port", str(port)]
    Path("server").mkdir()
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with serving([*command, "--host", "127.0.0.1"], port, cwd="server", env=environment):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:s3cret@127.0.0.1:{port}")
        output = project(QUICK) + project(f"-m {QUICK} seed=1,2")
        output += project("compare sweep/demo/seed")
        assert scores(project) == [local_score] * 3
        assert len(project.table(project.scored()[0])) == 120
    assert "s3cret" not in output
    files = [file for file in Path().rglob("*") if file.is_file()]
    assert not [file for file in files if b"s3cret" in file.read_bytes()]


def test_a_postgresql_study_gives_the_local_scores(project):
    uri = os.environ.get("EMOLAB_TEST_POSTGRES")
    if not uri:
        pytest.skip("needs a PostgreSQL database, named by EMOLAB_TEST_POSTGRES")
    line = f"tune {QUICK} trials=4 jobs=2 seed={os.getpid()}"  # a study new to the database
    output = project(line, f"storage={uri}")
    assert not Path("optuna.db").exists()
    project(line)
    remote, local = (project.table(run, "trials.csv") for run in project.scored())
    assert len(remote) == 4 and remote.equals(local)
    assert len(set(scores(project))) == 1
    password = uri.partition("@")[0].rpartition(":")[2]
    assert password not in output
    assert password.encode() not in Path("mlflow.db").read_bytes()


def test_an_absent_server_is_a_short_error_without_credentials(bare_project, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:s3cret@127.0.0.1:{free_port()}")
    output = bare_project.start(QUICK).communicate()[0]
    assert output.startswith("Error: Cannot open the MLflow store")
    assert "s3cret" not in output
