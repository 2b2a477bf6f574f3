"""dataset.pattern: the fields that the names of folders and files hold."""

import os
import re
from pathlib import Path

import pandas as pd

from emolab.corpora.cells import examples
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import AUDIO_SUFFIX, audio_files
from emolab.errors import UserError

_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)(?::(\d+))?\}|\*\*/|\*|\?|[^{}]")
_WILDCARDS = {"**/": "(?:[^/]+/)*", "*": "[^/]*?", "?": "[^/]"}


def compiled(pattern: object) -> re.Pattern[str]:
    """A template such as `{label}/{speaker}_*`, or a regular expression with named groups."""
    if not isinstance(pattern, str):
        raise UserError("""Put dataset.pattern in quotes: "dataset.pattern='{speaker}_{label}'".""")
    try:
        return re.compile(_expression(pattern))
    except re.error as error:
        raise UserError(f"dataset.pattern={pattern} is not valid: {error.msg}.") from error


def fields_in(files: pd.Series, pattern: str) -> pd.DataFrame:
    """A column for each field of the pattern, which describes the end of every path."""
    ending = re.compile(rf"(?:^|/)(?:{compiled(pattern).pattern})$")
    rows = []
    for file in files.str.replace("\\", "/"):
        match = ending.search(re.sub(f"{AUDIO_SUFFIX}$", "", file))
        if file and not match:
            raise UserError(f"{file} is not named like dataset.pattern={pattern}.")
        rows.append(match.groupdict("") if match else {})
    return pd.DataFrame(rows, files.index, dtype="str").fillna("")


def _expression(pattern: str) -> str:
    if "(?P<" in pattern:
        # Names are matched without their extension.
        return re.sub(rf"(\\{AUDIO_SUFFIX})?\$?$", "", pattern.removeprefix("^"))
    template = re.sub(rf"({AUDIO_SUFFIX}|\.\*)$", "", pattern.replace("\\", "/"))
    if _PLACEHOLDER.sub("", template):
        raise UserError(
            f"dataset.pattern={pattern} has a stray brace. A field is {{speaker}}, or "
            "{speaker:2} for exactly two characters."
        )
    named: set[str] = set()

    def translate(part: re.Match[str]) -> str:
        field, width = part.groups()
        if not field:
            return _WILDCARDS.get(part[0], re.escape(part[0]))
        if field in named:
            return f"(?P={field})"
        named.add(field)
        return f"(?P<{field}>[^/]{f'{{{width}}}' if width else '+?'})"

    return _PLACEHOLDER.sub(translate, template)


def match_names(name: str, root: Path, pattern: str, example: str) -> Corpus:
    """A row for each audio file whose path ends in `pattern`; its named groups become columns.

    The regular expression starts at a folder or file name, and stops before the extension.
    """
    ending = re.compile(rf"(?:^|/)(?:{pattern})$")
    rows, others = [], []
    for file in audio_files(root):
        below = file.removeprefix(str(root)).replace(os.sep, "/").lstrip("/")
        if match := ending.search(re.sub(r"\.[^./]*$", "", below)):
            rows.append({**match.groupdict(""), "file": file})
        else:
            others.append(below)
    if not rows:
        seen = f"It holds {examples(others, 3)}." if others else "It holds no audio files at all."
        raise UserError(f"No audio file in {root} is named like {example}. {seen}")
    note = f"Left out {len(others)} file(s) not named like {example}: {examples(others, 3)}."
    return Corpus(name, pd.DataFrame(rows), notes=(note,) if others else ())
