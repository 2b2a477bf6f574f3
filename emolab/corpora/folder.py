"""`dataset=folder`: recordings that are labelled by the names of their folders and files."""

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


def load(path: Locations = None, *, pattern: str | None = None) -> Corpus:
    """Read one folder or several. `pattern` is a template or a regular expression.

    If it has no label field, the enclosing folder is the label. Recordings directly in `path` take
    their labels from the annotation files next to them.
    """
    roots = [existing_folder(root) for root in as_list(path)]
    parts = [_load_folder(root, pattern) for root in roots]
    table, fold_notes = concatenate_folds([part.table for part in parts], roots)
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    return Corpus("folder", table, notes=(*notes, *fold_notes))


def _load_folder(root: Path, pattern: str | None) -> Corpus:
    if not audio_files(root) and find_shards(root):
        return manifest.load(root, pattern=pattern)
    annotation_files = find_annotation_files(root)
    only_annotations = bool(annotation_files) and all(
        file.parent == root for file in annotation_files
    )
    if pattern is None and only_annotations:
        return manifest.load(root)
    is_split = _is_split(root) or (pattern is None and _is_numbered_folds(root))
    label_is_assumed = pattern is None
    if pattern is None:
        _check_depth(root, depth=2 if is_split else 1)
        pattern = "{label}/*"
    fields = compile_pattern(pattern)
    expression, roles = fields.pattern, find_roles_by_name(fields.groupindex, None)
    if "label" not in roles and not only_annotations:
        expression, pattern = f"(?P<label>[^/]+)/(?:{expression})", f"{{label}}/{pattern}"
        roles["label"], label_is_assumed = "label", True
    found = match_names("folder", root, expression, pattern)
    if "channel" in roles and not find_channel_column(
        found.table, found.table["file"], repeated=False
    ):
        del roles["channel"]
    table = rename_to_roles(found.table, roles | {"file": "file"})
    if "label" in roles:
        _check_classes(table["label"], is_assumed=label_is_assumed)
    if is_split and "fold" not in roles:
        table["fold"] = [Path(file).relative_to(root).parts[0] for file in table["file"]]
        found = found.with_notes("The top folders are the parts of the split.")
    if "channel" in roles:
        table["channel"] = parse_channels(table, None)
    unused = examples(found.table.columns.difference(["file", *roles.values()]))
    found = found.with_notes(
        f"Names read as {pattern}." + (f" Unused: {unused}." if unused else "")
    )
    if "label" not in roles:
        segments = manifest.load(root)
        intervals = segments.table.drop(columns=table.columns.drop("file"), errors="ignore")
        return replace(segments, table=intervals.merge(table, on="file")).with_notes(*found.notes)
    if annotation_files:
        found = found.with_notes(
            f"Did not read {len(annotation_files)} annotation file(s), such as "
            f"{annotation_files[0].name}: whole recordings are analysed. dataset=manifest with the "
            "same path cuts their segments."
        )
    return replace(found, table=convert_to_seconds(table, roles, None))


def _is_split(root: Path) -> bool:
    """Whether all recordings are in top-level folders such as train and test."""
    tops = {Path(file).relative_to(root).parts[0] for file in audio_files(root)}
    parts = {split_part(top) if (root / top).is_dir() else None for top in tops}
    return len(parts) > 1 and None not in parts


def _is_numbered_folds(root: Path) -> bool:
    """Whether all recordings are in top-level folders such as fold1 and fold2."""
    tops = {Path(file).relative_to(root).parts[0] for file in audio_files(root)}
    return len(tops) > 1 and all(re.fullmatch(r"(?i)fold[ _-]?\d+", top) for top in tops)


def _check_classes(labels: pd.Series, *, is_assumed: bool) -> None:
    """Refuse folders such as train and test, or session1 and session2, as classes."""
    names = sorted(labels.unique())
    if holds_split(labels):
        raise UserError(
            f"{examples(names)} are parts of a split, not classes. Say where the labels are, as in "
            "\"dataset.pattern='{fold}/{label}_*'\", or list them in a manifest."
        )
    numbered = [re.fullmatch(r"([^\W\d_]{2,})[ _-]?\d+", name) for name in names]
    stems = {match and match[1].casefold() for match in numbered}
    stem = stems.pop() if len(stems) == 1 else None
    if is_assumed and stem and not columns_named_as([stem], "label", vague=True):
        raise UserError(
            f"The folders {examples(names)} look like folds, sessions or speakers, not classes. "
            """Say where the labels are, as in "dataset.pattern='{fold}/{label}_*'". If they are """
            """classes, name them in the pattern, as in "dataset.pattern='{label}/*'"."""
        )


def _check_depth(root: Path, depth: int) -> None:
    """Refuse paths such as `a/b/x.wav`, in which either folder might be the class."""
    for file in audio_files(root):
        if len(Path(file).relative_to(root).parts) > depth + 1:
            raise UserError(
                f"{Path(file).relative_to(root)} lies deeper than a folder per class. Say what "
                "the folders mean, as in dataset.pattern='{speaker}/{label}/*' or "
                "dataset.pattern='{label}/{speaker}/*'."
            )
