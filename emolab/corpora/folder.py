"""One's own recordings, labelled by the names of their folders and files."""

import re
from dataclasses import replace
from pathlib import Path

from emolab.corpora import manifest
from emolab.corpora.cells import examples
from emolab.corpora.columns.channels import channel_column, from_zero
from emolab.corpora.columns.headers import find_roles, with_roles
from emolab.corpora.columns.seconds import in_seconds
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import AUDIO_SUFFIX, audio_files, existing_folder, match_names
from emolab.corpora.formats.annotations import beside_recordings
from emolab.corpora.split_files import Locations, each, joined
from emolab.errors import UserError

_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)(?::(\d+))?\}|\*\*/|\*|\?|[^{}]")
_WILDCARDS = {"**/": "(?:[^/]+/)*", "*": "[^/]*?", "?": "[^/]"}


def load(path: Locations = None, *, pattern: str | None = None) -> Corpus:
    """`pattern` is a template such as `{label}/{speaker}_*`, or a regular expression with groups.

    One that names no label takes it from the enclosing folder. Recordings that lie in `path` itself
    have none, and take it from the annotation files beside them.
    """
    roots = [existing_folder(root) for root in each(path)]
    parts = [_named(root, pattern) for root in roots]
    table, joining = joined([part.table for part in parts], roots)
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    return Corpus("folder", table, notes=(*notes, *joining))


def _named(root: Path, pattern: str | None) -> Corpus:
    marked = beside_recordings(root)
    only_marks = bool(marked) and all(file.parent == root for file in marked)
    if pattern is None and only_marks:
        return manifest.load(root)
    if pattern is None:
        _refuse_nested(root)
        pattern = "{label}/*"
    if not isinstance(pattern, str):
        raise UserError("""Put dataset.pattern in quotes: "dataset.pattern='{speaker}_{label}'".""")
    expression = _expression(pattern)
    try:
        roles = find_roles(re.compile(expression).groupindex, None)
    except re.error as error:
        raise UserError(f"dataset.pattern={pattern} is not valid: {error.msg}.") from error
    if "label" not in roles and not only_marks:
        expression, pattern = f"(?P<label>[^/]+)/(?:{expression})", f"{{label}}/{pattern}"
        roles["label"] = "label"
    found = match_names("folder", root, expression, pattern)
    if "channel" in roles and not channel_column(found.table, found.table["file"], repeated=False):
        del roles["channel"]
    table = with_roles(found.table, roles | {"file": "file"})
    if "channel" in roles:
        table["channel"] = from_zero(table, None)
    unused = examples(found.table.columns.difference(["file", *roles.values()]))
    found = found.noting(f"Names read as {pattern}." + (f" Unused: {unused}." if unused else ""))
    if "label" not in roles:
        segments = manifest.load(root)
        own = segments.table.drop(columns=table.columns.drop("file"), errors="ignore")
        return replace(segments, table=own.merge(table, on="file")).noting(*found.notes)
    if marked:
        found = found.noting(
            f"Did not read {len(marked)} annotation file(s), such as {marked[0].name}: whole "
            "recordings are analysed. dataset=manifest with the same path cuts their segments."
        )
    return replace(found, table=in_seconds(table, roles, None))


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


def _refuse_nested(root: Path) -> None:
    """In `a/b/x.wav`, either folder might be the class."""
    for file in audio_files(root):
        if file.removeprefix(str(root)).replace("\\", "/").count("/") > 2:
            raise UserError(
                f"{Path(file).relative_to(root)} lies deeper than a folder per class. Say what "
                "the folders mean, as in dataset.pattern='{speaker}/{label}/*' or "
                "dataset.pattern='{label}/{speaker}/*'."
            )
