"""Saving a model, and loading one only if it still computes what it did."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from emolab import catalog
from emolab._runtime import files
from emolab.diagnostics.bandwidth import parse_bandwidth
from emolab.errors import UserError
from emolab.evaluation.learner import Predictor
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.ratings import Ratings
from emolab.evaluation.tasks.task import Task
from emolab.features.extraction import measure_all
from emolab.features.group import FeatureGroup, split_by_group
from emolab.features.selection import GroupSettings, family, make_groups
from emolab.models.model import Model
from emolab.models.storage import model_file, self_check

_MEMORY = "training_"
#: The state of the file that each model was read from. Saving over that file loses nothing.
_sources: WeakKeyDictionary[Model, object] = WeakKeyDictionary()


def save_model(model: Model, path: str | Path, *, overwrite: bool = False) -> None:
    path = Path(path).expanduser()
    is_source = path.is_file() and _sources.get(model) == _state(path)
    if not (overwrite or is_source) and (reason := files.objection(path, "model")):
        raise UserError(f"{reason}. Pass overwrite=True to replace it.")
    settings = {
        name: {key: value for key, value in own.items() if key != "_target_"}
        for name, own in model.settings.items()
    }
    description = {
        "classes": model.classes,
        "provenance": model.provenance,
        "longest_seconds": model.longest_seconds,
        "bandwidth": model.bandwidth,
        "settings": settings,
        "groups": [group.definition() for group in model.groups],
        "columns": [group.column_names() for group in model.groups],
    }
    samples = self_check.probe_samples()
    pipelines = model.fitted.pipelines
    arrays = {
        "probe_rows": self_check.telling_rows(pipelines, model.spread),
        "spread": model.spread,
        **{_MEMORY + name: array for name, array in model.memory.items()},
        "probe": samples,
        "probe_values": measure_all(model.groups, samples),
    }
    model_file.write(path, description, pipelines, arrays)
    files.record(path, "model")


def load_model(path: str | Path, *, trust: Sequence[str] = ()) -> Model:
    """Read a model file. No code in it is run, and changed feature definitions are refused.

    Parameters
    ----------
    path : str or Path
        From `Model.save` or the command `train`.
    trust : list of str
        Classes of your own that it may hold, as in ["my_module.MyClassifier"].

    Returns
    -------
    Model

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> emolab.train(features, selector="none", jobs=1).save("model.emolab")
    >>> emolab.load_model("model.emolab").classes
    ['anger', 'happiness', 'neutral', 'sadness']
    """
    path = Path(path).expanduser()
    catalog.allow_imports(catalog.user_folders())  # a trusted step may lie there
    description, pipelines, arrays = model_file.read(path, trust)
    try:
        groups = [_rebuilt(stored, description["settings"]) for stored in description["groups"]]
        model = Model(
            groups,
            description["settings"],
            Predictor(_task(description, pipelines), pipelines),
            arrays["spread"],
            description["longest_seconds"],
            description["provenance"],
            parse_bandwidth(description.get("bandwidth")),
            {n.removeprefix(_MEMORY): a for n, a in arrays.items() if n.startswith(_MEMORY)},
        )
        changed = _changed_groups(groups, description, arrays)
    except (KeyError, TypeError, AttributeError) as error:
        raise model_file.damaged(path, error) from error
    if changed:
        raise UserError(
            f"{path} was trained on other definitions of {', '.join(changed)} than the installed "
            "ones, so its predictions would be wrong. Train it again, or install the versions "
            f"that it was made with: {model.provenance.get('versions')}."
        )
    _sources[model] = _state(path)
    return model


def _state(path: Path) -> object:
    return path.resolve(), path.stat().st_mtime_ns


def _task(description: dict[str, Any], pipelines: self_check.Pipelines) -> Task:
    classes = tuple(description["classes"])
    return Classes(classes) if classes else Ratings(tuple(pipelines))


def _rebuilt(definition: dict[str, Any], settings: GroupSettings) -> FeatureGroup:
    """The installed YAML names the code to call; the file supplies plain values only."""
    name = family(definition["name"])
    installed = catalog.read("group", name)
    values = {**settings[name], **{key: definition[key] for key in definition if key in installed}}
    if "_target_" in json.dumps(values):
        raise TypeError("its feature settings name code to run")
    return make_groups(definition["name"], {name: values})[0]


def _changed_groups(
    groups: list[FeatureGroup], description: dict[str, Any], arrays: dict[str, np.ndarray]
) -> list[str]:
    stored = zip(groups, description["groups"], description["columns"], strict=True)
    if redefined := [
        group.name
        for group, definition, columns in stored
        if json.loads(json.dumps(group.definition())) != definition
        or group.column_names() != columns
    ]:
        return redefined
    compared = np.array(
        [measure_all(groups, arrays["probe"]), arrays["probe_values"], arrays["spread"]]
    )
    blocks = split_by_group(compared, groups)
    return [
        group.name
        for group, block in zip(groups, blocks, strict=True)
        if not self_check.agrees(*block)
    ]
