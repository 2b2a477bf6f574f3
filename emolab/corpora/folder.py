"""`dataset=folder`: recordings, with any labels in the names of their folders and files."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from emolab.corpora import manifest
from emolab.corpora.cells import examples
from emolab.corpora.columns.channels import find_channel_column, parse_channels
from emolab.corpora.columns.times import convert_to_seconds
from emolab.corpora.contents import holds_split
from emolab.corpora.corpus import Corpus
from emolab.corpora.files import audio_files, existing_folder
from emolab.corpora.formats.parquet import find_shards
from emolab.corpora.formats.segments import find_annotation_files
from emolab.corpora.headers import columns_named_as, find_roles_by_name, rename_to_roles, split_part
from emolab.corpora.manifest import Locations, as_list, concatenate_folds
from emolab.corpora.patterns import compile_pattern, match_names
from emolab.errors import UserError


def load(path: Locations = None, *, pattern: str | None = None, unlabelled: bool = False) -> Corpus:
    """Read one folder or several. `pattern` is a template or a regular expression.

    If it has no label field, the enclosing folder is the label. Recordings directly in `path` take
    their labels from the annotation files next to them, and otherwise have none.
    """
    roots = [existing_folder(root) for root in as_list(path)]
    parts = [_load_folder(root, pattern, unlabelled) for root in roots]
    reasons = [part.why_unlabelled for part in parts if part.why_unlabelled]
    if 0 < len(reasons) < len(parts):
        raise UserError(reasons[0])
    table, fold_notes = concatenate_folds([part.table for part in parts], roots)
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    why = next(iter(reasons), "")
    return Corpus("folder", table, notes=(*notes, *fold_notes), why_unlabelled=why)


def _load_folder(root: Path, pattern: str | None, unlabelled: bool) -> Corpus:
    files = [Path(file).relative_to(root) for file in audio_files(root)]
    if not files and find_shards(root):
        return manifest.load(root, pattern=pattern, unlabelled=unlabelled)
    if not files:
        raise UserError(f"{root} holds no audio files at all.")
    annotation_files = find_annotation_files(root)
    only_annotations = bool(annotation_files) and all(
        file.parent == root for file in annotation_files
    )
    fields = [] if pattern is None else compile_pattern(pattern).groupindex
    has_label_field = "label" in find_roles_by_name(fields, None)
    why = "dataset.labels is false." if unlabelled else ""
    if not (unlabelled or has_label_field or only_annotations):
        why = _why_folders_are_no_classes(root, files, pattern)
    if annotation_files and (why or (only_annotations and not has_label_field)):
        segments = manifest.load(root, unlabelled=bool(why))
        segments = replace(segments, why_unlabelled=why or segments.why_unlabelled)
        if pattern is None:
            return segments
        named = _read_names(root, pattern)
        intervals = segments.table.drop(columns=named.table.columns.drop("file"), errors="ignore")
        table = intervals.merge(named.table, on="file")
        return replace(segments, table=table).with_notes(*named.notes)
    if why and pattern is None:
        table = pd.DataFrame({"file": [str(root / file) for file in files]})
        return Corpus("folder", table, why_unlabelled=why)
    if why:
        return replace(_read_names(root, str(pattern)), why_unlabelled=why)

    is_split = _is_split(root) or (pattern is None and _is_numbered_folds(root))
    found = _read_names(
        root, pattern or "{label}/*", in_class_folder=bool(pattern and not has_label_field)
    )
    table = found.table
    if why := _why_no_classes(table["label"], is_assumed=not has_label_field):
        if has_label_field:
            raise UserError(why)
        return replace(_load_folder(root, pattern, unlabelled=True), why_unlabelled=why)
    if is_split and "fold" not in table:
        table = table.assign(fold=[Path(file).relative_to(root).parts[0] for file in table["file"]])
        found = found.with_notes("The top folders are the parts of the split.")
    if annotation_files:
        found = found.with_notes(
            f"Did not read {len(annotation_files)} annotation file(s), such as "
            f"{annotation_files[0].name}: whole recordings are analysed. dataset=manifest with the "
            "same path cuts their segments."
        )
    return replace(found, table=table)


def _read_names(root: Path, pattern: str, *, in_class_folder: bool = False) -> Corpus:
    """List the files that match, with a column for each field, named after its role."""
    fields = compile_pattern(pattern)
    expression, roles = fields.pattern, find_roles_by_name(fields.groupindex, None)
    if in_class_folder:
        expression, pattern = f"(?P<label>[^/]+)/(?:{expression})", f"{{label}}/{pattern}"
        roles["label"] = "label"
    found = match_names("folder", root, expression, pattern)
    if "channel" in roles and not find_channel_column(
        found.table, found.table["file"], repeated=False
    ):
        del roles["channel"]
    table = rename_to_roles(found.table, roles | {"file": "file"})
    if "channel" in roles:
        table["channel"] = parse_channels(table, None)
    unused = examples(found.table.columns.difference(["file", *roles.values()]))
    return replace(found, table=convert_to_seconds(table, roles, None)).with_notes(
        f"Names read as {pattern}." + (f" Unused: {unused}." if unused else "")
    )


def _why_folders_are_no_classes(root: Path, files: list[Path], pattern: str | None) -> str:
    """Explain why the enclosing folders cannot be the labels, or return ""."""
    levels = (
        1
        if pattern is None or "(?P<" in pattern
        else len(re.split(r"[/\\]", pattern.replace("**/", "")))
    )
    if all(len(file.parts) <= levels for file in files):
        return (
            f"The recordings in {root} are not in a folder per class. Say where the labels are, as "
            """in "dataset.pattern='{speaker}_{label}_*'", or list them in a manifest."""
        )
    depth = 3 if _is_split(root) or _is_numbered_folds(root) else 2
    # In a path such as `a/b/x.wav`, either folder might be the class.
    if pattern is None and (deep := next((f for f in files if len(f.parts) > depth), None)):
        return (
            f"{deep} lies deeper than a folder per class. Say what the folders mean, as in "
            "dataset.pattern='{speaker}/{label}/*' or dataset.pattern='{label}/{speaker}/*'."
        )
    return ""


def _is_split(root: Path) -> bool:
    """Whether all recordings are in top-level folders such as train and test."""
    tops = {Path(file).relative_to(root).parts[0] for file in audio_files(root)}
    parts = {split_part(top) if (root / top).is_dir() else None for top in tops}
    return len(parts) > 1 and None not in parts


def _is_numbered_folds(root: Path) -> bool:
    """Whether all recordings are in top-level folders such as fold1 and fold2."""
    tops = {Path(file).relative_to(root).parts[0] for file in audio_files(root)}
    return len(tops) > 1 and all(re.fullmatch(r"(?i)fold[ _-]?\d+", top) for top in tops)


def _why_no_classes(labels: pd.Series, *, is_assumed: bool) -> str:
    """Explain why folders such as train and test, or session1, are no classes, or return ""."""
    names = sorted(labels.unique())
    if holds_split(labels):
        return (
            f"{examples(names)} are parts of a split, not classes. Say where the labels are, as in "
            "\"dataset.pattern='{fold}/{label}_*'\", or list them in a manifest."
        )
    numbered = [re.fullmatch(r"([^\W\d_]{2,})[ _-]?\d+", name) for name in names]
    stems = {match and match[1].casefold() for match in numbered}
    stem = stems.pop() if len(stems) == 1 else None
    if is_assumed and stem and not columns_named_as([stem], "label", vague=True):
        return (
            f"The folders {examples(names)} look like folds, sessions or speakers, not classes. "
            """Say where the labels are, as in "dataset.pattern='{fold}/{label}_*'". If they are """
            """classes, name them in the pattern, as in "dataset.pattern='{label}/*'"."""
        )
    return ""
