"""Versions of the libraries that can change a result. They are part of the keys of caches."""

import contextlib
import functools
import importlib.metadata
import platform
import sys

from emolab import __version__

#: The libraries that decode, resample and compute for every feature group.
SAMPLES = ("numpy", "scipy", "soundfile", "av", "soxr")
CONTOURS: tuple[str, ...] = ("numba", "praat-parselmouth")
ENCODERS: tuple[str, ...] = ("torch", "transformers")
LEARNING = ("scikit-learn", "imbalanced-learn")


def versions() -> dict[str, str]:
    """The versions of emolab, Python and the installed libraries that affect results."""
    libraries = installed(*SAMPLES, *CONTOURS, *LEARNING, *ENCODERS, "opensmile")
    return {"emolab": __version__, "python": platform.python_version(), **libraries}


def installed(*libraries: str) -> dict[str, str]:
    """The versions of those libraries that are installed, without importing them."""
    return {name: version for name in libraries if (version := _version(name))}


@functools.cache
def _version(library: str) -> str | None:
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        return importlib.metadata.version(library)
    return None


def imported_version(module: str) -> str:
    """The version of a module's package, or "" if that is not imported or has no version."""
    return str(getattr(sys.modules.get(module.partition(".")[0]), "__version__", ""))
