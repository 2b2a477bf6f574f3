"""`ui`: the MLflow UI, started quickly and with artifacts found after a move."""

import errno
import os
import socket
import sys

from emolab.app.arguments import Arguments
from emolab.app.config.composition import single
from emolab.app.tracking import saved_view
from emolab.app.tracking.store import Store
from emolab.errors import UserError
from emolab.report import terminal


def main(arguments: Arguments) -> None:
    port, store = single(arguments)["port"], Store.existing()
    if store.uri.startswith("http"):
        terminal.say(store.how_to_open)
        return
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError) as error:
        reason = "is in use" if getattr(error, "errno", 0) == errno.EADDRINUSE else "is not allowed"
        raise UserError(f"Port {port} {reason}. Choose another, with port=NUMBER.") from error
    view = f"workflowType=machine_learning&viewStateShareKey={saved_view.NAME}"
    terminal.say(f"Open http://127.0.0.1:{port}/#/experiments/{store.experiment_id}/runs?{view}")
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": store.uri,  # not an argument, which other users could read
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    command = [sys.executable, "-m", "mlflow", "ui", "--workers", "1", "--port", str(port)]
    os.execve(sys.executable, command, environment)
