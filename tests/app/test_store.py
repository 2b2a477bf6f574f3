"""What is read from the store is current, reading changes nothing, and failures are short."""

import shutil
import socket
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy
from mlflow.entities import ViewType

from emolab.app import cli
from emolab.app.arguments import parse
from emolab.app.sweep.launching import Launcher
from emolab.app.tracking.database import database_file, database_url
from emolab.app.tracking.logger import Record
from emolab.app.tracking.lookup import config_text, lookup_runs
from emolab.app.tracking.store import Store
from emolab.errors import UserError
from emolab.evaluation.fit_cache import FitCache
from tests.project import QUICK


def add_run(name, score=0.5):
    with Store().run(name, Record(metrics={"ua_recall": score})) as run_id:
        return run_id


def scores(*names):
    return [run.metrics["ua_recall"] for run in lookup_runs(Store.existing(), list(names))]


def test_a_sweep_stands_for_the_runs_that_it_last_showed(project, demo):
    line = f"-m {QUICK} dataset=manifest dataset.path=m.csv classifier=gaussian,ridge jobs=1 name=s"
    shown = []
    for labels in (demo.table["label"], np.roll(demo.table["label"], 2), demo.table["label"]):
        demo.table.assign(label=labels).to_csv("m.csv", index=False)
        project(line)
        shown.append(scores("s"))
    assert shown[0] == shown[2] != shown[1]
    first = project.scored()[0].info.run_name
    assert scores(first) == shown[0][:1]
    assert "override /classifier: gaussian" in config_text(Store.existing(), first)


def test_an_older_run_never_stands_in_for_one_that_failed(project):
    older = add_run("mine")
    with pytest.raises(ZeroDivisionError), Store().run("mine", Record()):
        raise ZeroDivisionError
    with pytest.raises(UserError, match=f"FAILED.*{older}"):
        scores("mine")
    assert scores(older) == [0.5]


def test_deleted_runs_stay_deleted(project):
    add_run("old")
    deleted = Store().experiment_id
    project.client.delete_experiment(deleted)
    for line in ("compare old old", "ui"):
        with pytest.raises(UserError, match="has been deleted"):
            project(line)
    new = add_run("new")
    assert [run.info.run_id for run in project.runs()] == [new]
    [old] = project.client.search_runs([deleted], run_view_type=ViewType.ALL)
    assert old.info.lifecycle_stage == "deleted"


def test_reading_creates_no_experiment(project, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mistyped")
    with pytest.raises(UserError, match="does not exist"):
        project("compare a b")
    assert not project.client.get_experiment_by_name("mistyped")


@pytest.mark.parametrize("name", ["my%20study", "what?", "a #1 é", "100%"])
def test_a_database_lands_in_its_folder(project, monkeypatch, name):
    folder = Path(shutil.move(Path.cwd(), Path.cwd().with_name(name)))
    monkeypatch.chdir(folder)
    for given in (Path("o.db"), "sqlite:///o.db?timeout=9", f"sqlite:///{folder}/o.db"):
        url = database_url(given)
        assert Path(sqlalchemy.make_url(url).database) == database_file(url) == folder / "o.db"
        assert database_url(url) == url
    with Store().run("r", Record(files={"config.yaml": b"seed: 1"})):
        pass
    assert config_text(Store.existing(), "r") == "seed: 1"
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("intact", [0, 4096, 0.5])
def test_a_damaged_store_is_named(project, intact):
    content = Path("mlflow.db").read_bytes()
    kept = int(intact * len(content)) if intact < 1 else intact
    Path("mlflow.db").write_bytes(content[:kept].ljust(len(content), b"x"))
    with pytest.raises(UserError, match=r"mlflow\.db is damaged"):
        add_run("r")


def test_a_run_s_name_may_hold_an_equals_sign():
    arguments = parse(["compare", "lr=0.1", "a/b/out=1", "out=a=b.md", "all_pairs=true"])
    assert arguments.names == ["lr=0.1", "a/b/out=1"]
    assert arguments.overrides == ["out=a=b.md", "all_pairs=true"]


def test_ui_refuses_a_busy_port(project):
    with socket.create_server(("127.0.0.1", 0)) as own, pytest.raises(UserError, match="in use"):
        project(f"ui port={own.getsockname()[1]}")


def test_a_sweep_needs_no_writable_cache(tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # not even root can make a folder in it
    monkeypatch.setenv("EMOLAB_CACHE", str(tmp_path / "file" / "cache"))
    with FitCache.temporary() as fit_cache:
        assert [fit_cache.get("key", lambda n=n: n) for n in (1, 2)] == [1, 1]


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("can't allocate memory: 9 bytes")])
def test_running_out_of_memory_is_one_line(monkeypatch, capsys, error):
    def fail(words):
        raise error

    monkeypatch.setattr(cli, "dispatch", fail)
    monkeypatch.setattr(cli, "gc", type("Untouched", (), {"set_threshold": int, "freeze": int}))
    with pytest.raises(SystemExit, match="1"):
        cli.main([])
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("Error: Out of memory")


def test_an_experiment_s_launcher_is_used_with_its_settings(project):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher", reason="needs the extra [joblib]")
    Path("e.yaml").write_text(
        "defaults:\n- override /hydra/launcher: joblib\n"
        "hydra:\n  launcher: {n_jobs: 1, verbose: 1}\n  sweep: {dir: launched}\n"
        "  sweeper: {params: {seed: '0,1'}}\n"
    )
    assert "Parallel(n_jobs=1)" in project(f"experiment=e.yaml {QUICK} jobs=1")
    assert Path("launched").is_dir()
    assert len(project.scored()) == 2
    assert Launcher.named_in([["experiment=e.yaml", "hydra/launcher=basic"]]) is None
