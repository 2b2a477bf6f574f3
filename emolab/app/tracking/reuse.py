"""What must be unchanged for earlier work to be used again."""

import functools
import pkgutil
from collections.abc import Iterator
from pathlib import Path

import emolab
from emolab.api.features import Features
from emolab.api.training import versions
from emolab.app.config.composition import Config
from emolab.digest import code_digest, digest

# These settings change no result.
INCIDENTAL = ("jobs", "cluster", "resume", "report")
LIBRARIES = ("emolab", "sklearn", "imblearn")


def essence(config: Config) -> Config:
    return {key: value for key, value in config.items() if key not in INCIDENTAL}


def run_key(config: Config, features: Features) -> str:
    """Changes with anything that could change a run's result: settings, data or code."""
    table = features.table.drop(columns="file").to_numpy().tolist()
    return digest(
        essence(config), features.values.to_numpy(), table, users_code(config), _own_code()
    )


def users_code(specs: object) -> list[str]:
    """Digests of the modules that the `_target_`s in `specs` name, if they are the user's."""
    own = sorted(name for name in set(_targets(specs)) if name.partition(".")[0] not in LIBRARIES)
    return [code_digest(pkgutil.resolve_name(name)) for name in own]


def _targets(spec: object) -> Iterator[str]:
    if isinstance(spec, dict):
        yield from [spec["_target_"]] if "_target_" in spec else []
        spec = list(spec.values())
    for part in spec if isinstance(spec, list) else []:
        yield from _targets(part)


@functools.cache
def _own_code() -> str:
    sources = sorted(Path(emolab.__file__).parent.rglob("*.py"))
    return digest([source.read_text("utf-8") for source in sources], versions())
