"""Find the source files of the user's own code that a config names."""

import ast
import importlib.util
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


def is_installed(source: Path) -> bool:
    is_library = not {"site-packages", "dist-packages"}.isdisjoint(source.parts)
    return is_library or source.is_relative_to(sysconfig.get_path("stdlib"))


def imported_sources(names: Iterable[str]) -> dict[str, bytes]:
    """The source of the user's modules behind dotted `names`, and of all that those import.

    Import statements are read, not run, so the result does not depend on what is already loaded.
    """
    roots = [root for root in map(Path, sys.path) if not is_installed(root)]
    sources: dict[str, bytes] = {}
    pending = [name.replace(":", ".") for name in names]
    while pending:
        name = pending.pop()
        if name in sources or name.partition(".")[0] in ("", "emolab"):
            continue
        parent = name.rpartition(".")[0]
        pending.append(parent)
        stems = (root.joinpath(*name.split(".")) for root in roots)
        candidates = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")))
        if file := next(filter(Path.is_file, candidates), None):
            sources[name] = file.read_bytes()
            with suppress(SyntaxError, ImportError):  # reported if the import is ever run
                pending += _imports(sources[name], name if file.stem == "__init__" else parent)
    return sources


def _imports(source: bytes, package: str) -> Iterator[str]:
    """The absolute dotted names that a module in `package` imports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
