"""An experiment is an overlay on the config: a name from experiments/, a YAML file, or a run."""

import pkgutil
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml
from hydra.core.config_store import ConfigStore

from emolab import catalog
from emolab.app.messages import redact
from emolab.app.tracking.database import database_file
from emolab.app.tracking.logger import DEFAULT_METRICS, tracking_uri
from emolab.catalog import CHOICES, LISTED
from emolab.errors import UserError, unknown
from emolab.migration import ADDED_SETTINGS, current_experiment

#: A prefix for the name in Hydra, which would otherwise merge it with a user's file of that name.
REGISTERED = "as_read_"
#: The settings with which `score` reads another tool's predictions.
IMPORT_SETTINGS = (
    *("predictions", "columns", "mapping", "keep_unknown", "skip_missing"),
    *("sheet", "encoding"),
)
#: The settings, other than the choices, that affect a result.
SETTINGS = (
    *("features", "seed", "skip_bad_files", "bandwidth", "corpus_weights"),
    *("conditions", "learning_curve", "optimistic", "model"),
    *IMPORT_SETTINGS,
)


@dataclass(frozen=True)
class Experiment:
    name: str
    overlay: dict[str, Any]
    #: The grids of its sweep. Each maps keys to comma-separated values.
    grids: list[dict[str, str]]

    @classmethod
    def read(cls, given: str) -> Self:
        if given in catalog.choices("experiment"):
            overlay = catalog.read("experiment", given)
        elif not given.endswith((".yaml", ".yml")):
            overlay = catalog.parse(_config_of_run(given), f"The config of {given}")
        elif (file := Path(given).expanduser()).is_file():
            overlay = catalog.read_file(file)
        else:
            raise UserError(f"There is no experiment file {file}.")
        overlay = current_experiment(overlay)
        if isinstance(listed := overlay.get("dataset"), list):
            overlay["defaults"] = [*overlay.get("defaults", []), {"override /dataset": "several"}]
            overlay["dataset"] = {"corpora": listed}
        # Hydra ignores an experiment's sweep under `-m experiment=a,b`, so it is applied here.
        grids = overlay.get("hydra", {}).get("sweeper", {}).pop("params", [])
        name = re.sub(r"(?a)[^\w-]", "_", Path(given).stem)
        return cls(name, overlay, [grids] if isinstance(grids, dict) else grids)

    @property
    def choices(self) -> dict[str, str]:
        """The choice that it makes for each config group."""
        entries = [entry for entry in self.overlay.get("defaults", []) if isinstance(entry, dict)]
        return {key.rpartition("/")[2]: name for entry in entries for key, name in entry.items()}

    def register(self, choices: Mapping[str, str], typed: Collection[str]) -> str:
        """Register it with Hydra, without its settings for the groups that `choices` replaces.

        A key in `typed` replaces the experiment's whole value, where Hydra would merge two dicts.
        """
        overlay = dict(self.overlay)
        for key in catalog.corpus_options() | catalog.joining_options():
            if f"dataset.{key}" in typed and isinstance(overlay.get("dataset"), dict):
                overlay["dataset"] = overlay["dataset"] | {key: None}
        # A revision belongs to one model, so it is dropped if another model is given.
        if isinstance(groups := overlay.get("group"), dict):
            overlay["group"] = {
                name: spec | {"revision": None}
                if f"group.{name}.model" in typed and "revision" in spec
                else spec
                for name, spec in groups.items()
            }
        for group, name in choices.items():
            fallback = "_target_" if "_target_" in (overlay.get(group) or {}) else name
            if self.choices.get(group, fallback) != name:
                overlay.pop(group, None)
        name = REGISTERED + self.name
        ConfigStore.instance().store(name, overlay, group="experiment", package="_global_")
        return f"experiment='{name}'"


def _config_of_run(name: str) -> str:
    if (database := database_file(tracking_uri())) and not database.exists():
        raise unknown("experiment", name, catalog.choices("experiment"))
    from emolab.app.tracking.lookup import config_text  # MLflow is slow to import
    from emolab.app.tracking.store import Store

    try:
        return config_text(Store.existing(), name)
    except UserError as error:
        nearest = unknown("experiment", name, catalog.choices("experiment"))
        raise UserError(f"{nearest} It is not a stored run either: {error}") from error


def result_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that affect the result. `_target_` is kept only for the user's own code."""

    def without_builtin_target(group: str, name: str, spec: Mapping[str, Any]) -> dict[str, Any]:
        shipped = catalog.read(group, name) if catalog.is_shipped(group, name) else {}
        implied = {"_target_": shipped.get("_target_")} | (
            ADDED_SETTINGS.get(group, {}) if shipped else {}
        )
        return {k: v for k, v in spec.items() if (k, v) not in implied.items()}

    settings = {key: config[key] for key in SETTINGS if key in config}
    # Left out at their defaults, so that stored studies keep their keys.
    settings |= {key: True for key in ("allow_confounds", "layer_curve") if config.get(key)}
    settings |= changed_metric(config)
    settings |= {
        key: without_builtin_target(key, config[key]["name"], config[key])
        for key in CHOICES
        if key in config
    }
    if catalog.is_pipeline(settings.get("learner")):
        del settings["learner"]
    for group in (group for group in LISTED if group in config):
        settings[group] = {
            name: without_builtin_target(group, name, spec) for name, spec in config[group].items()
        }
    return settings


def changed_metric(config: Mapping[str, Any]) -> dict[str, str]:
    """The setting `metric`, unless it is unset or names the default."""
    return {} if config.get("metric") in (None, *DEFAULT_METRICS) else {"metric": config["metric"]}


def _with_resolved_groups(config: Mapping[str, Any]) -> Mapping[str, Any]:
    """Replace settings such as `precision: auto` by the values that were actually used."""
    if config.get("has_feature_table"):
        return config
    groups = dict(config["group"])
    for name in groups.keys() & {part.partition(".")[0] for part in config["features"].split("+")}:
        if hasattr(pkgutil.resolve_name(groups[name]["_target_"]), "resolved_settings"):
            groups[name] = groups[name] | catalog.build(groups[name]).resolved_settings()
    return {**config, "group": groups}


def dump_experiment(config: Mapping[str, Any]) -> str:
    """The config as a self-contained experiment file, which `experiment=FILE.yaml` repeats."""
    defaults, settings = (
        [],
        result_settings(_with_resolved_groups(config)) | {"tuned_on": config["tuned_on"]},
    )
    if config.get("protocol_is_default"):
        del settings["protocol"]  # another dataset then gets its own default
    for key in (key for key in CHOICES if key in settings):
        if catalog.is_shipped(key, settings[key]["name"]):
            defaults.append({f"override /{key}": settings[key].pop("name")})
    if "'_target_'" in repr(settings):
        settings["import_from"] = [*{*config["import_from"], *map(str, catalog.user_folders())}]
    text = yaml.safe_dump({"defaults": defaults, **settings}, sort_keys=False, allow_unicode=True)
    return "# @package _global_\n" + redact(text).replace("${", "\\${")
