import gc
import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import emolab
import emolab.app  # switches MLflow's telemetry off before any test imports it
from emolab.app.tracking.store import Store
from tests.project import Project

REAL_DATA = Path(os.environ["EMOLAB_DATA"]).resolve() if os.environ.get("EMOLAB_DATA") else None

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """The test processes fill the cores, so a test that wants workers names its `jobs`."""
    os.environ.update(LOKY_MAX_CPU_COUNT="1", OPENBLAS_NUM_THREADS="1")
    threadpool_limits(1)
    gc.set_threshold(200_000)  # as the commands do
    # A shell ignores Ctrl-C in its background jobs, and so would all that the tests start.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """No test touches the user's corpora, cache or tracking server."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EMOLAB_DATA", str(tmp_path_factory.mktemp("data")))
        patch.setenv("EMOLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.delenv("EMOLAB_CONF", raising=False)
        yield


def real_corpus(name):
    if REAL_DATA is None or not (REAL_DATA / name).is_dir():
        pytest.skip(f"needs the real corpus in $EMOLAB_DATA/{name}")
    return REAL_DATA / name


@pytest.fixture(scope="session")
def emodb_path():
    return real_corpus("emodb")


@pytest.fixture(scope="session")
def ravdess_path():
    return real_corpus("ravdess")


@pytest.fixture(scope="session")
def demo():
    return emolab.load_corpus("demo")


@pytest.fixture(scope="session")
def demo_features(demo):
    return emolab.extract(demo, "std+vq+int")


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


def cached_model(name):
    """Tests download nothing, so a pretrained model must be on the disk."""
    hub = pytest.importorskip("huggingface_hub", reason="needs the extra [neural]")
    if not isinstance(hub.try_to_load_from_cache(name, "model.safetensors"), str):
        pytest.skip(f"needs {name} in the Hugging Face cache")
    return name


@pytest.fixture(scope="session")
def whisper_tiny():
    return cached_model("openai/whisper-tiny")
