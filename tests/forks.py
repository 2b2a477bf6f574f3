"""Runs a command in a fresh process, and checks that no other thread is alive at any fork."""

import os
import shlex
import subprocess
import sys

# Python counts the threads of native libraries too, and warns at such a fork.
SCRIPT = """
import os, warnings
warnings.filterwarnings("always", ".*multi-threaded")
os.register_at_fork(after_in_parent=lambda: os.write(2, b"forked\\n"))
from emolab.app.cli import main
main()
"""


def run_watching_forks(line):
    """Returns all that the command printed."""
    environment = {key: value for key, value in os.environ.items() if "NUM_THREADS" not in key}
    command = [sys.executable, "-c", SCRIPT, *shlex.split(line)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    assert "forked" in done.stderr
    assert "multi-threaded" not in done.stderr
    return done.stdout + done.stderr
