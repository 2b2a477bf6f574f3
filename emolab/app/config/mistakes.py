"""Short messages for mistakes in what was typed."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from emolab import catalog
from emolab.app.config.overrides import key_of
from emolab.catalog import CHOICES
from emolab.errors import UserError, unknown

#: An experiment serves every command, and these of its settings only some.
FOR_EVALUATIONS = ("conditions", "learning_curve", "optimistic")
_OF_ONE_CORPUS = tuple(
    f"dataset.{key}" for key in ("audio", "columns", "sheet", "encoding", "pattern")
)
_KINDS = {bool: "true or false", int: "a whole number from 0", float: "a number from 0"}


def check_picks(picked: Mapping[str, str]) -> None:
    for group, name in picked.items():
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
        if type(default) in _KINDS and (type(value) not in allowed or value < 0):
            raise UserError(f"{key} must be {_KINDS[type(default)]}, not '{value}'.")


def check_conditions_listed(typed: Sequence[str], listed: str) -> None:
    """`listed` is the text of all the values that `conditions` takes."""
    unlisted = {*catalog.choices("condition")} - {*re.findall(r"[\w-]+", listed)}
    for key in map(key_of, typed):
        group, name, *_ = f"{key}.".split(".")
        if group == "condition" and name in unlisted:
            raise UserError(f"{key} has no effect without conditions=[{name}].")


def unknown_setting(overrides: Sequence[str], valid: Collection[str]) -> UserError | None:
    """About the first of the overrides whose key is not valid."""
    for word in overrides:
        key = key_of(word)
        known = any(f"{name}.".startswith(f"{key}.") for name in valid)
        if known or word[0] == "+" or key.startswith("hydra"):
            continue
        if key in FOR_EVALUATIONS:
            return UserError(f"This command has no {key}, which is a setting of an evaluation.")
        if "dataset=several" in overrides and key.startswith(_OF_ONE_CORPUS):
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
