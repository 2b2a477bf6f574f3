"""`dataset.pattern`: reading fields such as the speaker from folder and file names."""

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


def compile_pattern(pattern: object) -> re.Pattern[str]:
    """Compile a template such as `{label}/{speaker}_*`, or a regular expression with groups."""
    if not isinstance(pattern, str):
        raise UserError("""Put dataset.pattern in quotes: "dataset.pattern='{speaker}_{label}'".""")
    try:
        return re.compile(_to_regex(pattern))
    except re.error as error:
        raise UserError(f"dataset.pattern={pattern} is not valid: {error.msg}.") from error


def extract_fields(files: pd.Series, pattern: str) -> pd.DataFrame:
    """Return a column for each field of the pattern, which must match the end of every path."""
    ending = re.compile(rf"(?:^|/)(?:{compile_pattern(pattern).pattern})$")
    rows = []
    for file in files.str.replace("\\", "/"):
        match = ending.search(re.sub(f"{AUDIO_SUFFIX}$", "", file))
        if file and not match:
            raise UserError(f"{file} is not named like dataset.pattern={pattern}.")
        rows.append(match.groupdict("") if match else {})
    return pd.DataFrame(rows, files.index, dtype="str").fillna("")


def _to_regex(pattern: str) -> str:
    if "(?P<" in pattern:
        # Names are matched without their extension.
        return re.sub(rf"(\\{AUDIO_SUFFIX})?\$?$", "", pattern.removeprefix("^"))
    template = re.sub(rf"({AUDIO_SUFFIX}|\.\*)$", "", pattern.replace("\\", "/"))
    if _PLACEHOLDER.sub("", template):
        raise UserError(
            f"dataset.pattern={pattern} has a stray brace. A field is {{speaker}}, or "
            "{speaker:2} for exactly two characters."
        )
    seen_fields: set[str] = set()

    def translate(part: re.Match[str]) -> str:
        field, width = part.groups()
        if not field:
            return _WILDCARDS.get(part[0], re.escape(part[0]))
        if field in seen_fields:
            return f"(?P={field})"
        seen_fields.add(field)
        return f"(?P<{field}>[^/]{f'{{{width}}}' if width else '+?'})"

    return _PLACEHOLDER.sub(translate, template)


def match_names(name: str, root: Path, pattern: str, example: str) -> Corpus:
    """List the audio files whose path ends in `pattern`. Its named groups become columns.

    The regular expression starts at a folder or file name, and stops before the extension.
    """
    ending = re.compile(rf"(?:^|/)(?:{pattern})$")
    rows, unmatched = [], []
    for file in audio_files(root):
        relative = file.removeprefix(str(root)).replace(os.sep, "/").lstrip("/")
        if match := ending.search(re.sub(r"\.[^./]*$", "", relative)):
            rows.append({**match.groupdict(""), "file": file})
        else:
            unmatched.append(relative)
    if not rows:
        contents = (
            f"It holds {examples(unmatched, 3)}."
            if unmatched
            else "It holds no audio files at all."
        )
        raise UserError(f"No audio file in {root} is named like {example}. {contents}")
    note = f"Left out {len(unmatched)} file(s) not named like {example}: {examples(unmatched, 3)}."
    return Corpus(name, pd.DataFrame(rows), notes=(note,) if unmatched else ())
