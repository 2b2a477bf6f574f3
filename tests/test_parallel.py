import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest

import emolab
from emolab._runtime import parallel
from emolab._runtime.forking import CAN_FORK
from emolab._runtime.parallel import Workers
from emolab.errors import UserError
from tests.forks import run_watching_forks
from tests.project import QUICK

needs_fork = pytest.mark.skipif(not CAN_FORK, reason="needs Linux")


@pytest.fixture(params=[pytest.param("fork", marks=needs_fork), "joblib"])
def workers(request, monkeypatch):
    """Windows and macOS use joblib."""
    monkeypatch.setattr(parallel, "CAN_FORK", request.param == "fork")
    return Workers(2)


def test_other_processes_give_the_results_in_order(workers):
    found = list(workers.map(lambda n: (np.full(20_000, n), os.getpid()), range(50)))
    assert [values[-1] for values, _ in found] == list(range(50))
    assert os.getpid() not in {pid for _, pid in found}


def test_a_worker_s_error_reaches_the_caller(workers):
    with pytest.raises(UserError, match="positive whole number"):
        list(workers.map(Workers, [1, 0, 2]))


def test_a_dead_worker_is_a_short_error(workers):
    with pytest.raises(UserError, match="worker process died"):
        list(workers.map(os._exit, [1, 1]))


def test_joblib_gives_the_values_of_one_process(demo, monkeypatch, tmp_path):
    monkeypatch.setattr(parallel, "CAN_FORK", False)
    found = []
    for jobs in (1, 2):
        monkeypatch.setenv("EMOLAB_CACHE", str(tmp_path / str(jobs)))
        features = emolab.extract(demo, "std.zcr", jobs=jobs)
        found.append(
            (features.values, emolab.evaluate(features, selector="none", jobs=jobs).predictions)
        )
    assert all(one.equals(two) for one, two in zip(*found, strict=True))


@needs_fork
def test_a_result_that_cannot_be_pickled_is_an_error():
    with pytest.raises(TypeError, match="pickle"):
        list(Workers(2).map(lambda _: threading.Lock(), range(2)))


@needs_fork
def test_neither_a_pool_nor_its_workers_start_a_thread():
    before = threading.active_count()
    for in_worker in Workers(2).map(lambda _: threading.active_count(), range(4)):
        assert in_worker == 1
        assert threading.active_count() <= before


@needs_fork
def test_closing_the_results_ends_the_workers():
    results = Workers(2).map(lambda seconds: time.sleep(seconds) or os.getpid(), [0, 600, 600])
    worker = next(results)
    results.close()
    assert not psutil.pid_exists(worker)


@needs_fork
def test_workers_end_when_their_parent_is_killed():
    script = (
        "import os, time; from emolab._runtime.parallel import Workers;"
        "list(Workers(2).map(lambda _: os.write(1, b'.') and time.sleep(600), range(2)))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        assert process.stdout.read(2) == b".."
        process.send_signal(signal.SIGKILL)
        assert process.communicate(timeout=60)[0] == b""  # the workers held the pipe open


@needs_fork
@pytest.mark.parametrize(
    "line",
    [
        "selector=none features=std.pitch augmentation=telephone jobs=2",
        f"-m {QUICK} seed=0,1 jobs=4",
        f"tune {QUICK} classifier=ridge trials=2 workers=2 jobs=2",
    ],
)
def test_a_command_has_no_other_thread_when_it_forks(project, line):
    assert "Logged" in run_watching_forks(line)
