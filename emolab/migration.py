"""Map the names and settings that earlier releases stored to the current ones."""

from typing import Any

#: Each current module, and its earlier names in stored configs and model files.
_EARLIER_NAMES = {
    **{
        f"corpora.recipes.{name}": [f"corpora.{name}"]
        for name in ("aibo", "cremad", "demo", "emodb", "iemocap", "ravdess", "savee", "tess")
    },
    **{
        f"features.groups.{name}": [f"features.{name}"]
        for name in ("std", "vogt", "vq", "mel", "rocket", "opensmile")
    },
    "features.groups.encoders": ["features.whisper", "features.groups.whisper"],
    "features.groups.harmony": [
        *("features.intervals", "features.groups.intervals"),
        *("features.triads", "features.groups.triads"),
    ],
    "learn._solvers.covariance": ["learn.covariance"],
    "learn.discretization": ["learn.mdl", "learn.quantile"],
    "learn.gaussian": ["learn.gmm"],
    "learn.linear": ["learn.logistic", "learn.ridge", "learn.svm"],
    "report.papers.vogt_andre": ["report.vogt_andre"],
    "report.papers.yang_lugger": ["report.yang_lugger"],
}
MODULES = {
    f"emolab.{earlier}": f"emolab.{current}"
    for current, names in _EARLIER_NAMES.items()
    for earlier in names
}
_RENAMED: dict[tuple[str | None, str], str] = {
    ("emolab.features.groups.encoders", "Whisper"): "Encoder"
}


#: The key of a study of 0.2.0 includes the settings of all these groups, whether used or not.
GROUPS_IN_STUDY_KEYS = (
    *("compare", "egemaps", "int", "mel", "rocket"),
    *("std", "tri", "vogt", "vq", "whisper"),
)
#: Settings that 0.2.0 lacked. At these defaults they are left out of a study's key.
ADDED_SETTINGS = {"classifier": {"balanced": True}}


def current_name(stored: str) -> str:
    """The current dotted name of a class or function that a config or model file names."""
    module, _, name = stored.rpartition(".")
    name = _RENAMED.get((MODULES.get(module), name), name)
    return f"{MODULES[module]}.{name}" if module in MODULES else stored


def current_experiment(overlay: dict[str, Any]) -> dict[str, Any]:
    """Update the protocol in a config of 0.1.0, so that it gives the same folds as it did."""
    protocol = overlay.get("protocol")
    splitter = protocol.get("_target_", "") if isinstance(protocol, dict) else ""
    if not isinstance(protocol, dict) or not splitter.startswith("emolab."):
        return overlay
    # In 0.1.0, protocol=cross_corpus used OwnFolds.
    if splitter.endswith(".OwnFolds") and "test" in protocol:
        return overlay | {"protocol": {side: protocol.get(side) for side in ("train", "test")}}
    # In 0.1.0, the folds did not depend on the seed.
    if splitter.endswith(".GroupedFolds") and "repeats" not in protocol:
        return overlay | {"protocol": protocol | {"random_state": 0}}
    return overlay
