"""Read model files of format 1: a single skops file, which names each class with its module."""

import importlib
import inspect
import io
import pkgutil
import zipfile
from typing import Any

import numpy as np

import emolab.learn
from emolab.evaluation.learner import Predictor
from emolab.evaluation.pipeline.predictor import FittedPipeline
from emolab.evaluation.tasks.task import Task
from emolab.migration import MODULES
from emolab.models.storage.state import State


def update_module_names(payload: bytes) -> bytes:
    """Rewrite the skops file with the current names of the modules that have moved."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(payload)) as old, zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            for stored, current in MODULES.items() if name == "schema.json" else ():
                content = content.replace(f'"{stored}"'.encode(), f'"{current}"'.encode())
            new.writestr(name, content)
    return result.getvalue()


def emolab_classes() -> set[str]:
    """The classes of the installed `emolab.learn`. The file has no influence on this list."""
    names = [
        module.name for module in pkgutil.walk_packages(emolab.learn.__path__, "emolab.learn.")
    ]
    return {
        f"{name}.{class_name}"
        for name in names
        for class_name, member in vars(importlib.import_module(name)).items()
        if inspect.isclass(member) and member.__module__ == name
    }


def convert(fitted: dict[str, Any], task: Task) -> tuple[Predictor, dict[str, np.ndarray]]:
    """Return the predictor and the arrays, without scikit-learn's private state."""
    state, pipeline = State(task), FittedPipeline(task, {"label": fitted.pop("steps")})
    return state.decode(state.encode(pipeline)), {
        **fitted,
        "probe_rows": fitted["probe_values"][None],
    }
