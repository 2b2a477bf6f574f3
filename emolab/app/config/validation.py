"""Reject mistyped overrides, and settings that would have no effect."""

import functools
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from emolab import catalog
from emolab.app.config.experiments import Experiment
from emolab.app.config.overrides import key_of
from emolab.app.help import COMMANDS, command_settings
from emolab.catalog import CHOICES, STEPS
from emolab.errors import UserError, unknown

#: Settings that an experiment may hold, and that commands without an evaluation ignore.
FOR_EVALUATIONS = ("conditions", "learning_curve", "layer_curve", "optimistic", "metric")
_PER_CORPUS_KEYS = tuple(
    f"dataset.{key}" for key in ("audio", "columns", "sheet", "encoding", "pattern")
)
_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number, 0 or more",
    float: "a number, 0 or more",
}


def check_choices(choices: Mapping[str, str]) -> None:
    for group, name in choices.items():
        if name in catalog.choices(group):
            continue
        if name.startswith("["):
            mixed = " augmentation=mixed combines several." if group == "augmentation" else ""
            raise UserError(f"{group} takes one choice, and a sweep is -m {group}=a,b.{mixed}")
        raise unknown(group, name, catalog.choices(group))


def check_types(config: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
    for key, default in defaults.items():
        allowed = (int, float) if type(default) is float else (type(default),)
        value = config.get(key, default)
        if type(default) in _TYPE_NAMES and (type(value) not in allowed or value < 0):
            raise UserError(f"{key} must be {_TYPE_NAMES[type(default)]}, not '{value}'.")


def check_conditions_listed(typed: Sequence[str], listed: str) -> None:
    """Reject settings of unused conditions. `listed` is the text of all values of `conditions`."""
    unlisted = {*catalog.choices("condition")} - {*re.findall(r"[\w-]+", listed)}
    for key in map(key_of, typed):
        group, name, *_ = f"{key}.".split(".")
        if group == "condition" and name in unlisted:
            raise UserError(f"{key} has no effect without conditions=[{name}].")


def unknown_setting(overrides: Sequence[str], valid: Collection[str]) -> UserError | None:
    """An error about the first override whose key is not valid, or None if all are valid."""
    for word in overrides:
        key = key_of(word)
        known = any(f"{name}.".startswith(f"{key}.") for name in valid)
        if known or word[0] == "+" or key.startswith("hydra"):
            continue
        if key in FOR_EVALUATIONS:
            return UserError(f"This command has no {key}, which is a setting of an evaluation.")
        if "dataset=several" in overrides and key.startswith(_PER_CORPUS_KEYS):
            return UserError(
                f"Give each corpus its own {key}, as in "
                "dataset=[emodb,{path:my.csv,audio:wav,columns:{label:emotion}}]."
            )
        section, _, setting = key.rpartition(".")
        names = catalog.choices(section) if section in CHOICES else {}
        if offering := [name for name in names if setting in catalog.read(section, name)]:
            return UserError(f"{key} needs {section}={' or '.join(offering)}.")
        siblings = {name for name in valid if name.rpartition(".")[0] == section}
        return unknown("setting", key, siblings or {name for name in valid if name.count(".") < 3})
    return None


#: The parts of Hydra's own config that a sweep's launcher reads.
FOR_LAUNCHERS = ("hydra/launcher", "hydra.launcher.", "hydra.sweep.", "hydra.job.")
FOR_STREAMS, FOR_FILES = (
    ("rate", "channels"),
    ("dataset", "out", "summary", "overwrite", "skip_bad_files"),
)


def check_known(command: str, overrides: Sequence[str]) -> None:
    """Reject unknown keys that Hydra accepts: after a +, under `hydra`, or with a `_target_`."""
    known = _top_level_keys(command)
    for word in overrides:
        key = key_of(word)
        section = key.partition(".")[0]
        if key.startswith("hydra") and not (command == "run" and key.startswith(FOR_LAUNCHERS)):
            raise UserError(f"{key} has no effect: of Hydra's settings, only a launcher's do.")
        adds_key = word.startswith("+") or key.endswith("._target_")
        is_known = section in known or key.startswith("hydra")
        if adds_key and not is_known and not _is_interpolated(section, overrides):
            raise unknown("setting", section, known - set(COMMANDS[command].unread))


def check_experiment(experiment: Experiment) -> None:
    """Reject unknown keys. An experiment may hold the settings of any command."""
    known = {"defaults", "hydra"}.union(*map(_top_level_keys, COMMANDS))
    for key in experiment.overlay:
        if key not in known and not _is_interpolated(key, experiment.overlay):
            raise UserError(
                f"In the experiment {experiment.name}: {unknown('setting', key, known)}"
            )


def check_overrides_used(
    command: str, overrides: Sequence[str], configs: Sequence[Mapping[str, Any]]
) -> None:
    """Each override must have an effect in at least one of the configs."""
    for key in map(key_of, overrides):
        reasons = [_why_unused(command, key, config) for config in configs]
        if all(reasons):
            raise UserError(f"{key} has no effect {reasons[0]}.")


def _why_unused(command: str, key: str, config: Mapping[str, Any]) -> str | None:
    section, name, *_ = f"{key}.".split(".")
    if section in COMMANDS[command].unread:
        return f"on {command}"
    if section in STEPS and "learner" in catalog.learner_settings(config):
        return f"on learner={config['learner']['name']}: it is a step of learner=pipeline"
    if section == "group" and "members" in config.get("learner", {}):
        return "on an ensemble: set it in the member's YAML file"
    if section == "group" and name:
        if command == "plot":
            return None if name == "int" else "on plot, which reads only group.int"
        used = {part.strip().partition(".")[0] for part in str(config["features"]).split("+")}
        # A search may try any group.
        return None if name in used or command == "tune" else f"unless features= includes {name}"
    if section == "protocol" and "protocol" not in COMMANDS[command].groups:
        chooses_corpora = config.get("protocol", {}).get("name") == "cross_corpus"
        return None if chooses_corpora else f"on {command}, which makes no folds"
    if command == "predict" and section in (FOR_FILES if config["input"] == "-" else FOR_STREAMS):
        return "on a stream (input=-)" if section in FOR_FILES else "on files; it is for input=-"
    return None


def _is_interpolated(key: str, settings: object) -> bool:
    text = str(settings).replace("\\", "")  # Hydra escapes the braces of an override
    return any("${" + key + end in text for end in "}.")


@functools.cache
def _top_level_keys(command: str) -> set[str]:
    def keys(config: dict[str, Any]) -> set[str]:
        found = set(config) - {"defaults"}
        for entry in config.get("defaults", ()):
            if isinstance(entry, dict):
                found |= {group.lstrip("/") for group in entry}
            elif (name := entry.lstrip("/")) == "listed":
                found |= set(catalog.LISTED)
            elif name != "_self_":
                found |= keys(catalog.read_file(catalog.shipped("conf") / f"{name}.yaml"))
        return found

    return keys(command_settings(command))
