"""What the names of columns say."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from emolab.corpora.classes import COMMON
from emolab.errors import UserError, unknown

Columns = Mapping[str, object] | None

_SECONDS = "(time|zeit)?(in)?(s|secs?|seconds)?"
_ID = "(id|name|no|nr|number|code)?"
# Regular expressions for `key`s: each role's usual names, and vague ones.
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
}
ROLES = tuple(_NAMES)
# One of these within a name is only a hint: the cells have to bear it out.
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
_FILLER = re.compile(
    "id|name|no|nr|number|code|index|idx|label|class|category|primary|main|final|gold|true|is|set"
    "|perceived|intended|acted|data|cv|audio|t|time|seg|segment|utt|in|hh|mm|s|ss"
    "|secs?|seconds|ms|msec|samples?"
)
_PATTERNS = {role: [re.compile(tier) for tier in tiers] for role, tiers in _NAMES.items()}
_ANY_ROLE = re.compile("|".join(tier for tiers in _NAMES.values() for tier in tiers))
_SEPARATORS = re.compile(r"[\W_]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_FIELD = re.compile(r"\{([^{}]+)\}")


def key(name: object) -> str:
    """A column's name without case, accents, spaces or punctuation."""
    return _SEPARATORS.sub("", unicodedata.normalize("NFKD", str(name))).casefold()


@functools.lru_cache(maxsize=1024)
def words(name: str) -> frozenset[str]:
    """`EmoAct_2` has the words emo, act and 2."""
    return frozenset(map(str.casefold, _WORD.findall(unicodedata.normalize("NFKC", name))))


def names_a_role(name: object) -> bool:
    return bool(_ANY_ROLE.fullmatch(key(name)))


def named(names: Iterable[str], role: str, *, vague: bool = False) -> list[str]:
    """Those that have one of the role's usual names or, with `vague`, any of its names."""
    patterns = _PATTERNS[role][: 2 if vague else 1]
    found = [name for name in names if any(p.fullmatch(key(name)) for p in patterns)]
    return sorted(found, key=lambda name: key(name) != role)


def mentions(name: str, role: str) -> bool:
    """As `speech_start` and `t_start` mention the start."""
    return not words(name).isdisjoint(_HINTS.get(role, "").split())


def means(name: str, role: str) -> bool:
    """As `t_start` does and `pitch_start` does not: it speaks of nothing else."""
    return mentions(name, role) and all(
        _FILLER.fullmatch(word) for word in words(name).difference(_HINTS[role].split())
    )


def speaks_of_a_role(name: str) -> bool:
    return names_a_role(name) or any(means(name, role) for role in _HINTS)


def given(columns: Columns) -> dict[str, str]:
    """The name for each role that the user set in `dataset.columns`."""
    if not isinstance(columns or {}, Mapping):
        raise UserError("dataset.columns pairs roles with names, as in dataset.columns.label=mood.")
    if strangers := [role for role in columns or {} if role not in ROLES]:
        raise unknown("role in dataset.columns", strangers[0], ROLES)
    items = (columns or {}).items()
    return {role: str(name) for role, name in items if name is not None and name is not False}


def switched_off(columns: Columns) -> set[str]:
    """The roles that the user set to false. Without a start there are no segments."""
    off = {role for role, name in (columns or {}).items() if name is False}
    return off | {"end", "duration"} if "start" in off else off


def column_called(wanted: str, names: Iterable[str]) -> str:
    names = list(names)
    if wanted in names:
        return wanted
    if alike := [name for name in names if key(name) == key(wanted)]:
        return alike[0]
    # Few enough of a feature table's names to list in a message.
    names.sort(key=lambda name: -len(set(name) & set(wanted)) / len({*name, *wanted}))
    raise unknown("column", wanted, names[:20])


def template_parts(name: str) -> list[str]:
    """`dia{D}_utt{U}` as fixed text and columns in turn; one part if it has no field."""
    return _FIELD.split(name)


def only(found: Sequence[str], role: str) -> str | None:
    if len(found) > 1:
        vote = f", or let them vote with 'dataset.raters=[{','.join(found)}]'"
        raise UserError(
            f"The columns {' and '.join(found[:5])} could each be the {role}. Choose, as in "
            f"dataset.columns.{role}={found[0]}{vote if role == 'label' else ''}."
        )
    return found[0] if found else None


def find_roles(names: Iterable[str], columns: Columns) -> dict[str, str]:
    """The column for each role that has one, where there are only names to go by."""
    names = list(names)
    roles = {role: column_called(name, names) for role, name in given(columns).items()}
    free = [name for name in names if name not in roles.values()]
    for role in ROLES:
        found = [name for name in named(free, role, vague=True) if name not in roles.values()]
        if role not in {*roles, *switched_off(columns)} and found:
            roles[role] = str(only(named(found, role) or found, role))
    return roles


def with_roles(table: pd.DataFrame, roles: Mapping[str, str]) -> pd.DataFrame:
    """The table with its columns under the names of their roles, and no other under such a name."""
    displaced = {name: f"{name}_original" for name in ROLES if name != "duration" or name in roles}
    renamed = table.rename(columns=displaced | {name: role for role, name in roles.items()})
    return renamed.assign(**{role: table[name] for role, name in roles.items()})


def asked_for(cells: pd.DataFrame, names: Iterable[object]) -> set[str]:
    """The columns that these names, or the templates among them, stand for."""
    return {
        column_called(field, cells)
        for name in map(str, names)
        for field in (name not in cells and template_parts(name)[1::2]) or [name]
    }


_PARTS = {
    **dict.fromkeys(["train", "training", "trn", "trainset"], "train"),
    **dict.fromkeys(["dev", "devel", "develop", "development", "val", "valid", "devset"], "dev"),
    **dict.fromkeys(["validate", "validation"], "dev"),
    **dict.fromkeys(["test", "testing", "tst", "eval", "evaluation", "testset"], "test"),
}


def part_of_split(name: str) -> str | None:
    """train, dev or test, for such names as `Training`, `Test1` and `dev-clean`."""
    parts = {_PARTS[word] for word in words(name) if word in _PARTS}
    return parts.pop() if len(parts) == 1 else None


_NUMBERING = re.compile(r"(?i:[\W_](id|no|nr|age))$|[a-z](ID|Id|No|Nr|Age)$")
# Words that only listeners' judgements have in their names.
_RATED = re.compile(
    "arousal|valen(ce|z)|pleasantness|naturalness|genuineness|ratings?|raters?|annotators?|votes?"
    "|likert|erregung|aktivierung|ewe"
)
# Words that measurements use too, as in max_val, and so count only beside `_SUMMARY`'s.
_PERHAPS_RATED = "|".join(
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
_JUDGED = f"(?:{_RATED.pattern}|{_PERHAPS_RATED})"
_ONLY_RATED = re.compile(f"(?:{_SUMMARY})*{_JUDGED}(?:{_JUDGED}|{_SUMMARY})*")
_LONE_LETTER = re.compile(r"(?i)^[aenp]\d*[\W_]|[\W_][a-z]$")  # as in p_anger and val_z
_MOST_RATERS = 24


def named_as_bookkeeping(name: str) -> bool:
    return names_a_role(name) or bool(_BOOKKEEPING.fullmatch(key(name)) or _NUMBERING.search(name))


def named_as_rating(name: str) -> bool:
    if any(map(_RATED.fullmatch, words(name))):
        return True
    return bool(_ONLY_RATED.fullmatch(key(_LONE_LETTER.sub("", name))))


def ratings_by_name(names: Sequence[str]) -> list[str]:
    """Without long runs such as activation_0 to activation_511, which are a network's."""
    found = {name: re.sub(r"\d+", "", name) for name in names if named_as_rating(name)}
    sizes = Counter(found.values())
    initials = [name for name in names if key(name) in ("a", "v", "d")]
    return [
        name
        for name, run in found.items()
        if sizes[run] <= _MOST_RATERS or any(map(_RATED.fullmatch, words(run)))
    ] + (initials if {"a", "v"} <= set(map(key, initials)) else [])


_BOOKKEEPING = re.compile(
    r"(unnamed\d*|level\d|indexlevel\d+|index|idx|n[or]|number|row(id|no|number)?)"
    r"|(frame(time|index|number)?|time(stamp)?|(start|end)(time)?ms|instance(id|number)?)"
    r"|(label|class|emotion|target|speaker|file|fold)(id|idx|index|code|num|int|enc|encoded)"
    r"|session(id)?|take|trial|repetition|statement|sentence|text|set|subset|group|age"
)
