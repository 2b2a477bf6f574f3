"""MLflow's web app, with an extra page that makes the scores the browser's default view.

The UI forgets a saved view when the user leaves the table. It remembers only what is in the
browser's local storage, and only a page of the same origin can write to that.
"""

import importlib
import json
import logging
import os
import sys

from fastapi.responses import HTMLResponse
from mlflow import MlflowClient
from mlflow.server.constants import BACKEND_STORE_URI_ENV_VAR
from mlflow.server.fastapi_app import app

from emolab.app.tracking.saved_view import table_address, view_of_runs
from emolab.app.tracking.store import all_runs

# MLflow's request threads import its authentication module, which fails without an extra package.
# Meanwhile another thread can see the half-imported module, and its request fails. So try it now.
_AUTH_MODULE = "mlflow.server.auth"
try:
    importlib.import_module(_AUTH_MODULE)
except ImportError:
    sys.modules[_AUTH_MODULE] = None  # type: ignore[assignment]

# For each preview the UI first asks for a link that only cloud stores give. That is harmless.
logging.getLogger("mlflow.server.handlers").addFilter(
    lambda record: "Presigned download is not supported" not in record.getMessage()
)

_PAGE = """<!doctype html><title>emolab</title><script>
const [key, view, table] = %s;
const saved = JSON.parse(localStorage.getItem(key) ?? "{}");
for (const list of ["selectedColumns", "columnOrder"])
  view[list] = [...new Set([...view[list], ...saved[list] ?? []])];
Object.assign(view.columnWidths, saved.columnWidths);
localStorage.setItem(key, JSON.stringify({...saved, ...view}));
// Hide the pages for language models, and the assistant's panel that covers the table.
localStorage.setItem("mlflow.workflowType_v1", '"machine_learning"');
localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
location.replace(table);
</script>"""


@app.get("/scores/{experiment}", response_class=HTMLResponse)
def scores(experiment: int) -> str:
    """Store a view that suits the current runs, keeping the columns that the user has added."""
    runs = all_runs(MlflowClient(os.environ[BACKEND_STORE_URI_ENV_VAR]), str(experiment))
    key = f'MLflowLocalStorage-1.1-ExperimentPage-["{experiment}"]-ReactComponentState'
    values = json.dumps([key, view_of_runs(runs), f"/{table_address(str(experiment))}"])
    return _PAGE % values.replace("<", r"\u003c")  # a parameter's name must not end the script


app.routes.insert(0, app.routes.pop())  # MLflow's last route matches every path
