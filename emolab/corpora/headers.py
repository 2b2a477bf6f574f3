"""Which column of someone's spreadsheet is the file, the label, the speaker ..."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

import pandas as pd

from emolab.corpora.cells import examples
from emolab.errors import UserError, unknown

Columns = Mapping[str, object] | None

_SECONDS = "(time|zeit)?(in)?(s|secs?|seconds)?"
# Regular expressions for `key`s. A role's later names count only where earlier ones are absent.
_NAMES = {
    "file": (
        "(audio|wave?|sound)?(file|path|filename|filepath)|(rel|relative|full)path|datei(name)?"
        "|pfad|(nomd[ue])?fichier|chemin",
        "audio|wav|recording|clip",
        "name|utterance",
        "(utt|utterance|clip|sample)?id",
    ),
    "label": (
        "(emotion|class)?labels?|emotions?|emo|class|klasse|classe",
        "category|target|emotion(class|category|name)|y",
    ),
    "speaker": (
        "(speakers?|spkr?|sprecher(in)?|locuteur)(id|name|no|nr|number|code)?",
        "(actor|subject|participant|talker|person)(id|name|no|nr|number|code)?",
    ),
    "start": (f"(segment)?(start|begin|beginn|onset|anfang|debut){_SECONDS}", "tmin|from"),
    "end": (f"(segment)?(end|ende|stop|fin){_SECONDS}", "tmax|to"),
    "fold": ("fold(id|no|number)?|kfold|cvfold|testfold", "split|partition"),
    "sex": ("sex|sexe", "gender|geschlecht"),
}
_PATTERNS = {role: [re.compile(tier) for tier in tiers] for role, tiers in _NAMES.items()}
_ANY_ROLE = re.compile("|".join(tier for tiers in _NAMES.values() for tier in tiers))
_SEPARATORS = re.compile(r"[\W_]")


def key(name: object) -> str:
    """A column's name without case, accents, spaces or punctuation."""
    return _SEPARATORS.sub("", unicodedata.normalize("NFKD", str(name))).casefold()


def names_a_role(name: object) -> bool:
    return bool(_ANY_ROLE.fullmatch(key(name)))


def given_names(columns: Columns) -> set[str]:
    """The keys of the columns that the user named in `dataset.columns`."""
    if not isinstance(columns or {}, Mapping):
        raise UserError("dataset.columns pairs roles with names, as in dataset.columns.label=mood.")
    return {key(name) for name in (columns or {}).values() if name is not None}


def find_roles(names: Iterable[str], columns: Columns) -> dict[str, str]:
    """The column for each role that has one: as named in `columns`, else by its usual names."""
    keys = {name: key(name) for name in names}
    roles = {}
    for role, wanted in (columns or {}).items():
        if role not in _NAMES:
            raise unknown("role in dataset.columns", role, _NAMES)
        if wanted is not None:
            alike = [name for name in keys if keys[name] == key(wanted)]
            if not alike:
                raise unknown("column", wanted, _likely(keys, str(wanted)))
            roles[role] = str(wanted) if str(wanted) in alike else alike[0]
    free = [name for name in keys if _ANY_ROLE.fullmatch(keys[name]) and name not in roles.values()]
    for role in [role for role in _NAMES if role not in roles]:
        tiers = ([n for n in free if pattern.fullmatch(keys[n])] for pattern in _PATTERNS[role])
        found = [name for name in free if keys[name] == role] or next(filter(None, tiers), [])
        if len(found) > 1:
            raise UserError(
                f"The columns {' and '.join(found)} could each be the {role}. "
                f"Choose, as in dataset.columns.{role}={found[0]}."
            )
        if found:
            roles[role] = found[0]
    return roles


def with_roles(table: pd.DataFrame, roles: Mapping[str, str], source: object) -> pd.DataFrame:
    """The table with its columns under the names of their roles; `file` and `label` must exist."""
    for role in ("file", "label"):
        if role not in roles:
            raise UserError(
                f"{source} has no {role} column; its first row holds {examples(table, 12)}. "
                f"Give it a header row with `{role}`, or name one with dataset.columns.{role}=NAME."
            )
    displaced = {name: f"{name}_original" for name in roles if name not in roles.values()}
    renamed = table.rename(columns=displaced | {name: role for role, name in roles.items()})
    return renamed.assign(**{role: table[name] for role, name in roles.items()})


def _likely(names: Iterable[str], wanted: str) -> list[str]:
    """Few enough of a feature table's names to list in a message."""
    return sorted(names, key=lambda name: -len(set(name) & set(wanted)) / len({*name, *wanted}))[
        :20
    ]
