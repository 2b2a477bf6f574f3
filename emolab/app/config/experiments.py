"""An experiment is an overlay on the config: a name from experiments/, or a YAML file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml
from hydra.core.config_store import ConfigStore

from emolab import catalog
from emolab.app.redaction import redact
from emolab.catalog import CHOICES
from emolab.errors import UserError


@dataclass(frozen=True)
class Experiment:
    name: str
    overlay: dict[str, Any]
    #: Each maps keys to comma-separated values.
    grids: list[dict[str, str]]

    @classmethod
    def read(cls, given: str) -> Self:
        if not given.endswith((".yaml", ".yml")):
            overlay = catalog.read("experiment", given)
        elif (file := Path(given).expanduser()).is_file():
            overlay = catalog.read_file(file)
        else:
            raise UserError(f"There is no experiment file {file}.")
        # Hydra ignores an experiment's sweep under `-m experiment=a,b`, so it is applied here.
        grids = overlay.get("hydra", {}).get("sweeper", {}).pop("params", [])
        name = re.sub(r"(?a)[^\w-]", "_", Path(given).stem)
        return cls(name, overlay, [grids] if isinstance(grids, dict) else grids)

    @property
    def picks(self) -> dict[str, str]:
        """The choice that it makes for each config group."""
        entries = [entry for entry in self.overlay.get("defaults", []) if isinstance(entry, dict)]
        return {key.rpartition("/")[2]: name for entry in entries for key, name in entry.items()}

    def register(self, picked: Mapping[str, str]) -> str:
        """Hand it to Hydra, less its settings for the choices that `picked` replaces."""
        overlay = dict(self.overlay)
        for group, name in picked.items():
            own = "_target_" if "_target_" in (overlay.get(group) or {}) else name
            if self.picks.get(group, own) != name:
                overlay.pop(group, None)
        ConfigStore.instance().store(self.name, overlay, group="experiment", package="_global_")
        return f"experiment='{self.name}'"


def as_experiment(config: Mapping[str, Any]) -> str:
    """The set-up as an experiment file: `emolab experiment=FILE.yaml` runs it again."""
    picks, settings = [], {}
    for key, value in config.items():
        if key == "protocol" and config.get("protocol_is_default"):
            continue  # another dataset then gets its own default
        if key in CHOICES:
            if value["name"] in catalog.choices(key):
                picks.append({f"override /{key}": value["name"]})
            settings[key] = {name: setting for name, setting in value.items() if name != "name"}
        elif key in ("features", "group", "seed", "skip_bad_files", "tuned_on"):
            settings[key] = value
    text = yaml.safe_dump({"defaults": picks, **settings}, sort_keys=False, allow_unicode=True)
    return "# @package _global_\n" + redact(text).replace("${", "\\${")
