"""The names under which earlier releases stored things, and what those are called now."""

from typing import Any

_MOVED = {
    "emolab.corpora.{}": (
        "emolab.corpora.recipes.{}",
        "aibo cremad demo emodb iemocap ravdess savee tess",
    ),
    "emolab.features.{}": (
        "emolab.features.groups.{}",
        "std vogt vq intervals triads mel rocket whisper opensmile",
    ),
    "emolab.learn.{}": ("emolab.learn._solvers.{}", "covariance"),
    "emolab.report.{}": ("emolab.report.papers.{}", "vogt_andre yang_lugger"),
}
MODULES = {
    old.format(name): new.format(name)
    for old, (new, names) in _MOVED.items()
    for name in names.split()
}


def current_name(stored: str) -> str:
    """The dotted name of a class or function, as a config or a model file may hold it."""
    module, _, name = stored.rpartition(".")
    return f"{MODULES[module]}.{name}" if module in MODULES else stored


def current_experiment(overlay: dict[str, Any]) -> dict[str, Any]:
    """A config of 0.1.0, with the protocol that gives the folds that it had."""
    protocol = overlay.get("protocol")
    splitter = protocol.get("_target_", "") if isinstance(protocol, dict) else ""
    if not isinstance(protocol, dict) or not splitter.startswith("emolab."):
        return overlay
    if splitter.endswith(".OwnFolds") and "test" in protocol:  # what cross_corpus stood on
        return overlay | {"protocol": {side: protocol.get(side) for side in ("train", "test")}}
    if splitter.endswith(".GroupedFolds") and "repeats" not in protocol:  # the seed did not deal
        return overlay | {"protocol": protocol | {"random_state": 0}}
    return overlay
