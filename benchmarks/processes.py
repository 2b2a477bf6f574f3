"""Running a command in a scratch folder, and what that costs."""

import contextlib
import os
import subprocess
import sys
import time
from typing import NamedTuple

import psutil

from emolab._runtime.files import data_folder

EMOLAB = [sys.executable, "-m", "emolab"]


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    cpu_seconds: float


def environment(folder: str) -> dict[str, str]:
    """A cache and a store of the folder's own."""
    private = {"EMOLAB_CACHE": f"{folder}/cache", "MLFLOW_TRACKING_URI": ""}
    return os.environ | private | {"EMOLAB_DATA": str(data_folder().resolve())}


def run(command: list[str], folder: str) -> None:
    subprocess.run(command, cwd=folder, env=environment(folder), check=True, capture_output=True)


def cost(command: list[str], folder: str) -> Cost:
    """Wall time, and the peak memory of all the command's processes, shared pages counted once."""
    started, peak = time.perf_counter(), 0
    before = _cpu_of_children()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(command, cwd=folder, env=environment(folder), **quiet)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - started, peak / 1e9, _cpu_of_children() - before)


def _cpu_of_children() -> float:
    return os.times().children_user + os.times().children_system
