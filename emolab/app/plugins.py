"""The user's own code that a config names."""

import importlib
import itertools
import pkgutil
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from emolab import catalog


def plugin_sources(config: Mapping[str, Any]) -> dict[str, bytes]:
    """The files that a run keeps: `source.<module>.py` for each of the user's modules."""
    names = [*_targets(config), *config.get("trust", ())]
    return {f"source.{name}.py": file.read_bytes() for name, file in user_modules(names).items()}


def user_modules(names: Iterable[str]) -> dict[str, Path]:
    """The files of the modules behind dotted `names`, and of those loaded from beside them.

    Installed libraries are left out.
    """
    catalog.allow_imports(catalog.user_folders())
    roots = set()
    for name in names:
        with suppress(ImportError, AttributeError, ValueError):  # reported where it is used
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


def is_installed(source: Path) -> bool:
    is_library = not {"site-packages", "dist-packages"}.isdisjoint(source.parts)
    return is_library or source.is_relative_to(sysconfig.get_path("stdlib"))


def _targets(spec: object) -> Iterator[str]:
    if isinstance(spec, Mapping):
        yield from [spec["_target_"]] if "_target_" in spec else []
        spec = list(spec.values())
    for part in spec if isinstance(spec, list) else []:
        yield from _targets(part)
