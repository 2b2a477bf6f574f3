import shutil

import pytest

from emolab.app.tracking import Store
from tests.project import Project


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Creating one takes seconds; a copy is a store whose folder has moved."""
    file = tmp_path_factory.mktemp("template") / "mlflow.db"
    Store(f"sqlite:///{file}")
    return file


@pytest.fixture
def bare_project(tmp_path, monkeypatch, capsys, demo_features):
    """An empty folder as the current one, with the demo's features in the cache."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    # Commands set these for their process; setting them first has them removed afterwards.
    for name in ("EMOLAB_CONF", "MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_ID"):
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
    return Project(capsys)


@pytest.fixture
def project(bare_project, empty_database, tmp_path):
    shutil.copy(empty_database, tmp_path / "project")
    (tmp_path / "project" / "mlruns").mkdir()
    return bare_project
