"""MLflow's own web app, with one page added that makes the scores the browser's own view.

The UI drops a saved view as soon as one leaves the table. It keeps only what is in the browser's
storage, which a page of the same address has to write.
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

# MLflow's request threads import its log-in module, which fails without an extra. While one of them
# tries, another finds half a module and its request fails. So this is settled before the first.
_LOG_IN = "mlflow.server.auth"
try:
    importlib.import_module(_LOG_IN)
except ImportError:
    sys.modules[_LOG_IN] = None  # type: ignore[assignment]

# For each preview the UI first asks for a link that only cloud stores give, and then does without.
logging.getLogger("mlflow.server.handlers").addFilter(
    lambda record: "Presigned download is not supported" not in record.getMessage()
)

_PAGE = """<!doctype html><title>emolab</title><script>
const [key, view, table] = %s;
const own = JSON.parse(localStorage.getItem(key) ?? "{}");
for (const list of ["selectedColumns", "columnOrder"])
  view[list] = [...new Set([...view[list], ...own[list] ?? []])];
Object.assign(view.columnWidths, own.columnWidths);
localStorage.setItem(key, JSON.stringify({...own, ...view}));
// No pages for language models, and no assistant's panel over the table.
localStorage.setItem("mlflow.workflowType_v1", '"machine_learning"');
localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
location.replace(table);
</script>"""


@app.get("/scores/{experiment}", response_class=HTMLResponse)
def scores(experiment: int) -> str:
    """The view suits the runs of this moment. The columns that the user has added are kept."""
    runs = all_runs(MlflowClient(os.environ[BACKEND_STORE_URI_ENV_VAR]), str(experiment))
    key = f'MLflowLocalStorage-1.1-ExperimentPage-["{experiment}"]-ReactComponentState'
    values = json.dumps([key, view_of_runs(runs), f"/{table_address(str(experiment))}"])
    return _PAGE % values.replace("<", r"\u003c")  # a parameter's name must not end the script


app.routes.insert(0, app.routes.pop())  # MLflow's last route takes every path
