"""A view of the UI's table of runs that shows the choices and the scores, best first.

The UI keeps its shared views as experiment tags, and by default shows neither.
"""

import json

from emolab.catalog import CHOICES

NAME = "scores"
METRICS = ("ua_recall", "ua_recall_low", "ua_recall_high")
PARAMS = ("features", *CHOICES)


def view_tag() -> dict[str, str]:
    columns = [*(f"metrics.`{name}`" for name in METRICS), *(f"params.`{name}`" for name in PARAMS)]
    state = {
        "orderByKey": columns[0],
        "orderByAsc": False,
        "selectedColumns": columns,
    }
    return {f"mlflow.sharedViewState.{NAME}": json.dumps(state)}
