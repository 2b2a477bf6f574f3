"""Encode fitted objects as JSON. Large arrays and objects of other libraries are stored apart.

An estimator of `emolab.learn` is stored as its public name and its attributes, so a new estimator
needs no code here. The names of the helper classes that it contains, such as `Whitening`, are part
of the file format.
"""

import functools
import inspect
import json
import math
import pkgutil
import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array

import emolab.learn
from emolab.errors import import_extra
from emolab.evaluation.learner import Predictor, Weights
from emolab.evaluation.pipeline.predictor import FittedPipeline
from emolab.evaluation.tasks.task import Task
from emolab.models.storage.foreign import ROUTING_ATTRIBUTE, copy_replacing, walk


@dataclass(eq=False)
class Imputer:
    values: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        X = check_array(X, ensure_all_finite="allow-nan")
        if X.shape[1] != len(self.values):
            raise ValueError(f"X has {X.shape[1]} features, and the model {len(self.values)}.")
        return np.where(np.isnan(X), self.values, X)


@dataclass(eq=False)
class Scaler:
    centre: np.ndarray | float
    scale: np.ndarray | float

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X - self.centre) / self.scale


@dataclass(eq=False)
class Columns:
    kept: np.ndarray

    def get_support(self) -> np.ndarray:
        return self.kept

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.kept]


@dataclass(eq=False)
class KernelMap:
    gamma: float
    landmarks: np.ndarray
    normalization: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        return rbf_kernel(X, self.landmarks, gamma=self.gamma) @ self.normalization.T


PLAIN_STEPS = {step.__name__: step for step in (Imputer, Scaler, Columns, KernelMap)}


def to_plain_step(step: Any) -> Any:
    """Convert a fitted scikit-learn step to its equivalent in `PLAIN_STEPS`, if there is one.

    Only documented attributes are read, so that the model survives library upgrades.
    """
    kind = type(step)
    if kind not in (SimpleImputer, StandardScaler, Nystroem) or "n_features_in_" not in vars(step):
        return step
    if kind is StandardScaler:
        return Scaler(step.mean_ if step.with_mean else 0.0, step.scale_ if step.with_std else 1.0)
    if kind is Nystroem:
        is_rbf = step.kernel == "rbf" and not step.kernel_params
        return KernelMap(step.gamma, step.components_, step.normalization_) if is_rbf else step
    fills_nan = isinstance(step.missing_values, float) and np.isnan(step.missing_values)
    if fills_nan and step.keep_empty_features and not step.add_indicator:
        return Imputer(step.statistics_.astype(float))
    return step


# Short vectors, such as a feature's cut points, go into the JSON and not into separate files.
MAX_INLINE_LENGTH = 32
# Inside a foreign object, {PART: n} is the placeholder for the nth emolab object.
PART = "emolab part"


#: emolab's predictors, by the name that model files store.
PREDICTORS = {
    "Pipeline": "emolab.evaluation.pipeline.predictor.FittedPipeline",
    "Network": "emolab.learners.predictor.NetworkPredictor",
    "Ensemble": "emolab.learners.ensemble.EnsemblePredictor",
    "ReadyMade": "emolab.learners.ready_made.ReadyMade",
}


class UnknownClass(Exception):
    """The file names a class that this version of emolab does not have."""


@dataclass
class State:
    """Encodes and decodes values. The JSON refers to the items of the lists by position."""

    task: Task
    arrays: list[np.ndarray] = field(default_factory=list)
    foreign: list[Any] = field(default_factory=list)
    #: The user's predictors and heads that may be imported and built.
    trust: set[str] = field(default_factory=set)
    #: Each is a safetensors file.
    weights: list[bytes] = field(default_factory=list)

    def encode(self, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else to_plain_step(value)
        kind = type(value)
        if kind is float and not math.isfinite(value):
            return {"kind": "float", "value": str(value)}
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is list:
            return [self.encode(item) for item in value]
        if kind is tuple:
            return {"kind": "tuple", "items": self.encode(list(value))}
        if kind is dict:
            return {"kind": "dict", "items": self.encode([list(item) for item in value.items()])}
        if kind is np.ndarray:
            return self._encode_array(value)
        if kind is Weights:
            self.weights.append(_safetensors().save(value))
            return {"kind": "weights", "number": len(self.weights) - 1}
        if kind is functools.partial and inspect.isclass(value.func) and not value.args:
            name = f"{value.func.__module__}.{value.func.__qualname__}"
            return {"kind": "partial", "class": name, "keywords": self.encode(value.keywords)}
        if isinstance(value, Predictor):
            return self._encode_predictor(value)
        if _is_emolab_object(value):
            attributes = {
                name: self.encode(v) for name, v in vars(value).items() if name != ROUTING_ATTRIBUTE
            }
            return {"kind": "object", "class": kind.__name__, "attributes": attributes}
        inner = [part for part in walk(value, stop_at=_is_emolab_object) if _is_emolab_object(part)]
        encoded = self.encode(inner)
        self.foreign.append(
            copy_replacing(value, {id(part): {PART: n} for n, part in enumerate(inner)})
        )
        return {"kind": "foreign", "number": len(self.foreign) - 1, "parts": encoded}

    def decode(self, stored: Any) -> Any:
        if isinstance(stored, list):
            return [self.decode(item) for item in stored]
        if not isinstance(stored, dict):
            return stored
        match stored["kind"]:
            case "float":
                return float(stored["value"])
            case "tuple":
                return tuple(self.decode(stored["items"]))
            case "dict":
                return dict(self.decode(stored["items"]))
            case "array":
                return self.arrays[stored["number"]]
            case "values":
                values = np.fromiter(self.decode(stored["items"]), dtype=object)
                return values.astype(stored["dtype"]).reshape(stored["shape"])
            case "object":
                return self._decode_object(stored)
            case "predictor":
                kind = self._predictor_class(stored["class"])
                return kind.from_state(self.task, self.decode(stored["state"]))
            case "weights":
                return Weights(_safetensors().load(self.weights[stored["number"]]))
            case "partial" if stored["class"] in self.trust:
                kind = pkgutil.resolve_name(stored["class"])
                return functools.partial(kind, **self.decode(stored["keywords"]))
            case "foreign":
                value, inner = self.foreign[stored["number"]], self.decode(stored["parts"])
                placeholders = [part for part in walk(value) if type(part) is dict and PART in part]
                return (
                    copy_replacing(value, {id(mark): inner[mark[PART]] for mark in placeholders})
                    if inner
                    else value
                )
        raise UnknownClass(stored["kind"])

    def _encode_predictor(self, predictor: Predictor) -> dict[str, Any]:
        kind, state = type(predictor), predictor.state()
        if isinstance(predictor, FittedPipeline):
            state["pipelines"] = {
                target: [(name, _simplify_selector(step)) for name, step in steps]
                for target, steps in predictor.pipelines.items()
            }
        name = f"{kind.__module__}.{kind.__qualname__}"
        short_names = {path: short for short, path in PREDICTORS.items()}
        return {
            "kind": "predictor",
            "class": short_names.get(name, name),
            "state": self.encode(state),
        }

    def _predictor_class(self, name: str) -> type[Predictor]:
        if name not in PREDICTORS and name not in self.trust:
            raise UnknownClass(name)
        kind = pkgutil.resolve_name(PREDICTORS.get(name, name))
        if not issubclass(kind, Predictor):
            raise TypeError(f"{name} is not a predictor")
        return kind

    def _encode_array(self, array: np.ndarray) -> dict[str, Any]:
        is_short = (
            array.ndim == 1 and len(array) <= MAX_INLINE_LENGTH and array.dtype.kind in "biufU"
        )
        if is_short or array.dtype == object:
            items = self.encode(array.ravel().tolist())
            shape = list(array.shape)
            return {"kind": "values", "dtype": array.dtype.str, "shape": shape, "items": items}
        self.arrays.append(array)
        return {"kind": "array", "number": len(self.arrays) - 1}

    def _decode_object(self, stored: dict[str, Any]) -> Any:
        kind = _emolab_class(stored["class"])
        if kind is None:
            raise UnknownClass(stored["class"])
        value: Any = object.__new__(kind)
        # A parameter that is newer than the file gets its default.
        for name, parameter in inspect.signature(kind).parameters.items():
            if parameter.default is not parameter.empty:
                vars(value)[name] = parameter.default
        vars(value).update({name: self.decode(v) for name, v in stored["attributes"].items()})
        return value


def user_predictor_classes(fitted_json: bytes) -> set[str]:
    """The predictors and the heads that a file names with their module. Nothing is imported."""
    names = set()

    def note(stored: dict[str, Any]) -> None:
        if stored.get("kind") in ("predictor", "partial") and "." in stored["class"]:
            names.add(stored["class"])

    json.loads(fitted_json, object_hook=note)
    return names


def _safetensors() -> Any:
    return import_extra("safetensors.numpy", extra="neural")


def _simplify_selector(step: Any) -> Any:
    """Replace another library's selector by the columns that it selected."""
    if (
        hasattr(step, "get_support")
        and not hasattr(step, "predict")
        and not _is_emolab_object(step)
    ):
        return Columns(np.asarray(step.get_support()))
    return step


def _is_emolab_object(value: Any) -> bool:
    kind = type(value)
    return kind.__module__.startswith("emolab.") and _emolab_class(kind.__name__) is kind


def _emolab_class(name: str) -> type | None:
    if name in PLAIN_STEPS:
        return PLAIN_STEPS[name]
    if name in emolab.learn.__all__:  # type: ignore[attr-defined]
        return getattr(emolab.learn, name)
    # A helper class is decoded after its estimator, so its module is already imported.
    for module in [module for module in sys.modules if module.startswith("emolab.learn.")]:
        kind = vars(sys.modules[module]).get(name)
        if inspect.isclass(kind) and kind.__module__ == module:
            return None if issubclass(kind, BaseEstimator) else kind
    return None
