"""Fitted objects as JSON, with the large arrays and the foreign objects set aside.

An estimator of `emolab.learn` is its public name and its attributes, so a new one needs no code
here. The names of the records that it holds, such as `Whitening`, are part of the format.
"""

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
from emolab.evaluation.learner import Predictor
from emolab.evaluation.pipeline.predictor import FittedPipeline
from emolab.evaluation.tasks.task import Task
from emolab.models.storage.foreign import FIT_ONLY, parts, swapped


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


def plain(step: Any) -> Any:
    """The plain twin of a fitted step, or else the step. Only documented attributes are read."""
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


# Shorter vectors, such as each feature's cut points, are not worth a member of the zip each.
LONGEST_INLINE = 32
# In a foreign object, {PART: n} stands where its nth object of ours was.
PART = "emolab part"


#: Our predictors, under the names that files store.
PREDICTORS = {"Pipeline": "emolab.evaluation.pipeline.predictor.FittedPipeline"}


class UnknownClass(Exception):
    """The file names a class that this emolab lacks."""


@dataclass
class State:
    """What the JSON refers to by number."""

    task: Task
    arrays: list[np.ndarray] = field(default_factory=list)
    foreign: list[Any] = field(default_factory=list)
    #: The user's predictors that may be built.
    trust: set[str] = field(default_factory=set)

    def encode(self, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else plain(value)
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
        if isinstance(value, Predictor):
            return self._encode_predictor(value)
        if _is_own(value):
            kept = {name: self.encode(v) for name, v in vars(value).items() if name != FIT_ONLY}
            return {"kind": "object", "class": kind.__name__, "attributes": kept}
        own = [part for part in parts(value, stop_at=_is_own) if _is_own(part)]
        encoded = self.encode(own)
        self.foreign.append(swapped(value, {id(part): {PART: n} for n, part in enumerate(own)}))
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
            case "foreign":
                value, own = self.foreign[stored["number"]], self.decode(stored["parts"])
                gaps = [part for part in parts(value) if type(part) is dict and PART in part]
                return swapped(value, {id(gap): own[gap[PART]] for gap in gaps}) if own else value
        raise UnknownClass(stored["kind"])

    def _encode_predictor(self, predictor: Predictor) -> dict[str, Any]:
        kind, state = type(predictor), predictor.state()
        if isinstance(predictor, FittedPipeline):
            state["pipelines"] = {
                target: [(name, _only_the_selection(step)) for name, step in steps]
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
        is_short = array.ndim == 1 and len(array) <= LONGEST_INLINE and array.dtype.kind in "biufU"
        if is_short or array.dtype == object:
            items = self.encode(array.ravel().tolist())
            shape = list(array.shape)
            return {"kind": "values", "dtype": array.dtype.str, "shape": shape, "items": items}
        self.arrays.append(array)
        return {"kind": "array", "number": len(self.arrays) - 1}

    def _decode_object(self, stored: dict[str, Any]) -> Any:
        kind = _own_class(stored["class"])
        if kind is None:
            raise UnknownClass(stored["class"])
        value: Any = object.__new__(kind)
        # A parameter that is newer than the file gets its default.
        for name, parameter in inspect.signature(kind).parameters.items():
            if parameter.default is not parameter.empty:
                vars(value)[name] = parameter.default
        vars(value).update({name: self.decode(v) for name, v in stored["attributes"].items()})
        return value


def users_predictors(fitted_json: bytes) -> set[str]:
    """The classes of predictors that a file names by their modules. Nothing is imported."""
    names = set()

    def note(stored: dict[str, Any]) -> None:
        if stored.get("kind") == "predictor" and "." in stored["class"]:
            names.add(stored["class"])

    json.loads(fitted_json, object_hook=note)
    return names


def _only_the_selection(step: Any) -> Any:
    """Of a foreign selector in a pipeline, only its choice of features matters."""
    if hasattr(step, "get_support") and not hasattr(step, "predict") and not _is_own(step):
        return Columns(np.asarray(step.get_support()))
    return step


def _is_own(value: Any) -> bool:
    kind = type(value)
    return kind.__module__.startswith("emolab.") and _own_class(kind.__name__) is kind


def _own_class(name: str) -> type | None:
    if name in PLAIN_STEPS:
        return PLAIN_STEPS[name]
    if name in emolab.learn.__all__:  # type: ignore[attr-defined]
        return getattr(emolab.learn, name)
    # A record comes after the estimator that holds it, whose import has brought in its module.
    for module in [module for module in sys.modules if module.startswith("emolab.learn.")]:
        kind = vars(sys.modules[module]).get(name)
        if inspect.isclass(kind) and kind.__module__ == module:
            return None if issubclass(kind, BaseEstimator) else kind
    return None
