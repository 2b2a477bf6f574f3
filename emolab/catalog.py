"""Read the YAML files of conf/, and build the objects that they describe, without Hydra.

Each choice in a config group is one YAML file, `conf/<group>/<name>.yaml`. Its `_target_` names a
class or a function, and its other keys are the arguments. The folders in `EMOLAB_CONF` add the
user's own choices.
"""

import functools
import inspect
import operator
import os
import pkgutil
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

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
#: Config groups in which several choices apply at once, with settings under `<group>.<name>`.
LISTED = ("group", "condition")


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Reads 1e-3 as a number, as Hydra does. In YAML 1.1 it would be a string."""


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
    """The files of a config group by name. As in Hydra, a built-in name hides a user's."""
    builtin = shipped("experiments") if group == "experiment" else shipped("conf") / group
    folders = [*(folder / group for folder in reversed(user_folders())), builtin]
    return {file.stem: file for folder in folders for file in sorted(folder.glob("*.yaml"))}


def read(group: str, name: str) -> Spec:
    files = choices(group)
    if name not in files:
        raise unknown(group, name, files)
    spec = read_file(files[name])
    if group == "experiment":
        return spec
    # As in Hydra, `defaults` names the choices of the same group that this one inherits from.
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
    return _update_targets(spec)


def _update_targets(spec: Any) -> Any:
    if not isinstance(spec, dict):
        return spec
    return {
        key: current_name(str(value)) if key == "_target_" else _update_targets(value)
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
    """The dataset settings for filtering rows and joining corpora, with their defaults."""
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
    """The part of a config that defines the learner: `learner`, or the pipeline's steps."""
    keys = STEPS if is_pipeline(config.get("learner", PIPELINE)) else ("learner",)
    return {key: config[key] for key in keys if key in config}


def is_shipped(group: str, name: str) -> bool:
    return (shipped("conf") / group / f"{name}.yaml").is_file()


def allow_imports(folders: Iterable[str | Path]) -> None:
    """Add folders to the import path, since a user's modules may be beside their YAML files."""
    sys.path.extend({str(folder) for folder in folders} - set(sys.path))


def build(spec: Any, *, offered: Mapping[str, Any] | None = None) -> Any:
    """Call each `_target_` in `spec` with the keys beside it as arguments, innermost first.

    The outermost target also gets the items of `offered` that it has a parameter for, unless `spec`
    sets them. As in Hydra, `_partial_: true` gives the target with its arguments, without a call.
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
    signature, is_partial = inspect.signature(target), arguments.pop("_partial_", False)
    accepted = {key: value for key, value in (offered or {}).items() if key in signature.parameters}
    arguments = accepted | arguments
    try:
        (signature.bind_partial if is_partial else signature.bind)(**arguments)
    except TypeError as error:
        if unexpected := sorted(arguments.keys() - signature.parameters.keys()):
            raise unknown(
                f"{target.__name__} setting", unexpected[0], signature.parameters
            ) from error
        raise UserError(f"{spec['_target_']}: {error}") from error
    return functools.partial(target, **arguments) if is_partial else target(**arguments)


def find_targets(spec: object) -> Iterator[str]:
    """Yield every `_target_` in nested dicts and lists."""
    if isinstance(spec, Mapping):
        if "_target_" in spec:
            yield spec["_target_"]
        spec = list(spec.values())
    if isinstance(spec, list | tuple):
        for item in spec:
            yield from find_targets(item)


def build_optional(group: str, choice: Any, seed: int = 0) -> Any:
    """Build a choice of `augmentation` or `adaptation`. Returns None for `none`."""
    if not isinstance(choice, str | Mapping):
        return choice
    spec = resolve(group, choice)
    return build(spec, offered={"seed": seed}) if spec else None
