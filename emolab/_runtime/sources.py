"""Find the source of a user's module and of the user's other modules that it imports."""

import ast
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path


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
