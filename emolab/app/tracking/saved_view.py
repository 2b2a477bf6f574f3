"""The UI's table of runs with the scores, their caveats and the choices, best first.

By default the UI shows none of them. It keeps saved views as tags of the experiment.
"""

import json
from collections.abc import Mapping
from typing import Any

from emolab.app.tracking.logbook import HEADLINES
from emolab.catalog import CHOICES

KIND, DESCRIPTION = "mlflow.experimentKind", "mlflow.note.content"
_VIEW_NAMES = ("scores", "ratings")  # ranked by each of the headlines


def view_state(headline: str) -> dict[str, Any]:
    """The UI leaves out the columns that no run has."""
    # A score means little without these two, so they come before the edge of a small screen.
    widths = {f"metrics.`{headline}`": 110, "tags.`caveat`": 190, "attributes.`Dataset`": 180}
    for name in sorted(HEADLINES, key=lambda name: name != headline):
        widths[f"metrics.`{name}`"] = 110
        widths |= {f"metrics.`{name}_{end}`": 125 for end in ("low", "high")}
    widths |= {f"params.`{name}`": 115 for name in ("features", *CHOICES)}
    name_column = "attributes.`Run Name`"
    return {
        "orderByKey": f"metrics.`{headline}`",
        "orderByAsc": False,
        "selectedColumns": list(widths),
        "columnOrder": [name_column, *widths],
        "columnWidths": {name_column: 280, **widths},
    }


def table_address(experiment_id: str) -> str:
    """Without `workflowType`, the UI shows its pages for language models."""
    return f"#/experiments/{experiment_id}/runs?workflowType=machine_learning"


def lacking_tags(experiment_id: str, tags: Mapping[str, str]) -> dict[str, str]:
    """What an experiment needs for the views. What its user has set or saved is kept."""
    wanted, links = {KIND: "custom_model_development"}, []
    for name, headline in zip(_VIEW_NAMES, HEADLINES, strict=True):
        view = {"name": name.title(), "createdAt": 0, "state": json.dumps(view_state(headline))}
        wanted[f"mlflow.sharedViewState.{name}"] = json.dumps(view)
        address = f"{table_address(experiment_id)}&viewStateShareKey={name}"
        links.append(f"[{name.title()}, best first]({address})")
    wanted[DESCRIPTION] = " · ".join(links)
    return {key: value for key, value in wanted.items() if _is_unset(tags.get(key, ""))}


def _is_unset(value: str) -> bool:
    """Or only guessed by the UI, or a view as 0.1.0 wrote it, which the UI does not list."""
    return not value or "inferred" in value.split("_") or value.startswith('{"orderByKey"')
