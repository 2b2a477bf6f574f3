"""Short, stable hashes of settings, data and code."""

import hashlib
import inspect
import itertools
import json
import sys
import uuid
from typing import Any

import numpy as np

from emolab._runtime.large import by_rows
from emolab._runtime.sources import imported_sources


def digest(*parts: object) -> str:
    """Hash numeric arrays and JSON data to 16 hexadecimal digits."""
    hasher = hashlib.sha256()
    for previous, part in itertools.pairwise([None, *parts]):
        if isinstance(part, np.ndarray):
            if isinstance(previous, np.ndarray):  # include the boundary between two arrays
                hasher.update(repr(previous.shape).encode())
            for rows in by_rows(part.shape) if part.ndim == 2 else [...]:
                hasher.update(np.ascontiguousarray(part[rows]).data)
        else:
            hasher.update(json.dumps(part, sort_keys=True, default=str).encode())
    return hasher.hexdigest()[:16]


def code_digest(definition: Any) -> str:
    """Hash the source of the module that defines a class or function, and its local imports."""
    try:
        source = inspect.getsource(sys.modules[definition.__module__])
        imported = imported_sources([definition.__module__])
        return digest(source, imported)
    except KeyError, OSError, TypeError:
        return uuid.uuid4().hex  # no source, as in a notebook: never match an earlier hash


def samples_hash(samples: np.ndarray) -> int:
    """52 bits that identify audio. A float64 column holds them exactly."""
    return int(digest(samples)[:13], 16)
