"""Which column is the file, the label, the speaker and so on.

There is one rule. A column is a candidate for a role by its name or by its cells. The role is
taken if there is exactly one candidate; with more, the user has to choose.
"""

import re
from collections.abc import Callable

import pandas as pd

from emolab.corpora import contents
from emolab.corpora.cells import mostly, sample
from emolab.corpora.files import Recordings, is_audio_name
from emolab.corpora.headers import key, means, mentions, named, names_a_role, only
from emolab.errors import UserError

#: The label comes last, as almost any column that has no other role could be it.
DESCRIBING = ("corpus", "rater", "fold", "speaker", "sex", "label")
_ABOUT_EMOTION = re.compile("emo|label|class|sentiment|mood|feeling|affect")


def column_for(role: str, cells: pd.DataFrame) -> str | None:
    """The only candidate among `cells`. Columns that say the same count as one."""
    usual = named(cells, role)
    found = usual + [n for n in cells if n not in usual and _is_candidate(role, n, cells[n])]
    if role == "label" and found and not usual:
        found += _other_classes(cells.drop(columns=found), any(means(n, role) for n in found))
    rivals = [name for name in found[1:] if not _say_the_same(role, cells[found[0]], cells[name])]
    chosen = only(found[:1] + rivals, role)
    if chosen and (other := _other_meaning(role, found, cells[chosen])):
        raise UserError(
            f"The column {chosen} could be the {role} or {other}. Set dataset.columns.{role}="
            f"{chosen} or dataset.columns.{role}=false."
        )
    return chosen


def _is_candidate(role: str, name: str, cells: pd.Series) -> bool:
    if named([name], role, vague=True):
        return role != "rater"  # which only matters where rows repeat
    if any(named([name], other) for other in DESCRIBING):  # a `label` may hold f and m
        return False
    match role:
        case "label":
            return contents.holds_emotions(cells) or (
                means(name, role) and contents.has_few_values(cells)
            )
        case "fold" if contents.part_of_split(name) and not contents.holds_a_split(cells):
            return cells.nunique() > 1 and split_of_flags(name, cells) is not None
        case "fold":
            return contents.holds_a_split(cells) or (
                means(name, role) and contents.has_few_values(cells) and (cells != "").all()
            )
        case "sex":
            return contents.holds_sexes(cells) and not mentions(name, "rater")
    return role == "speaker" and means(name, role)


def _other_classes(cells: pd.DataFrame, needs_name: bool) -> list[str]:
    """Emotion names may be a prompt or a prediction, beside labels in any language or code."""
    names = [name for name in cells if not needs_name or _ABOUT_EMOTION.search(key(name))]
    return [name for name in names if contents.could_be_classes(cells[name])]


def _say_the_same(role: str, first: pd.Series, other: pd.Series) -> bool:
    """As a speaker's number and name do, or a class and its code."""
    if role == "fold" and other.name == "fold_original":  # the names before they were pooled
        return True
    if role == "label" and contents.holds_emotions(first) and contents.holds_emotions(other):
        return contents.as_emotions(first).equals(contents.as_emotions(other))
    return bool((pd.factorize(first)[0] == pd.factorize(other)[0]).all())


def _other_meaning(role: str, names: list[str], cells: pd.Series) -> str | None:
    """What else the only candidate often is."""
    if role == "speaker" and all(named([name], "rater", vague=True) for name in names):
        return f"the listener (dataset.columns.rater={names[0]})"
    is_flag = role == "fold" and split_of_flags(names[0], cells) is not None
    return (
        "something else that is yes or no"
        if is_flag and not key(names[0]).startswith("is")
        else None
    )


def split_of_flags(name: str, cells: pd.Series) -> pd.Series | None:
    """train and test, for a column such as `is_test` that holds yes and no."""
    part = contents.part_of_split(name)
    other = "test" if part == "train" else "train"
    meaning = dict.fromkeys(["1", "true", "yes"], part) | dict.fromkeys(["0", "false", "no"], other)
    split = cells.str.lower().map(meaning)
    return split if part and split.notna().all() else None


def file_column(cells: pd.DataFrame, recordings: Recordings | None) -> str | None:
    """The only column that leads to recordings. Without any, the one that is named like an id."""
    possible = named(cells, "file", vague=True)
    possible += [name for name in cells if not names_a_role(name)]
    samples = {name: sample(cells[name]) for name in possible}
    with_suffix = [name for name in possible if mostly(map(is_audio_name, samples[name]))]
    found = named(with_suffix, "file")
    if recordings:
        # Beside a column of file names, the takes 1 and 2 do not stand for 1.wav and 2.wav.
        tried = {name: samples[name] for name in (with_suffix if found else possible)}
        existing = _leading_to_files(tried, recordings.in_place) or (
            [] if found else _leading_to_files(tried, lambda n: "".join(recordings.below(n)[:1]))
        )
        most = max((cells[name].nunique() for name in existing), default=0)
        found = [n for n in existing if n in with_suffix or cells[n].nunique() == most] + found
    # Of two spellings of the same files, one that exists or has folders tells more files apart.
    found = found or sorted(with_suffix, key=lambda name: -len("".join(samples[name])))
    if not found:
        ids = [name for name in possible if not contents.holds_sentences(cells[name])]
        found = named(cells, "file") or ([] if recordings else named(ids, "file", vague=True))
    return only(_distinct_files(cells, found), "file")


def _leading_to_files(
    samples: dict[str, list[str]], find: Callable[[str], str | None]
) -> list[str]:
    return [name for name in samples if mostly(is_audio_name(find(c) or "") for c in samples[name])]


def _distinct_files(cells: pd.DataFrame, names: list[str]) -> list[str]:
    """Without columns such as `a` and `a.wav` beside `wav/a.wav`, which repeat another."""
    paths = {
        name: "/" + cells[name].str.replace("\\", "/").str.replace(r"\.\w{2,4}$", "", regex=True)
        for name in names
    }
    kept: list[str] = []
    for name in paths:
        pairs = [list(zip(paths[name], paths[other], strict=True)) for other in kept]
        if not any(mostly(a.endswith(b) or b.endswith(a) for a, b in pair) for pair in pairs):
            kept.append(name)
    return kept
