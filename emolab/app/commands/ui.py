"""`ui`: start the MLflow UI.

Unlike `mlflow ui`, it starts quickly, opens on the scores, and finds the artifacts of a store that
was moved.
"""

import errno
import os
import socket
import subprocess
import sys

from mlflow.server import constants

from emolab.app.arguments import Arguments
from emolab.app.config.composition import compose_single
from emolab.app.tracking.store import Store
from emolab.errors import UserError
from emolab.report import terminal

HOST, APP = "127.0.0.1", "emolab.app.tracking.ui_app:app"


def main(arguments: Arguments) -> int:
    port, store = compose_single(arguments)["port"], Store.existing()
    store.offer_views()
    if store.uri.startswith("http"):
        terminal.say(store.how_to_open)
        return 0
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        reason = "is in use" if getattr(error, "errno", 0) == errno.EADDRINUSE else "is not allowed"
        raise UserError(f"Port {port} {reason}. Choose another, with port=NUMBER.") from error
    terminal.say(f"Open http://{HOST}:{port}/scores/{store.experiment_id}")
    # The settings that `mlflow ui` passes to its server.
    environment = os.environ | {
        constants.BACKEND_STORE_URI_ENV_VAR: store.uri,
        constants.REGISTRY_STORE_URI_ENV_VAR: store.uri,
        constants.SERVE_ARTIFACTS_ENV_VAR: "true",
        constants.ARTIFACT_ROOT_ENV_VAR: "mlflow-artifacts:/",
        constants.ARTIFACTS_DESTINATION_ENV_VAR: "./mlartifacts",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    options = ["--host", HOST, "--port", str(port), "--log-level", "warning"]
    command = [sys.executable, "-Wignore", "-m", "uvicorn", *options, APP]
    # Ctrl-C and SIGTERM raise KeyboardInterrupt here, and `run` then ends the server.
    return subprocess.run(command, env=environment, check=False).returncode
