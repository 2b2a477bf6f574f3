"""The YAML files of conf/, read and built without Hydra.

A choice is one plain YAML file, `conf/<group>/<name>.yaml`: `_target_` names a class or a function
and the other keys are its arguments. Folders listed in `EMOLAB_CONF` add the user's own choices.
"""

import functools
import inspect
import operator
import os
import pkgutil
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from emolab import catalog
from emolab.errors import UserError, unknown
from emolab.migration import current_name

Spec = dict[str, Any]
#: A whole configuration, in which each choice has a `name`.
Config = dict[str, Any]
#: A name from conf/, or that name with settings: {"name": "sffs", "n_features": 20}.
type Named = str | Mapping[str, Any]

#: The default learner, and its steps.
PIPELINE = "pipeline"
STEPS = ("normalization", "discretization", "selector", "balancing", "classifier")
CHOICES = ("dataset", "augmentation", "learner", *STEPS, "adaptation", "protocol")
#: Groups of which several choices hold at once, with their settings under `<group>.<name>`.
LISTED = ("group", "condition")


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Reads 1e-3 as a number, as Hydra does. To YAML 1.1 it is text."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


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
    spec = read_file(files[name])
    if group == "experiment":
        return spec
    # As in Hydra, `defaults` names choices of the same group that this one starts from.
    bases = [read(group, base) for base in spec.pop("defaults", []) if base != "_self_"]
    return functools.reduce(operator.or_, [*bases, spec])


def read_file(file: Path) -> Spec:
    return parse(file.read_bytes(), file)


def parse(text: str | bytes, source: object) -> Spec:
    try:
        spec = yaml.load(text, _Loader) or {}
    except yaml.YAMLError as error:
        raise UserError(f"{source} is not valid YAML: {error}") from error
    if not isinstance(spec, dict):
        raise UserError(f"{source} must hold `key: value` lines.")
    return _migrated(spec)


def _migrated(spec: Any) -> Any:
    if not isinstance(spec, dict):
        return spec
    return {
        key: current_name(str(value)) if key == "_target_" else _migrated(value)
        for key, value in spec.items()
    }


def default(key: str) -> Any:
    """The default of a setting or of a config group, from config.yaml."""
    config = read_file(shipped("conf") / "config.yaml")
    for entry in config["defaults"]:
        config |= entry if isinstance(entry, dict) else {}
    return config[key]


def corpus_options() -> Spec:
    """The settings that every dataset takes, with their defaults."""
    return read_file(shipped("conf") / "corpus.yaml")["dataset"]


def joining_options() -> Spec:
    return read_file(shipped("conf") / "corpora.yaml")["dataset"]


def resolve(group: str, choice: str | Mapping[str, Any]) -> Spec:
    """The spec for a name, for {"name": ..., settings}, or for a spec with its own `_target_`."""
    settings = {"name": choice} if isinstance(choice, str) else dict(choice)
    name = settings.pop("name", "")
    return settings if "_target_" in settings else read(group, name) | settings


def is_pipeline(learner: object) -> bool:
    """Whether a choice of `learner` is the default one, whose settings are the `STEPS`."""
    return learner in (PIPELINE, {"name": PIPELINE})


def learner_settings(config: Mapping[str, Any]) -> Spec:
    """Of a configuration, either `learner` or the pipeline's steps: whichever is in use."""
    keys = STEPS if is_pipeline(config.get("learner", PIPELINE)) else ("learner",)
    return {key: config[key] for key in keys if key in config}


def is_shipped(group: str, name: str) -> bool:
    return (shipped("conf") / group / f"{name}.yaml").is_file()


def allow_imports(folders: Iterable[str | Path]) -> None:
    """A user's module may lie beside their YAML files."""
    sys.path.extend({str(folder) for folder in folders} - set(sys.path))


def build(spec: Any, *, offered: Mapping[str, Any] | None = None) -> Any:
    """Call each `_target_` in `spec` with its sibling keys, innermost first.

    The outermost target also gets those of `offered` that its signature names and `spec` lacks.
    """
    if isinstance(spec, list):
        return [build(item) for item in spec]
    if not isinstance(spec, Mapping):
        return spec
    arguments = {key: build(value) for key, value in spec.items() if key != "_target_"}
    if "_target_" not in spec:
        return arguments
    allow_imports(user_folders())
    try:
        target = pkgutil.resolve_name(spec["_target_"])
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"Cannot import the _target_ {spec['_target_']}: {error}") from error
    signature = inspect.signature(target)
    taken = {key: value for key, value in (offered or {}).items() if key in signature.parameters}
    arguments = taken | arguments
    try:
        signature.bind(**arguments)
    except TypeError as error:
        if strangers := sorted(arguments.keys() - signature.parameters.keys()):
            raise unknown(
                f"{target.__name__} setting", strangers[0], signature.parameters
            ) from error
        raise UserError(f"{spec['_target_']}: {error}") from error
    return target(**arguments)


def build_optional(group: str, choice: Any, seed: int = 0) -> Any:
    """What a choice of `augmentation` or `adaptation` builds; None for `none`."""
    if not isinstance(choice, str | Mapping):
        return choice
    spec = catalog.resolve(group, choice)
    return catalog.build(spec, offered={"seed": seed}) if spec else None
