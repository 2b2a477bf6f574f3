"""The libraries whose releases can change a number, for the keys of all that is used again."""

import contextlib
import functools
import importlib.metadata
import platform
import sys

from emolab import __version__

#: They decode, resample and compute for every feature group.
SAMPLES = ("numpy", "scipy", "soundfile", "av", "soxr")
CONTOURS: tuple[str, ...] = ("numba", "praat-parselmouth")
ENCODERS = ("torch", "transformers")
LEARNING = ("scikit-learn", "imbalanced-learn")


def versions() -> dict[str, str]:
    """Of emolab, Python and those of the libraries that are installed."""
    libraries = installed(*SAMPLES, *CONTOURS, *LEARNING, *ENCODERS, "opensmile")
    return {"emolab": __version__, "python": platform.python_version(), **libraries}


def installed(*libraries: str) -> dict[str, str]:
    """Their versions, without importing them."""
    return {name: version for name in libraries if (version := _version(name))}


@functools.cache
def _version(library: str) -> str | None:
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        return importlib.metadata.version(library)
    return None


def imported_version(module: str) -> str:
    """Of the package that a module belongs to; empty if that is not imported or names none."""
    return str(getattr(sys.modules.get(module.partition(".")[0]), "__version__", ""))
