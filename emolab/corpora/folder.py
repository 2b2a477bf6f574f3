"""One's own recordings, labelled by the names of their folders and files."""

from dataclasses import replace
from pathlib import Path

from emolab.corpora import manifest
from emolab.corpora.cells import examples
from emolab.corpora.columns.channels import channel_column, from_zero
from emolab.corpora.columns.times import in_seconds
from emolab.corpora.contents import holds_a_split
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import audio_files, existing_folder
from emolab.corpora.formats.parquet import shards
from emolab.corpora.formats.segments import beside_recordings
from emolab.corpora.headers import find_roles, part_of_split, with_roles
from emolab.corpora.manifest import Locations, each, joined
from emolab.corpora.patterns import compiled, match_names
from emolab.errors import UserError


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
    if not audio_files(root) and shards(root):
        return manifest.load(root, pattern=pattern)
    marked = beside_recordings(root)
    only_marks = bool(marked) and all(file.parent == root for file in marked)
    if pattern is None and only_marks:
        return manifest.load(root)
    is_split = _is_split(root)
    if pattern is None:
        _refuse_nested(root, depth=2 if is_split else 1)
        pattern = "{label}/*"
    fields = compiled(pattern)
    expression, roles = fields.pattern, find_roles(fields.groupindex, None)
    if "label" not in roles and not only_marks:
        expression, pattern = f"(?P<label>[^/]+)/(?:{expression})", f"{{label}}/{pattern}"
        roles["label"] = "label"
    found = match_names("folder", root, expression, pattern)
    if "channel" in roles and not channel_column(found.table, found.table["file"], repeated=False):
        del roles["channel"]
    table = with_roles(found.table, roles | {"file": "file"})
    if "label" in roles and holds_a_split(table["label"]):
        raise UserError(
            f"{examples(sorted(set(table['label'])))} are parts of a split, not classes. Say where "
            """the labels are, as in "dataset.pattern='{fold}/{label}_*'", or list them in a """
            "manifest."
        )
    if is_split and "fold" not in roles:
        table["fold"] = [Path(file).relative_to(root).parts[0] for file in table["file"]]
        found = found.with_notes("The top folders are the parts of the split.")
    if "channel" in roles:
        table["channel"] = from_zero(table, None)
    unused = examples(found.table.columns.difference(["file", *roles.values()]))
    found = found.with_notes(
        f"Names read as {pattern}." + (f" Unused: {unused}." if unused else "")
    )
    if "label" not in roles:
        segments = manifest.load(root)
        own = segments.table.drop(columns=table.columns.drop("file"), errors="ignore")
        return replace(segments, table=own.merge(table, on="file")).with_notes(*found.notes)
    if marked:
        found = found.with_notes(
            f"Did not read {len(marked)} annotation file(s), such as {marked[0].name}: whole "
            "recordings are analysed. dataset=manifest with the same path cuts their segments."
        )
    return replace(found, table=in_seconds(table, roles, None))


def _is_split(root: Path) -> bool:
    """Whether all recordings lie in top folders such as train and test."""
    tops = {Path(file).relative_to(root).parts[0] for file in audio_files(root)}
    parts = {part_of_split(top) if (root / top).is_dir() else None for top in tops}
    return len(parts) > 1 and None not in parts


def _refuse_nested(root: Path, depth: int) -> None:
    """In `a/b/x.wav`, either folder might be the class."""
    for file in audio_files(root):
        if len(Path(file).relative_to(root).parts) > depth + 1:
            raise UserError(
                f"{Path(file).relative_to(root)} lies deeper than a folder per class. Say what "
                "the folders mean, as in dataset.pattern='{speaker}/{label}/*' or "
                "dataset.pattern='{label}/{speaker}/*'."
            )
