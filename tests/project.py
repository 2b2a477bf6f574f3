"""A user's project folder: commands are typed into it, and its runs are read with plain MLflow."""

import os
import shlex
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from mlflow import MlflowClient

from emolab.app.cli import dispatch
from emolab.app.tracking.logger import tracking_uri

QUICK = "features=std.pitch selector=none"


class Project:
    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, line="", *words, status=0):
        """Run a command in this process; returns all that it printed."""
        returned = dispatch([*shlex.split(line), *words])
        output = "".join(self.capsys.readouterr())
        assert returned == status, output
        return output

    def start(self, line, **options):
        """Start a command in a process group of its own."""
        command = [sys.executable, "-m", "emolab", *shlex.split(line)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, start_new_session=True, **streams | options)

    @property
    def client(self):
        return MlflowClient(tracking_uri())

    def runs(self, query=""):
        """Oldest first."""
        experiments = [experiment.experiment_id for experiment in self.client.search_experiments()]
        return self.client.search_runs(experiments, query, order_by=["start_time ASC"])

    def scored(self):
        return self.runs("metrics.ua_recall >= 0 and status = 'FINISHED'")

    def artifact(self, run, name):
        return Path(self.client.download_artifacts(run.info.run_id, name))

    def table(self, run, name="predictions.csv"):
        return pd.read_csv(self.artifact(run, name), dtype={"speaker": str, "fold": str})


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(command, port, **options):
    """A server on the loopback address, with all its processes ended afterwards."""

    def listening():
        assert process.poll() is None, "the server has exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            wait_until(listening)
            yield
        finally:
            os.killpg(process.pid, 9)
