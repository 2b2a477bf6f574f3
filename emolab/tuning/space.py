"""A search space of conf/search turns a trial's parameters into a set-up.

A list is a choice among its items, and {low, high} a range (with `log` or `step`). A step maps each
of its choices to the settings that are searched once that choice is made; `group` does the same for
the feature groups in use. What the user has fixed is not searched.
"""

import contextlib
import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from emolab import catalog
from emolab.errors import UserError, unknown
from emolab.evaluation.tasks.task import Task
from emolab.features.selection import family
from emolab.learn.tags import abilities

# Another learner rules out all that follows it, and a classifier may rule out discretization.
STEPS = ("learner", "classifier", "normalization", "discretization", "selector", "balancing")
# Optuna takes only plain values as choices, so a list or a dict is one as JSON after this mark.
_JSON = "json:"

Params = dict[str, Any]
#: `features`, `group`, and a choice of `learner` or for each step of the pipeline.
Configuration = dict[str, Any]
#: Gives a parameter's value, or ... to leave the setting as it is.
Draw = Callable[[str, BaseDistribution], Any]


@dataclass(frozen=True)
class Space:
    ranges: Mapping[str, Any]
    base: Configuration
    #: Keys such as `classifier` and `selector.n_features`.
    fixed: Collection[str]
    task: Task

    def __post_init__(self) -> None:
        for key, choices in self.ranges.items():
            if key not in ("starts", "features", "group", *STEPS):
                raise unknown("search key", key, ("starts", "features", "group", *STEPS))
            for name in () if key in ("starts", "features") else choices:
                known = catalog.read(key, name)
                for setting, values in (choices[name] or {}).items():
                    if setting not in known:
                        raise unknown(f"setting of {name} to search", setting, known)
                    _distribution(setting, values)

    def configuration(self, params: Params) -> Configuration:
        """Settings that `params` lacks keep their defaults."""
        return self.drawn(lambda name, _: params.get(name, ...))[0]

    def within(self, params: Params) -> dict[str, BaseDistribution]:
        """The distributions of those of `params` that this space could have drawn."""

        def draw(name: str, distribution: BaseDistribution) -> Any:
            with contextlib.suppress(KeyError, ValueError):
                if distribution._contains(distribution.to_internal_repr(params[name])):
                    return params[name]
            return ...

        return self.drawn(draw)[1]

    @cached_property
    def starts(self) -> list[Params]:
        """Strong set-ups with their own defaults. The first is the untuned baseline."""
        listed = self.ranges.get("starts") or catalog.read("search", "default")["starts"]
        starts: dict[str, Params] = {}
        for start in listed:
            offered = {name: start[name] for name in self.within(start)}
            if not starts or "classifier" in offered or "classifier" not in start:
                starts.setdefault(repr(self.configuration(offered)), offered)
        return list(starts.values())

    def drawn(self, draw: Draw) -> tuple[Configuration, dict[str, BaseDistribution]]:
        chosen, used = dict(self.base), {}

        def value(name: str, values: Any) -> Any:
            distribution = _distribution(name, values)
            if (drawn := draw(name, distribution)) is ...:
                return ...
            used[name] = distribution
            is_json = isinstance(drawn, str) and drawn.startswith(_JSON)
            return json.loads(drawn.removeprefix(_JSON)) if is_json else drawn

        def settings(path: str, name: str, ranges: Mapping | None) -> dict[str, Any]:
            free = {k: v for k, v in (ranges or {}).items() if f"{path}.{k}" not in self.fixed}
            found = {key: value(f"{name}.{key}", values) for key, values in free.items()}
            return {key: own for key, own in found.items() if own is not ...}

        if "features" in self.ranges and "features" not in self.fixed:
            features = value("features", self.ranges["features"])
            chosen["features"] = chosen["features"] if features is ... else features
        searched = {} if "group" in self.fixed else self.ranges.get("group", {})
        chosen["group"] = {
            name: self.base["group"].get(name, {})
            | settings(f"group.{name}", name, searched.get(name))
            for name in dict.fromkeys(
                family(part.strip()) for part in chosen["features"].split("+")
            )
        }
        for step in (step for step in STEPS if step in self.ranges):
            if step != "learner" and "learner" in catalog.learner_settings(chosen):
                break
            if step == "discretization" and _needs_continuous_input(chosen["classifier"]):
                continue
            # Setting one of a choice's options means that choice.
            pinned = any(key.partition(".")[0] == step for key in self.fixed)
            options = {} if pinned else self._options[step]
            if options and (name := value(step, list(options))) is not ...:
                chosen[step] = options[name]
            if isinstance(spec := chosen.get(step), Mapping):
                name = spec.get("name", "")
                chosen[step] = {**spec, **settings(step, name, self.ranges[step].get(name))}
        return chosen, used

    @cached_property
    def _options(self) -> dict[str, dict[str, dict[str, Any]]]:
        """Each step's choices, less those that the task cannot use."""
        options: dict[str, dict[str, dict[str, Any]]] = {step: {} for step in STEPS}
        for step in STEPS:
            for name in self.ranges.get(step, ()):
                spec = catalog.read(step, name)
                with contextlib.suppress(UserError):
                    estimator = {key: spec[key] for key in spec if key != "per_speaker"}
                    if estimator and step != "learner":
                        self.task.estimator_for(step, catalog.build(estimator))
                    options[step][name] = {"name": name, **spec}
        return options


def key_of(params: Params) -> str:
    return json.dumps(params, sort_keys=True)


def _needs_continuous_input(choice: Any) -> bool:
    is_named = isinstance(choice, Mapping)
    built = catalog.build(catalog.resolve("classifier", choice)) if is_named else choice
    return abilities(built).needs_continuous_input


def _distribution(name: str, values: Any) -> BaseDistribution:
    try:
        if isinstance(values, list):
            nested = (list, dict)
            plain = [_JSON + json.dumps(v) if isinstance(v, nested) else v for v in values]
            return CategoricalDistribution(plain)
        whole = isinstance(values["low"], int) and isinstance(values["high"], int)
        return (IntDistribution if whole else FloatDistribution)(**values)
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"To search {name}, give a list of options, or a range such as {{low: 1, high: 5}}, "
            f"not {values} ({error})."
        ) from error
