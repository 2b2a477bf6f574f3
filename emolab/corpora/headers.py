"""What a column's name says about its role, and the option `dataset.columns`."""

import functools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from emolab.corpora.classes import COMMON
from emolab.errors import UserError, unknown

Columns = Mapping[str, object] | None

_SECONDS = "(time|zeit)?(in)?(s|secs?|seconds)?"
_ID = "(id|name|no|nr|number|code)?"
# For each role, regular expressions over normalised names: the usual ones, then ambiguous ones.
_NAMES = {
    "file": (
        "(audio|wave?|sound)?(file|path|filename|filepath)|(rel|relative|full)path|datei(name)?"
        "|pfad|(nomd[ue])?fichier|chemin",
        "audio|wav|recording|clip|name|utterance|(utt|utterance|clip|sample)?id",
    ),
    "label": (
        "(emotion|class)?labels?|emotions?|emo|(emo|emotion)?class|klasse|classe|gefue?hl"
        "|emotion(category|name)",
        "category|target|y",
    ),
    "speaker": (
        f"(speakers?|spkr?|sprecher(in)?|locuteur|actor|talker){_ID}",
        f"(subject|participant|person){_ID}",
    ),
    "start": (f"(segment)?(start|begin|beginn|onset|anfang|debut){_SECONDS}", "tmin|from"),
    "end": (f"(segment)?(end|ende|stop|fin){_SECONDS}", "tmax|to"),
    "duration": (),
    "channel": ("channel",),
    "fold": ("fold(id|no|number)?|kfold|cvfold|testfold|split|partition",),
    "sex": ("sex|sexe|gender|geschlecht",),
    "corpus": ("corpus",),
    "rater": ("rater", f"(subject|participant){_ID}"),
    "transcript": ("trans[ck]ript(ion)?s?",),
}
ROLES = tuple(_NAMES)
# These words within a name only suggest a role. The cells must confirm it.
_HINTS = {
    "label": "emotion emo label class",
    "speaker": "speaker spk spkr",
    "start": "start begin beg onset offset from tmin xmin",
    "end": "end stop finish offset to until tmax xmax",
    "duration": "duration dur length len",
    "channel": "channel chan ch kanal canal",
    "fold": "fold split partition train training test",
    "rater": "rater annotator worker judge listener coder evaluator labeler labeller",
}
# Words that do not change which role a name refers to.
_FILLER = re.compile(
    "id|name|no|nr|number|code|index|idx|label|class|category|primary|main|final|gold|true|is|set"
    "|perceived|intended|acted|data|cv|audio|t|time|seg|segment|utt|in|hh|mm|s|ss"
    "|secs?|seconds|ms|msec|samples?"
)
_PATTERNS = {role: [re.compile(tier) for tier in tiers] for role, tiers in _NAMES.items()}
_ANY_ROLE = re.compile("|".join(tier for tiers in _NAMES.values() for tier in tiers))
_SEPARATORS = re.compile(r"[\W_]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_ANNOTATED_BY = re.compile("(labell?ed|annotated|rated|judged|coded|evaluated|scored)by(id)?")
_FIELD = re.compile(r"\{([^{}]+)\}")

_SPLIT_PARTS = {
    **dict.fromkeys(["train", "training", "trn", "trainset"], "train"),
    **dict.fromkeys(["dev", "devel", "develop", "development", "val", "valid", "devset"], "dev"),
    **dict.fromkeys(["validate", "validation"], "dev"),
    **dict.fromkeys(["test", "testing", "tst", "eval", "evaluation", "testset"], "test"),
}
_NUMBERING = re.compile(r"(?i:[\W_](id|no|nr|age))$|[a-z](ID|Id|No|Nr|Age)$")
# Words that occur only in the names of listeners' judgements.
_RATING_WORD = re.compile(
    "arousal|valen(ce|z)|pleasantness|naturalness|genuineness|ratings?|raters?|annotators?|votes?"
    "|likert|sliders?|erregung|aktivierung|ewe"
)
# Features use these words too, as in max_val, so they count only with words of `_SUMMARY`.
_POSSIBLE_RATING_WORD = "|".join(
    [
        "act|activation|aro|arou?s?|val|dom|dominance|dominanz|potency|pleasure|confidence",
        "agreement|emo|emotion|sad|joy",
        *(emotion for emotion in COMMON if len(emotion) > 3),
    ]
)
_SUMMARY = (
    "mean|avg|average|median|sd|std|var|score|gold|ewe|norm|scaled|level|self|perceived|label"
    r"|intensity|share|prob|[nr](?=\d)|\d"
)
_ANY_RATING_WORD = f"(?:{_RATING_WORD.pattern}|{_POSSIBLE_RATING_WORD})"
_RATING_NAME = re.compile(f"(?:{_SUMMARY})*{_ANY_RATING_WORD}(?:{_ANY_RATING_WORD}|{_SUMMARY})*")
_LONE_LETTER = re.compile(r"(?i)^[aenp]\d*[\W_]|[\W_][a-z]$")  # as in p_anger and val_z
MAX_RATERS = 24
_METADATA = re.compile(
    r"(unnamed\d*|level\d|indexlevel\d+|index|idx|n[or]|number|row(id|no|number)?)"
    r"|(frame(time|index|number)?|time(stamp)?|(start|end)(time)?ms|instance(id|number)?)"
    r"|(label|class|emotion|target|speaker|file|fold)(id|idx|index|code|num|int|enc|encoded)"
    r"|session(id)?|take|trial|repetition|statement|sentence|text|set|subset|group|age"
)


def normalize_name(name: object) -> str:
    """Remove case, accents, spaces and punctuation from a column's name."""
    return _SEPARATORS.sub("", unicodedata.normalize("NFKD", str(name))).casefold()


@functools.lru_cache(maxsize=1024)
def split_words(name: str) -> frozenset[str]:
    """Split a name into lower-case words: `EmoAct_2` gives emo, act and 2."""
    return frozenset(map(str.casefold, _WORD.findall(unicodedata.normalize("NFKC", name))))


def is_role_name(name: object) -> bool:
    return bool(_ANY_ROLE.fullmatch(normalize_name(name)))


def columns_named_as(names: Iterable[str], role: str, *, vague: bool = False) -> list[str]:
    """Return the names that are usual for a role. With `vague`, include its ambiguous names."""
    patterns = _PATTERNS[role][: 2 if vague else 1]
    found = [name for name in names if any(p.fullmatch(normalize_name(name)) for p in patterns)]
    return sorted(found, key=lambda name: normalize_name(name) != role)


def mentions_role(name: str, role: str) -> bool:
    """Whether any word of a name refers to the role, as in `speech_start` and `t_start`."""
    return not split_words(name).isdisjoint(_HINTS.get(role, "").split())


def denotes_role(name: str, role: str) -> bool:
    """Whether a name refers to the role and nothing else: `t_start`, but not `pitch_start`."""
    if role == "rater" and _ANNOTATED_BY.fullmatch(normalize_name(name)):
        return True
    return mentions_role(name, role) and all(
        _FILLER.fullmatch(word) for word in split_words(name).difference(_HINTS[role].split())
    )


def suggests_role(name: str) -> bool:
    return is_role_name(name) or any(denotes_role(name, role) for role in _HINTS)


def assigned_columns(columns: Columns) -> dict[str, str]:
    """Return the column name for each role that the user set in `dataset.columns`."""
    if not isinstance(columns or {}, Mapping):
        raise UserError("dataset.columns pairs roles with names, as in dataset.columns.label=mood.")
    if unknown_roles := [role for role in columns or {} if role not in ROLES]:
        raise unknown("role in dataset.columns", unknown_roles[0], ROLES)
    items = (columns or {}).items()
    return {role: str(name) for role, name in items if name is not None and name is not False}


def disabled_roles(columns: Columns) -> set[str]:
    """Return the roles that the user set to false. Disabling the start disables all times."""
    disabled = {role for role, name in (columns or {}).items() if name is False}
    return disabled | {"end", "duration"} if "start" in disabled else disabled


def find_column(wanted: str, names: Iterable[str]) -> str:
    names = list(names)
    if wanted in names:
        return wanted
    if similar := [name for name in names if normalize_name(name) == normalize_name(wanted)]:
        return similar[0]
    # A feature table has too many names for a message, so list the most similar.
    names.sort(key=lambda name: -len(set(name) & set(wanted)) / len({*name, *wanted}))
    raise unknown("column", wanted, names[:20])


def split_template(name: str) -> list[str]:
    """Split a template such as `dia{D}_utt{U}` into alternating fixed text and column names."""
    return _FIELD.split(name)


def single_candidate(candidates: Sequence[str], role: str) -> str | None:
    """Return the only candidate for a role, if any. With several, ask the user to choose."""
    if len(candidates) > 1:
        vote = f", or let them vote with 'dataset.raters=[{','.join(candidates)}]'"
        raise UserError(
            f"The columns {' and '.join(candidates[:5])} could each be the {role}. Choose, as in "
            f"dataset.columns.{role}={candidates[0]}{vote if role == 'label' else ''}."
        )
    return candidates[0] if candidates else None


def find_roles_by_name(names: Iterable[str], columns: Columns) -> dict[str, str]:
    """Find the column of each role from the names alone, when the cells are not available."""
    names = list(names)
    roles = {role: find_column(name, names) for role, name in assigned_columns(columns).items()}
    free = [name for name in names if name not in roles.values()]
    for role in ROLES:
        found = [
            name for name in columns_named_as(free, role, vague=True) if name not in roles.values()
        ]
        if role not in {*roles, *disabled_roles(columns)} and found:
            roles[role] = str(single_candidate(columns_named_as(found, role) or found, role))
    return roles


def rename_to_roles(table: pd.DataFrame, roles: Mapping[str, str]) -> pd.DataFrame:
    """Rename each column to its role. Other columns with a role's name get `_original`.

    The transcript is copied instead, so that settings can name its column, such as `text`.
    """
    displaced = {name: f"{name}_original" for name in ROLES if name != "duration" or name in roles}
    new_names = {name: name if role == "transcript" else role for role, name in roles.items()}
    renamed = table.rename(columns=displaced | new_names)
    return renamed.assign(**{role: table[name] for role, name in roles.items()})


def resolve_columns(cells: pd.DataFrame, names: Iterable[object]) -> set[str]:
    """Return the columns that these names refer to, directly or as fields of a template."""
    return {
        find_column(field, cells)
        for name in map(str, names)
        for field in (name not in cells and split_template(name)[1::2]) or [name]
    }


def split_part(name: str) -> str | None:
    """Return train, dev or test for a name such as `Training`, `Test1` or `dev-clean`."""
    parts = {_SPLIT_PARTS[word] for word in split_words(name) if word in _SPLIT_PARTS}
    return parts.pop() if len(parts) == 1 else None


def is_metadata_name(name: str) -> bool:
    return is_role_name(name) or bool(
        _METADATA.fullmatch(normalize_name(name)) or _NUMBERING.search(name)
    )


def is_rating_name(name: str) -> bool:
    if any(map(_RATING_WORD.fullmatch, split_words(name))):
        return True
    return bool(_RATING_NAME.fullmatch(normalize_name(_LONE_LETTER.sub("", name))))


def find_rating_columns(names: Sequence[str]) -> list[str]:
    """Find ratings by name. A long series such as activation_0 to _511 is an embedding."""
    stems = {name: re.sub(r"\d+", "", name) for name in names if is_rating_name(name)}
    sizes = Counter(stems.values())
    initials = [name for name in names if normalize_name(name) in ("a", "v", "d")]
    return [
        name
        for name, stem in stems.items()
        if sizes[stem] <= MAX_RATERS or any(map(_RATING_WORD.fullmatch, split_words(stem)))
    ] + (initials if {"a", "v"} <= set(map(normalize_name, initials)) else [])


def find_families(names: Iterable[str]) -> list[list[int]]:
    """Group the positions of a few names that differ in one word, like j1 and j2, or A and B."""
    families = defaultdict(list)
    for position, name in enumerate(names):
        words = _WORD.findall(name)
        for n in range(len(words)):
            rest = (*words[:n], "", *words[n + 1 :])
            if len(name) == 1 or any(map(str.isalpha, rest)):
                families[rest].append(position)
    return [family for family in families.values() if 1 < len(family) <= MAX_RATERS]
