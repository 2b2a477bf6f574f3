"""Hydra composes the config; all later code sees a plain dict in which each choice has a `name`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from emolab import catalog
from emolab.app.arguments import Arguments
from emolab.app.help import CONFIG_GROUPS
from emolab.app.overrides import as_typed, expand, key_of
from emolab.app.redaction import redact
from emolab.errors import UserError, unknown

Config = dict[str, Any]
CHOICES = tuple(group for group in CONFIG_GROUPS if group != "experiment")


@contextmanager
def hydra_context() -> Iterator[None]:
    groups = {name: catalog.read("group", name) for name in catalog.choices("group")}
    ConfigStore.instance().store("feature_groups", {"group": groups}, package="_global_")
    with initialize_config_dir(str(catalog.shipped("conf").resolve()), version_base="1.3"):
        yield


def single(arguments: Arguments) -> Config:
    """The config of a command that does not sweep."""
    points = grid(arguments)
    if len(points) > 1:
        raise UserError(f"{arguments.command} takes one set-up, and this experiment is a sweep.")
    with hydra_context():
        return compose_config(arguments.command, points[0])


def show(arguments: Arguments) -> None:
    with hydra_context():
        config = compose_config(arguments.command, grid(arguments)[0])
    print(redact(yaml.safe_dump(config, sort_keys=False, allow_unicode=True)), end="")


def grid(arguments: Arguments) -> list[list[str]]:
    """The overrides of each run. An experiment brings its own sweep; the command line wins."""
    typed = [word for word in arguments.overrides if key_of(word) != "experiment"]
    named = [word.partition("=")[2] for word in arguments.overrides if word not in typed]
    experiments = named[-1].split(",") if named and arguments.multirun else named[-1:]
    points = []
    for name, sweeps in map(_register_experiment, experiments or ["null"]):
        sweeping = arguments.multirun or bool(sweeps)
        given = [as_typed(word, sweeping=sweeping) for word in typed]
        if not sweeping and len(expand(given)) > 1:
            raise UserError("Several values for one setting are a sweep: add -m. A list is [a,b].")
        for sweep in sweeps or [{}]:
            own = [f"{key}={text}" for key, text in sweep.items() if key not in map(key_of, given)]
            points += expand([*([f"experiment={name}"] if name else []), *given, *own])
    return points


def fixed_keys(arguments: Arguments) -> set[str]:
    """What the user has set, on the command line or through an experiment."""
    keys = set(map(key_of, arguments.overrides))
    for word in arguments.overrides:
        if key_of(word) == "experiment":
            overlay = _read_experiment(word.partition("=")[2])
            picks = [
                key for entry in overlay.pop("defaults", []) if entry != "_self_" for key in entry
            ]
            keys |= {*flatten(overlay), *(pick.rpartition("/")[2] for pick in picks)}
    return keys


def _read_experiment(given: str) -> Config:
    if not given.endswith((".yaml", ".yml")):
        return catalog.read("experiment", given)
    file = Path(given).expanduser()
    if not file.is_file():
        raise UserError(f"There is no experiment file {file}.")
    return catalog.read_file(file)


def _register_experiment(given: str) -> tuple[str, list[dict[str, str]]]:
    """Hand Hydra an experiment, by name or path; returns its name there, and its grids."""
    if given == "null":
        return "", []
    overlay = _read_experiment(given)
    name = re.sub(r"(?a)\W", "_", Path(given).stem)
    sweep = overlay.get("hydra", {}).get("sweeper", {}).pop("params", [])
    ConfigStore.instance().store(name, overlay, group="experiment", package="_global_")
    return name, [sweep] if isinstance(sweep, dict) else sweep


def compose_config(command: str, overrides: list[str]) -> Config:
    """Needs `hydra_context`."""
    for override in overrides:
        group, value = key_of(override), override.partition("=")[2]
        if group in (*CHOICES, "search") and value not in catalog.choices(group):
            raise unknown(group, value, catalog.choices(group))
    try:
        composed = _compose(command, overrides)
        chosen = dict(composed.hydra.runtime.choices)
        config: Any = OmegaConf.to_container(
            OmegaConf.masked_copy(composed, [key for key in composed if key != "hydra"]),
            resolve=True,
        )
    except (HydraException, OmegaConfBaseException) as error:
        raise _explained(command, overrides, error) from error
    for group in CHOICES:
        if chosen.get(group):
            config[group] = _named(group, chosen[group], config.get(group) or {})
    if chosen.get("experiment"):
        config["experiment"] = chosen["experiment"]
    _check_types(command, config)
    return config


def _compose(command: str, overrides: list[str]) -> Any:
    folders = ",".join(f"'file://{folder}'" for folder in catalog.user_folders())
    return compose(
        f"command/{command}",
        [*overrides, f"hydra.searchpath=[{folders}]"],
        return_hydra_config=True,
    )


def _named(group: str, name: str, spec: dict[str, Any]) -> dict[str, Any]:
    shipped = catalog.read(group, name)
    if spec.get("_target_") == shipped.get("_target_"):
        return {"name": name, **spec}
    # The user's own `_target_` has no use for the settings of the one that it replaces.
    own = {key: value for key, value in spec.items() if (key, value) not in shipped.items()}
    return {"name": spec["_target_"].rpartition(".")[2], **own}


def _explained(command: str, overrides: list[str], error: Exception) -> UserError:
    """Hydra's complaint; for a mistyped key, the nearest valid one."""
    picks = [word for word in overrides if key_of(word) in (*CONFIG_GROUPS, "search")]
    try:
        composed = _compose(command, picks)
    except (HydraException, OmegaConfBaseException):
        composed = _compose(command, [])
    tree: Any = OmegaConf.to_container(composed)
    groups = [group for group in tree.pop("hydra")["runtime"]["choices"] if "/" not in group]
    valid = {*groups, *flatten(tree), *tree}
    for word in overrides:
        key = key_of(word)
        known = any(f"{name}.".startswith(f"{key}.") for name in valid)
        if not known and word[0] != "+" and not key.startswith("hydra"):
            section = key.rpartition(".")[0]
            siblings = {name for name in valid if name.rpartition(".")[0] == section}
            return unknown(
                "setting", key, siblings or {name for name in valid if name.count(".") < 3}
            )
    return UserError(str(error).partition("\nConfig search path")[0].strip())


def _check_types(command: str, config: Config) -> None:
    files = [catalog.shipped("conf") / name for name in ("config.yaml", f"command/{command}.yaml")]
    kinds = {bool: "true or false", int: "a whole number from 0", float: "a number"}
    for key, default in (catalog.read_file(files[0]) | catalog.read_file(files[1])).items():
        allowed = (int, float) if type(default) is float else (type(default),)
        value: Any = config.get(key, default)
        if type(default) in kinds and (type(value) not in allowed or value < 0):
            raise UserError(f"{key} must be {kinds[type(default)]}, not '{value}'.")


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"a": {"b": 1}} becomes {"a.b": 1}."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        nested = isinstance(value, Mapping) and value
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat


def as_experiment(config: Config) -> str:
    """The set-up as an experiment file: `emolab experiment=FILE.yaml` runs it again."""
    picks, settings = [], {}
    for key, value in config.items():
        if key in CHOICES:
            if value["name"] in catalog.choices(key):
                picks.append({f"override /{key}": value["name"]})
            settings[key] = {name: setting for name, setting in value.items() if name != "name"}
        elif key in ("features", "group", "seed", "skip_bad_files"):
            settings[key] = value
    text = yaml.safe_dump({"defaults": picks, **settings}, sort_keys=False, allow_unicode=True)
    return "# @package _global_\n" + redact(text).replace("${", "\\${")
