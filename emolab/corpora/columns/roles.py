"""Choosing the columns for the file, the label, the speaker and similar roles.

There is one rule. A column is a candidate for a role because of its name or its cells. The role is
assigned if there is exactly one candidate; with more, the user has to choose.
"""

import re
from collections.abc import Callable

import pandas as pd

from emolab.corpora import contents
from emolab.corpora.cells import examples, mostly, sample_cells
from emolab.corpora.files import Recordings, is_audio_name
from emolab.corpora.headers import (
    columns_named_as,
    denotes_role,
    is_role_name,
    mentions_role,
    normalize_name,
    single_candidate,
    split_part,
    split_words,
)
from emolab.errors import UserError

#: In the order in which they are found. Almost any column could be the label, so it comes last.
DESCRIPTIVE_ROLES = ("corpus", "rater", "fold", "speaker", "sex", "label")
# These may also be a class at school.
_ANY_CLASS = ("class", "klasse", "classe")
# Names of columns that may compete for the label, from few to all.
_ABOUT_PERCEPTION = re.compile("^(perceived|intended|acted(?=.))(emo|emotion|label|class)?(id)?$")
_ABOUT_EMOTION = re.compile(
    f"{_ABOUT_PERCEPTION.pattern}|(?<![dm])emo|sentiment|mood|feeling|affect"
)
_ABOUT_LABELS = re.compile(f"{_ABOUT_EMOTION.pattern}|label|class")
_ANY_NAME = re.compile("")
_PREDICTED = {"pred", "preds", "predicted", "prediction", "predictions", "hyp", "hypothesis"}
_LIKE_CORPUS = re.compile("(source)?(dataset|database|db|(data)?source|korpus|corpus)(name|id)?")
# Parts in a conversation, which different people take in each one.
_PARTS = re.compile(
    "(?i)agent|customer|client|caller|callee|operator|interviewer|interviewee|participant|subject"
    "|experimenter|doctor|patient|therapist|teacher|student|parent|child|host|guest|user|system"
    "|left|right"
)
_TURN_TAKER = re.compile("(?i)(speaker|spk)?[ _]?[abc]")
_CONVERSATION_OR_PERSON = re.compile(
    "(dyad|pair|couple|call|conv|conversation|dialog|dialogue|interview|meeting|session|recording"
    "|caller|person|participant|subject|user)(id|no|nr|number|code|name)?"
)
# These names are also used for a sentence's number or code.
_TEXT = re.compile(
    "(raw|normali[sz]ed|spoken|asr|orig|original)?"
    "(texte?|sentence|utterance|utt|words|subtitle|satz|phrase|transcript(ion)?)(text)?"
)


def find_role_column(
    role: str, cells: pd.DataFrame, default_label: str | None = None, *, labelled: bool = True
) -> str | None:
    """Return the only candidate among `cells`, if any. Equivalent columns count as one.

    `default_label` is the column that the file format treats as the label. A table that is not
    `labelled` has no listeners, so its participants are speakers.
    """
    usual = columns_named_as(cells, role)
    found = usual + [n for n in cells if n not in usual and _is_candidate(role, n, cells[n])]
    if role == "label" and found:
        found += _other_label_candidates(cells, found, default_label)
    others = [name for name in found[1:] if not _are_equivalent(role, cells[found[0]], cells[name])]
    chosen = single_candidate(found[:1] + others, role)
    if (
        chosen
        and (labelled or role != "speaker")
        and (alternative := _other_meaning(role, found, cells[chosen]))
    ):
        raise UserError(
            f"The column {chosen} could be the {role} or {alternative}. Set dataset.columns.{role}="
            f"{chosen} or dataset.columns.{role}=false."
        )
    if chosen and labelled and role == "speaker":
        _check_speakers_are_people(chosen, cells)
    return chosen


def _check_speakers_are_people(name: str, cells: pd.DataFrame) -> None:
    """Ask about speakers such as agent and customer, or A and B in each of several dialogues."""
    speakers = sorted(set(cells[name].unique()) - {""})
    ids = [
        other
        for other in cells
        if _CONVERSATION_OR_PERSON.fullmatch(normalize_name(other))
        and cells[other].groupby(cells[name]).nunique().max() > 1
    ]
    if mostly(map(_PARTS.fullmatch, speakers)) or (
        ids and len(speakers) > 1 and all(map(_TURN_TAKER.fullmatch, speakers))
    ):
        other = next(iter(ids), "NAME")
        raise UserError(
            f"The speakers {examples(speakers)} may be roles that several people take. Name the "
            f"column that identifies people with dataset.columns.speaker={other}, or combine two, "
            f"as in \"dataset.columns.speaker='{{{other}}}_{{{name}}}'\". If each is one person, "
            f"set dataset.columns.speaker={name}."
        )


def check_no_unnamed_corpora(free: pd.DataFrame) -> None:
    """Ask about an unused column such as `dataset`, as corpora may differ in codes and scales."""
    for name in free:
        if _LIKE_CORPUS.fullmatch(normalize_name(name)) and contents.could_be_classes(free[name]):
            values = sample_cells(free[name])
            if not mostly(map(is_audio_name, values)):
                raise UserError(
                    f"The column {name} holds {examples(values, 3)}, which could be separate "
                    f"corpora. Set dataset.columns.corpus={name} or dataset.columns.corpus=false."
                )


def has_label_candidate(cells: pd.DataFrame) -> bool:
    return any(_is_candidate("label", name, cells[name]) for name in cells)


def _is_candidate(role: str, name: str, cells: pd.Series) -> bool:
    if columns_named_as([name], role, vague=True):
        return role != "rater"  # the rater only matters if rows repeat
    if any(
        columns_named_as([name], other) for other in DESCRIPTIVE_ROLES
    ):  # a `label` may hold f and m
        return False
    match role:
        case "label":
            return contents.holds_emotions(cells) or (
                denotes_role(name, role) and contents.has_few_values(cells)
            )
        case "fold" if split_part(name) and not contents.holds_split(cells):
            return cells.nunique() > 1 and flags_to_split(name, cells) is not None
        case "fold":
            return contents.holds_split(cells) or (
                denotes_role(name, role) and contents.has_few_values(cells) and (cells != "").all()
            )
        case "sex":
            return contents.holds_sexes(cells) and not mentions_role(name, "rater")
    return role == "speaker" and denotes_role(name, role)


def _other_label_candidates(
    cells: pd.DataFrame, found: list[str], default_label: str | None
) -> list[str]:
    """Find categorical columns that could be the label instead, in any language or code.

    The less clearly the first candidate is the label, the more columns compete with it.
    """
    name, is_usual = normalize_name(found[0]), bool(columns_named_as(found[:1], "label"))
    if is_usual and (re.search("emo|gefu", name) or contents.holds_emotions(cells[found[0]])):
        competing = _ABOUT_PERCEPTION
    elif is_usual and (name not in _ANY_CLASS or found[0] == default_label):
        competing = _ABOUT_EMOTION
    elif is_usual or _ABOUT_PERCEPTION.search(name):
        competing = _ANY_NAME
    else:  # emotion names under an unknown heading may be a prompt or a prediction
        is_named = any(denotes_role(candidate, "label") for candidate in found)
        competing = _ABOUT_LABELS if is_named else _ANY_NAME
    return [
        other
        for other in cells
        if other not in found
        and competing.search(normalize_name(other))
        and contents.could_be_classes(cells[other])
    ]


def _are_equivalent(role: str, first: pd.Series, other: pd.Series) -> bool:
    """Whether two columns carry the same information, like a speaker's number and name."""
    if role == "fold" and other.name == "fold_original":  # the names before they were pooled
        return True
    if role == "label" and contents.holds_emotions(first) and contents.holds_emotions(other):
        return contents.as_emotions(first).equals(contents.as_emotions(other))
    return bool((pd.factorize(first)[0] == pd.factorize(other)[0]).all())


def _other_meaning(role: str, names: list[str], cells: pd.Series) -> str | None:
    """Describe a second common meaning of the only candidate, if it has one."""
    if role == "speaker" and all(columns_named_as([name], "rater", vague=True) for name in names):
        return f"the listener (dataset.columns.rater={names[0]})"
    if role == "label" and all(split_words(name) & _PREDICTED for name in names):
        return "a model's prediction"
    # `is_valid` may mark usable rows, and `training` the speakers who had voice training.
    is_flag = role == "fold" and flags_to_split(names[0], cells) is not None
    if is_flag and not re.fullmatch("is(train|test)(set)?", normalize_name(names[0])):
        return "another yes/no attribute"
    return None


def flags_to_split(name: str, cells: pd.Series) -> pd.Series | None:
    """Convert a yes/no column such as `is_test` to parts of a split. Otherwise return None."""
    part = split_part(name)
    other = "test" if part == "train" else "train"
    parts = dict.fromkeys(["1", "true", "yes"], part) | dict.fromkeys(["0", "false", "no"], other)
    split = cells.str.lower().map(parts)
    return split if part and split.notna().all() else None


def transcript_candidates(cells: pd.DataFrame) -> list[str]:
    """Return the columns that could be the transcript. Equal columns count as one."""
    found = [
        name for name in columns_named_as(cells, "transcript") if contents.holds_words(cells[name])
    ] or [name for name in cells if is_text_column(name, cells[name])]
    return found[:1] + [name for name in found[1:] if not cells[name].equals(cells[found[0]])]


def is_text_column(name: str, cells: pd.Series) -> bool:
    return bool(_TEXT.fullmatch(normalize_name(name))) and contents.holds_words(cells, phrases=True)


def find_file_column(cells: pd.DataFrame, recordings: Recordings | None) -> str | None:
    """Find the column that names recordings or, in a feature table, one named like an id."""
    possible = columns_named_as(cells, "file", vague=True)
    possible += [name for name in cells if not is_role_name(name)]
    samples = {name: sample_cells(cells[name]) for name in possible}
    with_suffix = [name for name in possible if mostly(map(is_audio_name, samples[name]))]
    found = columns_named_as(with_suffix, "file")
    if recordings:
        # If a column has file names, take numbers such as 1 and 2 do not mean 1.wav and 2.wav.
        tried = {name: samples[name] for name in (with_suffix if found else possible)}
        existing = _columns_naming_files(tried, recordings.find_direct) or (
            []
            if found
            else _columns_naming_files(tried, lambda n: "".join(recordings.search(n)[:1]))
        )
        most = max((cells[name].nunique() for name in existing), default=0)
        found = [n for n in existing if n in with_suffix or cells[n].nunique() == most] + found
    # Prefer the longest spelling of the same files, because folders make names unique.
    found = found or sorted(with_suffix, key=lambda name: -len("".join(samples[name])))
    if not found:
        ids = [name for name in possible if not contents.holds_sentences(cells[name])]
        found = columns_named_as(cells, "file") or (
            [] if recordings else columns_named_as(ids, "file", vague=True)
        )
    return single_candidate(_drop_equivalent_paths(cells, found), "file")


def _columns_naming_files(
    samples: dict[str, list[str]], find: Callable[[str], str | None]
) -> list[str]:
    return [name for name in samples if mostly(is_audio_name(find(c) or "") for c in samples[name])]


def _drop_equivalent_paths(cells: pd.DataFrame, names: list[str]) -> list[str]:
    """Drop columns that name the same files as an earlier one, like `a` after `wav/a.wav`."""
    paths = {
        name: "/" + cells[name].str.replace("\\", "/").str.replace(r"\.\w{2,4}$", "", regex=True)
        for name in names
    }
    distinct: list[str] = []
    for name in paths:
        pairs = [list(zip(paths[name], paths[other], strict=True)) for other in distinct]
        if not any(mostly(a.endswith(b) or b.endswith(a) for a, b in pair) for pair in pairs):
            distinct.append(name)
    return distinct
