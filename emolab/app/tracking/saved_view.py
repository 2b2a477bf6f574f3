"""Views of the UI's table of runs, with the scores, caveats and choices, best run first.

By default the UI shows none of these columns. It stores saved views as tags of the experiment.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from mlflow.entities import Run

from emolab.app.tracking.logger import DEFAULT_METRICS, DESCRIPTION
from emolab.catalog import CHOICES
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.ratings import Ratings
from emolab.report.stored_run import SEARCHED

KIND = "mlflow.experimentKind"
_VIEW_NAMES = ("scores", "ratings")  # sorted by each of the default metrics
_METRICS = {**Classes.metrics, **Ratings.metrics}
_DATASET = "attributes.`Dataset`"
_CHOICES = (_DATASET, *(f"params.`{name}`" for name in ("features", *CHOICES[1:])))
_MAX_SETTINGS = 6
_ADVICE = "With plain `mlflow ui`, press **Override saved view** to keep the view."


def view_of_runs(runs: Sequence[Run]) -> dict[str, Any]:
    """A view sorted by the primary metric of most runs, showing the settings that differ."""
    scored = [run for run in runs if run.data.metrics.keys() & DEFAULT_METRICS]
    metric = max(_METRICS, key=Counter(map(_primary_metric, scored)).__getitem__)
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for run in scored:
        values[_DATASET].update(used.dataset.name for used in run.inputs.dataset_inputs)
        for key, value in run.data.params.items():
            if value != SEARCHED and key != "dataset" and not key.startswith("winner."):
                values[f"params.`{key}`"][value] += 1
    # Space is limited, so the choices in which the most runs differ come first.
    differing = sorted(
        (column for column, counts in values.items() if len(counts) > 1),
        key=lambda column: max(values[column].values()) - values[column].total(),
    )
    choices = [column for column in differing if column in _CHOICES]
    settings = [column for column in differing if column not in _CHOICES]
    return view_state(metric, [*choices, *settings[:_MAX_SETTINGS]])


def _primary_metric(run: Run) -> str:
    default = next(key for key in DEFAULT_METRICS if key in run.data.metrics)
    return run.data.params.get("metric", default)


def view_state(metric: str, first: Sequence[str] = ()) -> dict[str, Any]:
    """A view of the scores, the caveat and the columns `first`. The UI omits empty columns."""
    metrics = list(dict.fromkeys([metric, *DEFAULT_METRICS]))
    widths = {f"metrics.`{name}`": 80 if len(name) < 5 else 105 for name in metrics}
    widths |= {"tags.`caveat`": 130} | dict.fromkeys(first, 115)
    widths |= {f"metrics.`{name}_{end}`": 125 for name in metrics for end in ("low", "high")}
    widths |= dict.fromkeys(_CHOICES, 115)
    # The UI cannot hide the column `Created`, so it is narrowed to its status icon.
    pinned = {"attributes.`Run Name`": 220, "runDateAndNestInfo": 45}
    return {
        "orderByKey": f"metrics.`{metric}`",
        "orderByAsc": _METRICS[metric].is_error,
        "selectedColumns": list(widths),
        "columnOrder": [*pinned, *widths],
        "columnWidths": pinned | widths,
    }


def table_address(experiment_id: str) -> str:
    """Without `workflowType`, the UI shows its pages for language models."""
    return f"#/experiments/{experiment_id}/runs?workflowType=machine_learning"


def missing_tags(experiment_id: str, tags: Mapping[str, str]) -> dict[str, str]:
    """The tags that an experiment still needs for the views. The user's own values are kept."""
    wanted, links = {KIND: "custom_model_development"}, []
    for name, metric in zip(_VIEW_NAMES, DEFAULT_METRICS, strict=True):
        view = {"name": name.title(), "createdAt": 0, "state": json.dumps(view_state(metric))}
        wanted[f"mlflow.sharedViewState.{name}"] = json.dumps(view)
        address = f"{table_address(experiment_id)}&viewStateShareKey={name}"
        links.append(f"[{name.title()}, best first]({address})")
    only_links = " · ".join(links)  # the description of earlier releases
    wanted[DESCRIPTION] = f"{only_links} · {_ADVICE}"
    return {
        key: value
        for key, value in wanted.items()
        if (found := tags.get(key, "")) != value and (found == only_links or _is_unset(found))
    }


def _is_unset(value: str) -> bool:
    """Whether a tag is empty, inferred by the UI, or a view that emolab wrote earlier.

    Views that the UI saved differ from emolab's in that their JSON has no spaces.
    """
    emolab_prefixes = (
        '{"orderByKey"',
        *(f'{{"name": "{n.title()}", "createdAt": 0,' for n in _VIEW_NAMES),
    )
    return not value or "inferred" in value.split("_") or value.startswith(emolab_prefixes)
