"""Keeping, renaming and merging classes."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from emolab.errors import UserError, unknown

# emotion: (activation, valence, other names for it)
_VOCABULARY = {
    "anger": ("high", "negative", ["angry", "ang"]),
    "boredom": ("low", "negative", ["bored"]),
    "calm": ("low", "positive", ["calmness"]),
    "disgust": ("low", "negative", ["disgusted", "dis"]),
    "excitement": ("high", "positive", ["excited", "exc"]),
    "fear": ("high", "negative", ["fearful", "afraid", "anxiety", "anxious", "fea"]),
    "frustration": ("high", "negative", ["frustrated", "fru"]),
    "happiness": ("high", "positive", ["happy", "joy", "hap"]),
    "neutral": ("low", "positive", ["neutrality", "neu"]),
    "sadness": ("low", "negative", ["sad"]),
    "surprise": ("high", "positive", ["surprised", "sur"]),
}
COMMON = {name: emotion for emotion, row in _VOCABULARY.items() for name in [emotion, *row[2]]}
_READY = {
    "activation": {name: _VOCABULARY[emotion][0] for name, emotion in COMMON.items()},
    "valence": {name: _VOCABULARY[emotion][1] for name, emotion in COMMON.items()},
    "common": COMMON,
}
# What the user may have typed where YAML hands over one of these values.
_YAML_WORDS = {"True": ("true", "yes", "on"), "False": ("false", "no", "off"), "None": ("null",)}


def choose_classes(
    classes: Sequence[str],
    labels: Sequence | None,
    mapping: str | Mapping | None,
    *,
    minor: Collection[str] = (),
) -> dict[str, str]:
    """The new name of each class that stays: `labels` applies first, `mapping` second.

    A ready mapping need not know the `minor` classes, which only outvoted raters chose.
    """
    kept = list(classes)
    if labels is not None:
        listed = [labels] if isinstance(labels, str) or not isinstance(labels, Iterable) else labels
        kept = sorted({find_class(label, classes) for label in listed})
    renamed = {name: name for name in kept} | _new_names(classes, kept, mapping, minor)
    chosen = {name: new for name in kept if (new := renamed[name])}
    if not chosen:
        raise UserError("dataset.labels and dataset.mapping leave no class.")
    return chosen


def is_code(name: str) -> bool:
    """A number or a letter or two, such as `3`, `W` or `e01`, has no meaning of its own."""
    return bool(re.fullmatch(r"(?i)-?[\d.]+|[a-z]{1,2}\d*", name)) and name.casefold() != "no"


def of_one_emotion(classes: Iterable[str]) -> list[str]:
    """Those of the classes that name the same emotion as another of them."""
    emotions = {name: COMMON[name.casefold()] for name in classes if name.casefold() in COMMON}
    return sorted(name for name in emotions if [*emotions.values()].count(emotions[name]) > 1)


def _new_names(
    classes: Sequence[str],
    kept: Sequence[str],
    mapping: str | Mapping | None,
    minor: Collection[str],
) -> dict[str, str]:
    if mapping is None:
        return {}
    if isinstance(mapping, Mapping):
        new_names = {old: _new_name(old, new) for old, new in mapping.items()}
        renamed = {find_class(old, classes): new for old, new in new_names.items()}
        # Merging into `happy` means the class that stays, also where the corpus spells it `Happy`.
        staying = {name.casefold(): name for name in kept if name not in renamed}
        return {old: staying.get(new.casefold(), new) for old, new in renamed.items()}
    if not isinstance(mapping, str) or mapping not in _READY:
        raise unknown("dataset.mapping", mapping, _READY)
    ready = _READY[mapping]
    if strangers := [name for name in kept if name.casefold() not in ready and name not in minor]:
        raise UserError(
            f"dataset.mapping={mapping} does not know {', '.join(strangers)}. Keep the other "
            "classes with dataset.labels, or give your own mapping, as in "
            f"dataset.mapping={{{strangers[0]}:{ready['anger']}}}."
        )
    return {name: ready.get(name.casefold(), name) for name in kept}


def _new_name(old: object, new: object) -> str:
    if isinstance(new, Iterable) and not isinstance(new, str):
        raise UserError(
            f"dataset.mapping gives {old} several names. Write old:new for each class, as in "
            "dataset.mapping={anger:negative,sadness:negative}."
        )
    return "" if new is None else str(new).strip()


def find_class(given: object, classes: Sequence[str], kind: str = "class") -> str:
    """The class that a config value means, though YAML may have made `03` 3 and `yes` True."""
    text = str(given).strip()
    by_spelling = {name.casefold(): name for name in classes}
    words = () if isinstance(given, str) else _YAML_WORDS.get(text, ())
    for spelling in (text.casefold(), *words):
        if spelling in by_spelling:
            return by_spelling[spelling]
    equal = [name for name in classes if _number(name) == _number(text)]
    if len(equal) == 1:
        return equal[0]
    raise unknown(kind, given, classes)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float("nan")
