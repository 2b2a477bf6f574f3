"""Fitted objects as JSON, with the large arrays and the foreign objects set aside.

An estimator of `emolab.learn` is its public name and its attributes, so a new one needs no code
here. The names of the records that it holds, such as `Whitening`, are part of the format.
"""

import inspect
import math
import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

import emolab.learn
from emolab.api.storage.foreign_steps import FIT_ONLY, parts, swapped
from emolab.api.storage.plain_steps import PLAIN_STEPS, Columns, plain

# Shorter vectors, such as each feature's cut points, are not worth a member of the zip each.
LONGEST_INLINE = 32
# In a foreign object, {PART: n} stands where its nth object of ours was.
PART = "emolab part"


class UnknownClass(Exception):
    """The file names a class that this emolab lacks."""


@dataclass
class State:
    """What the JSON refers to by number."""

    arrays: list[np.ndarray] = field(default_factory=list)
    foreign: list[Any] = field(default_factory=list)

    def encode_step(self, step: Any) -> Any:
        """Of a foreign selector in a pipeline, only its choice matters."""
        if hasattr(step, "get_support") and not hasattr(step, "predict") and not _is_own(step):
            step = Columns(np.asarray(step.get_support()))
        return self.encode(step)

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
            case "foreign":
                value, own = self.foreign[stored["number"]], self.decode(stored["parts"])
                gaps = [part for part in parts(value) if type(part) is dict and PART in part]
                return swapped(value, {id(gap): own[gap[PART]] for gap in gaps}) if own else value
        raise UnknownClass(stored["kind"])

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
