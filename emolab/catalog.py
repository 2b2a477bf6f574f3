"""The YAML files of conf/, read and built without Hydra.

A choice is one plain YAML file, `conf/<group>/<name>.yaml`: `_target_` names a class or a function
and the other keys are its arguments. Folders listed in `EMOLAB_CONF` add the user's own choices.
"""

import inspect
import os
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from emolab.errors import UserError, unknown

Spec = dict[str, Any]


def shipped(name: str) -> Path:
    """A top-level folder of the project: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def user_folders() -> list[Path]:
    listed = os.environ.get("EMOLAB_CONF", "").split(os.pathsep)
    return [Path(folder).expanduser().resolve() for folder in listed if folder]


def choices(group: str) -> dict[str, Path]:
    """The files of a config group by name. As in Hydra, a shipped name wins over a user's."""
    own = shipped("experiments") if group == "experiment" else shipped("conf") / group
    folders = [*(folder / group for folder in reversed(user_folders())), own]
    return {file.stem: file for folder in folders for file in sorted(folder.glob("*.yaml"))}


def read(group: str, name: str) -> Spec:
    files = choices(group)
    if name not in files:
        raise unknown(group, name, files)
    return yaml.safe_load(files[name].read_bytes()) or {}


def build(spec: Any) -> Any:
    """Call each `_target_` in `spec` with its sibling keys, innermost first."""
    if isinstance(spec, list):
        return [build(item) for item in spec]
    if not isinstance(spec, Mapping):
        return spec
    arguments = {key: build(value) for key, value in spec.items() if key != "_target_"}
    if "_target_" not in spec:
        return arguments
    try:
        target = pkgutil.resolve_name(spec["_target_"])
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"Cannot import the _target_ {spec['_target_']}: {error}") from error
    try:
        inspect.signature(target).bind(**arguments)
    except TypeError as error:
        raise UserError(f"{spec['_target_']}: {error}") from error
    return target(**arguments)
