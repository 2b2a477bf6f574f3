"""A search space from conf/search, which turns a trial's parameters into a configuration.

A list is a choice among its items, and {low, high} is a range (optionally with `log` or `step`). A
step maps each of its choices to the settings that are searched if that choice is made. `group` does
the same for the feature groups in use. What the user has fixed is not searched.
"""

import contextlib
import itertools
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
from emolab.features.group import FeatureGroup
from emolab.features.selection import NO_FEATURES, family, make_groups
from emolab.learn.tags import abilities

# In the order of sampling: another learner excludes all steps, and a classifier may exclude
# discretization.
STEPS = ("learner", "classifier", "normalization", "discretization", "selector", "balancing")
# Optuna takes only scalars as choices, so a list or a dict is encoded as JSON with this prefix.
_JSON = "json:"
# With this many trials, most feature options will be tried, so they are extracted together.
MANY_TRIALS = 20
MAX_VARIANTS = 100

Params = dict[str, Any]
#: `features`, `group`, and a choice of `learner` or for each step of the pipeline.
Configuration = dict[str, Any]
#: Returns a parameter's value, or `...` to leave the setting unchanged.
Draw = Callable[[str, BaseDistribution], Any]


@dataclass(frozen=True)
class Space:
    ranges: Mapping[str, Any]
    base: Configuration
    #: The keys that are not searched, such as `classifier` and `selector.n_features`.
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
        return self.sample(lambda name, _: params.get(name, ...))[0]

    def distributions_of(self, params: Params) -> dict[str, BaseDistribution]:
        """The distributions of those `params` whose values are within this space."""

        def draw(name: str, distribution: BaseDistribution) -> Any:
            with contextlib.suppress(KeyError, ValueError):
                if distribution._contains(distribution.to_internal_repr(params[name])):
                    return params[name]
            return ...

        return self.sample(draw)[1]

    @cached_property
    def starts(self) -> list[Params]:
        """The strong configurations to try first. The first one is the untuned baseline."""
        listed = self.ranges.get("starts") or catalog.read("search", "default")["starts"]
        starts: dict[str, Params] = {}
        for start in listed:
            offered = {name: start[name] for name in self.distributions_of(start)}
            if not starts or "classifier" in offered or "classifier" not in start:
                starts.setdefault(repr(self.configuration(offered)), offered)
        return list(starts.values())

    def sample(self, draw: Draw) -> tuple[Configuration, dict[str, BaseDistribution]]:
        """Build a configuration with values from `draw`, and return the distributions it used."""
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
            return {key: drawn for key, drawn in found.items() if drawn is not ...}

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
            if name != NO_FEATURES
        }
        for step in (step for step in STEPS if step in self.ranges):
            if step != "learner" and "learner" in catalog.learner_settings(chosen):
                break
            if step == "discretization" and _needs_continuous_input(chosen["classifier"]):
                continue
            # Fixing one of a choice's options also fixes that choice.
            pinned = any(key.partition(".")[0] == step for key in self.fixed)
            options = {} if pinned else self._options[step]
            if options and (name := value(step, list(options))) is not ...:
                chosen[step] = options[name]
            if isinstance(spec := chosen.get(step), Mapping):
                name = spec.get("name", "")
                chosen[step] = {**spec, **settings(step, name, self.ranges[step].get(name))}
        return chosen, used

    def likely_groups(self, trials: int) -> list[FeatureGroup]:
        """The feature groups that a search with this many trials will probably need."""
        likely = list(self.starts)
        if trials >= MANY_TRIALS:
            options = {"features": self.ranges.get("features", [None])} | {
                f"{name}.{key}": values
                for name, settings in self.ranges.get("group", {}).items()
                for key, values in (settings or {}).items()
                if isinstance(values, list)
            }
            variants = itertools.islice(itertools.product(*options.values()), MAX_VARIANTS)
            likely += [dict(zip(options, values, strict=True)) for values in variants]
        distinct = {
            repr((config["features"], config["group"])): config
            for config in map(self.configuration, likely)
        }
        return [
            group
            for config in distinct.values()
            for group in make_groups(config["features"], config["group"])
        ]

    @cached_property
    def _options(self) -> dict[str, dict[str, dict[str, Any]]]:
        """The choices of each step, without those that the task cannot use."""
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


def read_search(search: str | Mapping[str, Any], learner: Any) -> Mapping[str, Any]:
    """Read a search space. A learner's own file in conf/search replaces the default space."""
    ranges = catalog.read("search", search) if isinstance(search, str) else search
    name = learner.get("name") if isinstance(learner, Mapping) else None
    if name in catalog.choices("search") and ranges == catalog.read("search", "default"):
        return catalog.read("search", name)
    return ranges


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
