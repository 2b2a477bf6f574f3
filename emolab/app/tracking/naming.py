"""How a set-up shows in MLflow: its name, its parameters and its metric keys."""

import re
from typing import Any

from emolab import catalog
from emolab.app.config.composition import Config, flatten
from emolab.catalog import CHOICES, LISTED

# Left out of a run's name while they have these values.
UNREMARKABLE = {
    "augmentation": ("none",),
    "adaptation": ("none",),
    "normalization": ("global",),
    "discretization": ("none",),
    "selector": ("none",),
    "balancing": ("none",),
    "protocol": ("loso", "split", "cross_corpus"),
}
PLAIN = {"bandwidth": "auto", "allow_confounds": False, "corpus_weights": "equal", "conditions": []}
# The corpus's name already tells these.
UNNAMED = ("name", "_target_", "train", "test", "url", "corpora", "separate_speakers", "matrix")


def choice_columns(config: Config, corpus_name: str, *, ready_made: bool = False) -> dict[str, str]:
    names = {key: config[key]["name"] for key in CHOICES[1:] if key in config}
    features = (
        "table"
        if ready_made and config["features"] == catalog.default("features")
        else config["features"]
    )
    return {"dataset": corpus_name, "features": features} | names


def parameters(config: Config, columns: dict[str, str]) -> dict[str, Any]:
    """The choices as short columns, then each setting that has a value."""
    settings = flatten({key: config[key] for key in (*CHOICES, *LISTED) if key in config})
    kept = {
        safe_key(key): value
        for key, value in settings.items()
        if value not in (None, {})
        and key not in ("dataset.url", "dataset.checksum")
        and key.partition(".")[2] != "name"
        and "_target_" not in key
    }
    changed = {k: config[k] for k in PLAIN if config.get(k, PLAIN[k]) != PLAIN[k]}
    return {**columns, "seed": config["seed"], **changed, **kept}


def run_name(config: Config, columns: dict[str, str]) -> str:
    """Such as `emodb/std+vq/sffs/gaussian/n_features=20`: the choices, then changed settings."""
    if config["name"]:
        return str(config["name"])
    parts = [
        {"normalization": f"{value}_norm", "augmentation": f"{value}_aug"}.get(key, value)
        for key, value in columns.items()
        if value not in UNREMARKABLE.get(key, ())
    ]
    specs: list[tuple[str, str, Any]] = [
        (key, config[key]["name"], config[key]) for key in CHOICES if key in config
    ]
    specs += [("group", name, spec) for name, spec in config["group"].items()]
    for group, name, spec in specs:
        shipped = catalog.read(group, name) if name in catalog.choices(group) else {}
        parts += [
            f"{key}={_short(key, value)}"
            for key, value in spec.items()
            if value != shipped.get(key, False if value is False else None) and key not in UNNAMED
        ]
    parts += [f"{k}={_short(k, config[k])}" for k in PLAIN if config.get(k, PLAIN[k]) != PLAIN[k]]
    return "/".join([*parts, *([f"seed={config['seed']}"] if config["seed"] else [])])[:200]


def safe_key(text: str) -> str:
    """MLflow refuses most punctuation in keys, so it is spelled in hex: `a/b` is `a_2f_b`."""
    return re.sub(r"[^\w. -]|^\.|\.$|(?<=\.)\.", lambda sign: f"_{ord(sign[0]):x}_", text)[:200]


def _short(key: str, value: object) -> str:
    if isinstance(value, dict):
        return ",".join(f"{k}:{_short(k, v)}" for k, v in value.items() if v is not None)
    if isinstance(value, list):
        return ",".join(_short(key, part) for part in value)
    if key in ("path", "audio", "model"):
        return re.split(r"[/\\]", str(value).rstrip("/\\"))[-1]
    return f"{value:.3g}" if isinstance(value, float) else str(value)
