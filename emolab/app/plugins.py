"""Find the source files of the user's own code that a config names."""

import importlib.util
import itertools
import pkgutil
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from emolab import catalog
from emolab._runtime.sources import is_installed


def plugin_sources(config: Mapping[str, Any]) -> dict[str, bytes]:
    """The artifacts `source.<module>.py` that a run logs, one for each of the user's modules."""
    names = [*catalog.find_targets(config), *config.get("trust", ())]
    return {f"source.{name}.py": file.read_bytes() for name, file in user_modules(names).items()}


def user_modules(names: Iterable[str]) -> dict[str, Path]:
    """The files of the modules behind dotted `names`, and of loaded modules in the same folders.

    Installed libraries are left out.
    """
    catalog.allow_imports(catalog.user_folders())
    roots = set()
    for name in names:
        with suppress(ImportError, AttributeError, ValueError):  # reported where the name is used
            pkgutil.resolve_name(name)
            package = re.split("[.:]", name)[0]
            if package != "emolab" and not is_installed(source := source_of(package)):
                roots.add(source.parent)
    found = {}
    for root, (name, module) in itertools.product(roots, list(sys.modules.items())):
        stem = root.joinpath(*name.split("."))
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        if file in (Path(f"{stem}.py"), stem / "__init__.py") and name.split(".")[0] != "emolab":
            found[name] = file
    return {name: file for name, file in found.items() if file.is_file()}


def source_of(package: str) -> Path:
    """A top-level module's file, or a package's folder."""
    module = importlib.import_module(package)
    return Path(next(iter(getattr(module, "__path__", [getattr(module, "__file__", "")]))))
