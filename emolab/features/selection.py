"""Building feature groups from a string such as `vq+std.pitch`."""

import json
from collections.abc import Callable, Collection, Mapping
from typing import Any

from emolab import catalog
from emolab.errors import UserError, unknown
from emolab.features.group import FeatureGroup

#: For a learner that reads only audio or text.
NO_FEATURES = "none"
PAPER_ORDER = ("std", "vq", "int", "tri", "vogt")


def family(name: str) -> str:
    """`std` for `std.pitch`, and for the column `std.pitch.mean`."""
    return name.partition(".")[0]


def canonical(features: str, families: Collection[str]) -> list[str]:
    """The names in `features`, each once, in an order that does not depend on how it was typed."""
    if not isinstance(features, str):
        raise UserError(f"features must be names joined by +, such as std+vq, not {features}.")
    names = {name.strip() for name in features.split("+")} - {NO_FEATURES}
    for name in names:
        if family(name) not in families:
            raise unknown("feature group", family(name), families)
    order = [*PAPER_ORDER, *sorted(families)]
    distinct = [name for name in names if name == family(name) or family(name) not in names]
    return sorted(distinct, key=lambda name: (order.index(family(name)), name))


def select_groups(
    names: list[str], make: Callable[[str], FeatureGroup | list[FeatureGroup]]
) -> list[FeatureGroup]:
    """The groups for canonical `names`; `make` builds a family's group, or its list of parts."""
    groups = []
    for name in names:
        built = make(family(name))
        parts = [built] if isinstance(built, FeatureGroup) else list(built)
        chosen = [part for part in parts if name in (part.name, family(name))]
        if not chosen:
            raise unknown("feature group", name, {family(name), *(part.name for part in parts)})
        groups += chosen
    return groups


GroupSettings = Mapping[str, Mapping[str, Any]]


def make_groups(features: str, settings: GroupSettings | None = None) -> list[FeatureGroup]:
    """The groups that `features` names; `settings` overrides their YAML files."""
    settings = settings or {}
    known = {
        *catalog.choices("group"),
        *(name for name in settings if "_target_" in settings[name]),
    }
    for name in settings.keys() - known:
        raise unknown("feature group", name, known)
    names = canonical(features, known)
    return select_groups(
        names,
        lambda name: catalog.build(
            catalog.resolve("group", {**settings.get(name, {}), "name": name}),
            offered={"family": name},
        ),
    )


def storable_settings(settings: GroupSettings) -> dict[str, dict[str, Any]]:
    """The settings without `_target_`, as `restore_group` takes them."""
    return {
        name: {key: value for key, value in spec.items() if key != "_target_"}
        for name, spec in settings.items()
    }


def restore_group(definition: Mapping[str, Any], settings: GroupSettings) -> FeatureGroup:
    """The group of a stored definition. Only the installed YAML may name code to run."""
    name = family(definition["name"])
    installed = catalog.read("group", name)
    values = {**settings[name], **{key: definition[key] for key in definition if key in installed}}
    values.pop("device", None)  # that of the training need not exist here
    if "_target_" in json.dumps(values):
        raise TypeError("its feature settings name code to run")
    return make_groups(definition["name"], {name: values})[0]
