"""The members of an ensemble: experiments, reduced to what decides a trained system."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from emolab import catalog
from emolab.catalog import STEPS, Spec
from emolab.errors import UserError, unknown
from emolab.features.selection import family

CHOICES = ("augmentation", "learner", *STEPS)
KEYS = ("name", "features", "group", "tuned_on", "import_from", *CHOICES)


def resolve_members(members: object) -> list[Spec]:
    """Each member as a dict of `KEYS` that needs no experiment file. Such a dict is unchanged."""
    if not isinstance(members, Sequence) or isinstance(members, str) or len(members) < 2:
        raise UserError(
            "An ensemble needs two members or more, as in 'learner.members=[best,mine.yaml]'."
        )
    specs = [_resolve(member, number) for number, member in enumerate(members, 1)]
    names = [spec["name"] for spec in specs]
    for name in names:
        if names.count(name) > 1 or name == "ensemble":
            raise UserError(f"Each member needs a name of its own, and {name} is taken.")
    return specs


def _resolve(member: object, number: int) -> Spec:
    if isinstance(member, str):
        member = {"name": Path(member).stem} | _settings_of(_read_experiment(member), member)
    if not isinstance(member, Mapping):
        raise UserError(f"A member is an experiment's name or file, or a dict, not {member!r}.")
    for key in member.keys() - set(KEYS):
        raise unknown("setting of a member", key, KEYS)
    return {"name": f"member{number}", "features": catalog.default("features"), **member}


def _read_experiment(name: str) -> Spec:
    if not name.endswith((".yaml", ".yml")):
        return catalog.read("experiment", name)
    if not (file := Path(name).expanduser()).is_file():
        raise UserError(f"There is no experiment file {file}.")
    return catalog.read_file(file)


def _settings_of(experiment: Spec, name: str) -> dict[str, Any]:
    """The ensemble's run decides the rest, such as the dataset, the protocol and the seed."""
    if experiment.get("hydra", {}).get("sweeper") or "${" in str(experiment):
        raise UserError(f"{name} is a sweep or uses Hydra's ${{...}}, and cannot be a member.")
    picks: dict[str, str] = {}
    for entry in experiment.get("defaults", []):
        if isinstance(entry, Mapping):
            picks |= {key.rpartition("/")[2]: choice for key, choice in entry.items()}
        elif entry != "_self_":
            raise UserError(f"{name} includes {entry}. Use a run's config.yaml, which is complete.")
    settings = {key: experiment[key] for key in KEYS[1:] if experiment.get(key)}
    for key in CHOICES:
        if key in picks:
            settings[key] = {"name": picks[key], **settings.get(key, {})}
        elif key in settings and "_target_" not in settings[key]:
            settings[key] = {"name": catalog.default(key), **settings[key]}
    used = {
        family(part.strip())
        for part in settings.get("features", catalog.default("features")).split("+")
    }
    groups = {name: spec for name, spec in settings.pop("group", {}).items() if name in used}
    return settings | {"group": groups}
