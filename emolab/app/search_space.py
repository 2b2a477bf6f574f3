"""A search space of conf/search becomes one config per trial.

A list is a choice among its items, and {low, high} a range (with `log` or `step`). A step maps each
of its choices to the settings that are searched once that choice is made; `group` does the same for
the feature groups in use. What the user has fixed is not searched.
"""

import copy
from collections.abc import Collection, Mapping
from typing import Any

from optuna.trial import BaseTrial

from emolab import catalog
from emolab.app.config.composition import Config
from emolab.app.config.setup import with_canonical_features
from emolab.errors import unknown
from emolab.learn.tags import abilities

# The classifier comes first, since it may rule out discretization.
STEPS = ("classifier", "normalization", "discretization", "selector", "balancing")


def check_space(space: Mapping[str, Any]) -> None:
    for key, choices in space.items():
        if key not in ("features", "group", *STEPS):
            raise unknown("search key", key, ("features", "group", *STEPS))
        for name in () if key == "features" else choices:
            known = catalog.read(key, name)
            for setting in choices[name] or {}:
                if setting not in known:
                    raise unknown(f"setting of {name} to search", setting, known)


def suggest(trial: BaseTrial, base: Config, fixed: Collection[str]) -> Config:
    """`fixed` holds keys such as `classifier` and `selector.n_features`."""
    space, config = base["search"], copy.deepcopy(base)

    def search(path: str, name: str, spec: dict[str, Any], ranges: Mapping | None) -> None:
        for setting, values in (ranges or {}).items():
            if f"{path}.{setting}" not in fixed:
                spec[setting] = _draw(trial, f"{name}.{setting}", values)

    if "features" in space and "features" not in fixed:
        config["features"] = _draw(trial, "features", space["features"])
    config = with_canonical_features(config)
    for name, spec in config["group"].items() if "group" not in fixed else ():
        search(f"group.{name}", name, spec, space.get("group", {}).get(name))
    for step in (step for step in STEPS if step in space):
        # Setting one of a choice's options means that choice.
        pinned = any(key.partition(".")[0] == step for key in fixed)
        if (
            step == "discretization"
            and abilities(_built(config["classifier"])).needs_continuous_input
        ):
            continue
        if not pinned:
            name = _draw(trial, step, list(space[step]))
            config[step] = {"name": name, **catalog.read(step, name)}
        name = config[step]["name"]
        search(step, name, config[step], space[step].get(name))
    return config


def _built(choice: Mapping[str, Any]) -> object:
    return catalog.build(catalog.resolve("classifier", choice))


def _draw(trial: BaseTrial, name: str, values: list | Mapping[str, Any]) -> Any:
    if isinstance(values, list):
        return trial.suggest_categorical(name, values)
    whole = isinstance(values["low"], int) and isinstance(values["high"], int)
    return (trial.suggest_int if whole else trial.suggest_float)(name, **values)
