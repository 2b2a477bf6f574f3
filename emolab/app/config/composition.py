"""Compose the config with Hydra. The result is a plain dict in which each choice has a `name`."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from emolab import catalog
from emolab.app.arguments import Arguments
from emolab.app.config import validation
from emolab.app.config.experiments import REGISTERED, Experiment
from emolab.app.config.overrides import expand, key_of, quote_override
from emolab.app.config.validation import FOR_EVALUATIONS
from emolab.app.help import COMMANDS, command_settings
from emolab.app.messages import redact
from emolab.catalog import CHOICES, LISTED, STEPS, Config
from emolab.errors import UserError
from emolab.neural.devices import use_device


@contextmanager
def hydra_context() -> Iterator[None]:
    listed = {g: {name: catalog.read(g, name) for name in catalog.choices(g)} for g in LISTED}
    ConfigStore.instance().store("listed", listed, package="_global_")
    with initialize_config_dir(str(catalog.shipped("conf").resolve()), version_base="1.3"):
        yield


def compose_single(arguments: Arguments) -> Config:
    """The config of a command that does not sweep."""
    points = expand_grid(arguments)
    if len(points) > 1:
        raise UserError(
            f"{arguments.command} takes one configuration, and this experiment is a sweep."
        )
    with hydra_context():
        config = compose_config(arguments.command, points[0])
    validation.check_overrides_used(arguments.command, points[0], [config])
    return config


def show(arguments: Arguments) -> None:
    """Print the config, for `--cfg job`."""
    with hydra_context():
        config = compose_config(arguments.command, expand_grid(arguments)[0])
    config = {k: v for k, v in config.items() if k not in COMMANDS[arguments.command].unread}
    print(redact(yaml.safe_dump(config, sort_keys=False, allow_unicode=True)), end="")


def expand_grid(arguments: Arguments) -> list[list[str]]:
    """The overrides of each run. The command line takes priority over an experiment's sweep."""
    typed = [word for word in arguments.overrides if key_of(word) != "experiment"]
    points, conditions = [], []
    for name in _experiment_names(arguments) or [""]:
        experiment = Experiment.read(name) if name else Experiment("", {}, [])
        grids = experiment.grids
        conditions.append(experiment.overlay.get("conditions"))
        sweeping = arguments.multirun or bool(grids)
        quoted = [quote_override(word, sweeping=sweeping) for word in typed]
        if not sweeping and len(expand(quoted)) > 1:
            raise UserError("Several values for one setting are a sweep: add -m. A list is [a,b].")
        for values in grids or [{}]:
            swept = [
                f"{key}={text}" for key, text in values.items() if key not in map(key_of, quoted)
            ]
            named = [f"experiment={name}"] if name else []
            points += [[*named, *point] for point in expand([*quoted, *swept])]
    conditions += [_values_by_key(point).get("conditions") for point in points]
    validation.check_conditions_listed(typed, str(conditions))
    return points


def is_sweep(arguments: Arguments) -> bool:
    return arguments.multirun or any(Experiment.read(n).grids for n in _experiment_names(arguments))


def fixed_keys(arguments: Arguments) -> set[str]:
    """The keys that the user has set, on the command line or through an experiment."""
    keys = set(map(key_of, arguments.overrides))
    for experiment in map(Experiment.read, _experiment_names(arguments)):
        keys |= {*flatten(experiment.overlay), *experiment.choices}
    return keys


def _experiment_names(arguments: Arguments) -> list[str]:
    given = _values_by_key(arguments.overrides).get("experiment", "null")
    return [] if given == "null" else given.split(",") if arguments.multirun else [given]


def _values_by_key(overrides: list[str]) -> dict[str, str]:
    return {key_of(word): word.partition("=")[2] for word in overrides}


def compose_config(command: str, overrides: list[str]) -> Config:
    """Compose and check one config. Call it inside `hydra_context`."""
    command_defaults = command_settings(command)
    validation.check_known(command, overrides)
    if command == "predict" and "dataset" in map(key_of, overrides):
        raise UserError("predict takes no dataset=. Give the recordings or their list as input=.")
    overrides, given = _prepare_overrides(overrides, uses_model="model" in command_defaults)
    try:
        composed = _compose(command, overrides)
        chosen = dict(composed.hydra.runtime.choices)
        config: Any = OmegaConf.to_container(
            OmegaConf.masked_copy(composed, [key for key in composed if key != "hydra"]),
            resolve=True,
        )
    except (HydraException, OmegaConfBaseException) as error:
        raise _explain_hydra_error(command, overrides, error) from error
    for group in CHOICES:
        if chosen.get(group) or "_target_" in (config.get(group) or {}):
            config[group] = _name_choice(group, chosen.get(group), config.get(group) or {}, given)
    if "protocol" in config and "name" not in config["protocol"]:
        raise UserError("Choose a protocol before you change its settings.")
    if chosen.get("experiment"):
        config["experiment"] = chosen["experiment"].removeprefix(REGISTERED)
    if "model" in config.keys() - command_defaults.keys():
        raise UserError("That run tested a saved model. Repeat it with: test experiment=...")
    if "predictions" in config.keys() - command_defaults.keys():
        raise UserError(
            "That run scored a file of predictions. Repeat it with: score experiment=..."
        )
    config = {
        key: config[key] for key in config if key in command_defaults or key not in FOR_EVALUATIONS
    }
    validation.check_types(
        config, catalog.read_file(catalog.shipped("conf") / "config.yaml") | command_defaults
    )
    catalog.allow_imports(config.get("import_from", ()))
    if config.get("device"):
        use_device(config["device"])
    if config.get("protocol", {}).get("name") == "cross_corpus":
        from emolab.app.config.cross_corpus import with_crossed_corpora  # pandas is slow to import

        return with_crossed_corpora(config)
    return config


def _prepare_overrides(
    overrides: list[str], *, uses_model: bool
) -> tuple[list[str], Collection[str]]:
    """Return the overrides for Hydra, and the keys that they or their experiment set."""
    overrides = _expand_shorthands(overrides)
    settings = _values_by_key(overrides)
    choices = {group: settings[group] for group in (*CHOICES, "search") if group in settings}
    validation.check_choices(choices)
    given: dict[str, Any] = dict(settings)
    if "experiment" in settings:
        experiment = Experiment.read(settings["experiment"])
        validation.check_experiment(experiment)
        if uses_model and experiment.choices.keys() & {"learner", *STEPS}:
            raise UserError(
                "A saved model has its own configuration. Here, experiment= only repeats a "
                "`test` run."
            )
        given = flatten(experiment.overlay) | experiment.choices | given
        others = [word for word in overrides if key_of(word) != "experiment"]
        overrides = [experiment.register(choices, settings), *others]
    has_classifier = uses_model or {"classifier", "classifier._target_"} & given.keys()
    if _sets_targets(given) and not has_classifier:
        overrides = ["classifier=ridge", *overrides]
    return overrides, given


def _sets_targets(given: Mapping[str, Any]) -> bool:
    """Whether `targets` is set, for the whole dataset or for one corpus in its list."""
    values = (value for key, value in given.items() if key.startswith("dataset.targets"))
    listed = re.search(r"[{, ]'?targets'?:", str(given.get("dataset.corpora")))
    return bool(listed) or any(value not in (None, "null") for value in values)


def _compose(command: str, overrides: list[str]) -> Any:
    paths = (QuotedString(f"file://{folder}", Quote.single) for folder in catalog.user_folders())
    folders = ",".join(path.with_quotes() for path in paths)
    return compose(
        f"command/{command}",
        [*overrides, f"hydra.searchpath=[{folders}]"],
        return_hydra_config=True,
    )


def _expand_shorthands(overrides: list[str]) -> list[str]:
    """Expand `dataset=FILE` and `dataset=[...]`, and add ++ to the settings of a new `_target_`."""
    replaced = {
        key.removesuffix("._target_") for key in _values_by_key(overrides) if "._target_" in key
    }
    words = []
    for word in overrides:
        key, _, value = word.partition("=")
        if key == "dataset" and value.startswith("["):
            words += ["dataset=several", f"dataset.corpora={value}"]
        elif key == "dataset" and Path(value.strip("'\"")).suffix:
            words += ["dataset=manifest", f"dataset.path={value}"]
        else:
            words.append(f"++{word}" if key.rpartition(".")[0] in replaced else word)
    return words


def _name_choice(
    group: str, name: str | None, spec: dict[str, Any], given: Collection[str]
) -> Config:
    shipped = catalog.read(group, name) if name else {}
    if spec and "_target_" not in spec and not shipped:
        raise UserError(f"{group}={name} takes no settings, such as {next(iter(spec))}.")
    if spec.get("_target_") == shipped.get("_target_"):
        return {"name": name, **spec}
    # Drop the defaults of the built-in choice that the user's `_target_` replaces.
    settings = {
        key: value
        for key, value in spec.items()
        if (key, value) not in shipped.items() or f"{group}.{key}" in given
    }
    return {"name": spec["_target_"].rpartition(".")[2], **settings}


def _explain_hydra_error(command: str, overrides: list[str], error: Exception) -> UserError:
    """Convert Hydra's error. For a mistyped key, suggest the nearest valid one."""
    choices = [word for word in overrides if key_of(word) in (*CHOICES, "experiment", "search")]
    try:
        composed = _compose(command, choices)
    except HydraException, OmegaConfBaseException:
        composed = _compose(command, [])
    tree: Any = OmegaConf.to_container(composed)
    groups = [group for group in tree.pop("hydra")["runtime"]["choices"] if "/" not in group]
    original = UserError(str(error).partition("\nConfig search path")[0].strip())
    return validation.unknown_setting(overrides, {*groups, *flatten(tree), *tree}) or original


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"a": {"b": 1}} becomes {"a.b": 1}."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        nested = isinstance(value, Mapping) and value
        flat |= flatten(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat
