"""The vocabulary of emotions, and the options that keep, rename and merge classes."""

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
    "happiness": ("high", "positive", ["happy", "joy", "joyful", "hap"]),
    "neutral": ("low", "positive", ["neutrality", "neu"]),
    "sadness": ("low", "negative", ["sad"]),
    "surprise": ("high", "positive", ["surprised", "sur"]),
}
COMMON = {name: emotion for emotion, row in _VOCABULARY.items() for name in [emotion, *row[2]]}
_BUILT_IN_MAPPINGS = {
    "activation": {name: _VOCABULARY[emotion][0] for name, emotion in COMMON.items()},
    "valence": {name: _VOCABULARY[emotion][1] for name, emotion in COMMON.items()},
    "common": COMMON,
}
# What the user may have typed, for the values that YAML converts.
_YAML_WORDS = {"True": ("true", "yes", "on"), "False": ("false", "no", "off"), "None": ("null",)}


def choose_classes(
    classes: Sequence[str],
    labels: Sequence | None,
    mapping: str | Mapping | None,
    *,
    minor: Collection[str] = (),
) -> dict[str, str]:
    """Return the new name of each class that is kept. `labels` applies before `mapping`.

    A built-in mapping need not know the `minor` classes, which got votes but never a majority.
    """
    selected = list(classes)
    if labels is not None:
        listed = [labels] if isinstance(labels, str) or not isinstance(labels, Iterable) else labels
        selected = sorted({find_class(label, classes) for label in listed})
    renamed = {name: name for name in selected} | _resolve_mapping(
        classes, selected, mapping, minor
    )
    chosen = {name: new for name in selected if (new := renamed[name])}
    if not chosen:
        raise UserError("dataset.labels and dataset.mapping leave no class.")
    return chosen


def is_code(name: str) -> bool:
    """Whether a class name has no meaning by itself, like `3`, `W`, `e01` or `LABEL_0`."""
    is_letter = len(name) == 1 and name.lower() != name.upper()  # of any alphabet
    is_short_or_numbered = re.fullmatch(r"(?i)-?[\d.]+|[a-z]{2}|[^\W\d]+[ #:.-]?\d+", name)
    return is_letter or (bool(is_short_or_numbered) and name.casefold() != "no")


def find_synonyms(classes: Iterable[str]) -> list[str]:
    """Return the classes that name the same emotion as another of the classes."""
    emotions = {name: COMMON[name.casefold()] for name in classes if name.casefold() in COMMON}
    return sorted(name for name in emotions if [*emotions.values()].count(emotions[name]) > 1)


def _resolve_mapping(
    classes: Sequence[str],
    selected: Sequence[str],
    mapping: str | Mapping | None,
    minor: Collection[str],
) -> dict[str, str]:
    if mapping is None:
        return {}
    if isinstance(mapping, Mapping):
        new_names = {old: _parse_new_name(old, new) for old, new in mapping.items()}
        renamed = {find_class(old, classes): new for old, new in new_names.items()}
        # Merging into `happy` means the existing class, even if the corpus spells it `Happy`.
        unchanged = {name.casefold(): name for name in selected if name not in renamed}
        return {old: unchanged.get(new.casefold(), new) for old, new in renamed.items()}
    if not isinstance(mapping, str) or mapping not in _BUILT_IN_MAPPINGS:
        raise unknown("dataset.mapping", mapping, _BUILT_IN_MAPPINGS)
    built_in = _BUILT_IN_MAPPINGS[mapping]
    if unknown_classes := [
        name for name in selected if name.casefold() not in built_in and name not in minor
    ]:
        raise UserError(
            f"dataset.mapping={mapping} does not know {', '.join(unknown_classes)}. Keep the "
            "other classes with dataset.labels, or give your own mapping, as in "
            f"dataset.mapping={{{unknown_classes[0]}:{built_in['anger']}}}."
        )
    return {name: built_in.get(name.casefold(), name) for name in selected}


def _parse_new_name(old: object, new: object) -> str:
    if isinstance(new, Iterable) and not isinstance(new, str):
        raise UserError(
            f"dataset.mapping gives {old} several names. Write old:new for each class, as in "
            "dataset.mapping={anger:negative,sadness:negative}."
        )
    return "" if new is None else str(new).strip()


def find_class(value: object, classes: Sequence[str], kind: str = "class") -> str:
    """Find the class that a config value refers to. YAML turns `03` into 3 and `yes` into True."""
    text = str(value).strip()
    by_spelling = {name.casefold(): name for name in classes}
    words = () if isinstance(value, str) else _YAML_WORDS.get(text, ())
    for spelling in (text.casefold(), *words):
        if spelling in by_spelling:
            return by_spelling[spelling]
    equal = [name for name in classes if _to_number(name) == _to_number(text)]
    if len(equal) == 1:
        return equal[0]
    raise unknown(kind, value, classes)


def _to_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float("nan")
